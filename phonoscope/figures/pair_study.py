"""Which figures the pair study has."""

from collections.abc import Iterator

import polars as pl

from ..pairs.encoding import SERIES
from ..pipeline.job import Job
from ..recordings.file_names import NO_CARRIER
from .gallery import Plot, file_stem, write_figures

_CORRELATIONS = (
    ("4.2", "position_r", "cosine", "Position of the changed unit against position of the valley"),
    ("4.3", "consonant_r", "cosine", "Consonant change against spread of the similarity"),
    ("5.1", "position_r", "dot", "Position of the changed unit against position of the valley"),
)
_MEASURE_NAMES = {"cosine": "cosine similarity", "dot": "dot product"}


def series_title(model: object, speaker: object, carrier: object) -> str:
    return f"{model} · {speaker} · {'no carrier' if carrier == NO_CARRIER else carrier}"


def pair_figures(job: Job) -> pl.DataFrame:
    curves = list(_curve_plots(job.scan("binned_curves").filter(measure="cosine").collect()))
    return write_figures(job, [*_correlation_plots(job.table("layer_correlations")), *curves])


def _correlation_plots(correlations: pl.DataFrame) -> Iterator[Plot]:
    for (model,), rows in correlations.group_by("model", maintain_order=True):
        for number, column, measure, subject in _CORRELATIONS:
            title = f"{subject} ({_MEASURE_NAMES[measure]})\n{model}"
            yield Plot(
                file_stem(f"fig-{number}", column, measure, model),
                f"Figure {number}. {subject}, by layer ({_MEASURE_NAMES[measure]}; {model}).",
                "layers.correlations",
                rows.filter(measure=measure).select("speaker", "carrier", "layer", r=column),
                (title, column),
            )


def _curve_plots(curves: pl.DataFrame) -> Iterator[Plot]:
    for (*series, length), rows in curves.group_by(*SERIES, "word_length", maintain_order=True):
        title = f"{series_title(*series)} · words of {length} units"
        layers = rows["layer"].unique().sort().to_list()
        # The thesis sets the first layer beside the last but one.
        two = rows.filter(pl.col("layer").is_in([0, *layers[-2:-1]]))
        figures = [("4.1", two), ("B.4", rows)] if len(layers) > 1 else [("4.1", two)]
        for number, data in figures:
            yield Plot(
                file_stem(f"fig-{number}", "curves", *series, f"length-{length}"),
                f"Figure {number}. Cosine similarity along the alignment, with the band that "
                f"holds the middle half ({title}).",
                "curves.binned",
                data,
                (title,),
            )
