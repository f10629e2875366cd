"""Intervals and tests for every correlation, and for the differences between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.arrays import Floats, Indices
from phonoscope.resampling import Estimates, correlate, draw_counts, mean_of
from phonoscope.speech.encoders.checkpoints import UNTRAINED
from phonoscope.speech.encoders.spectral import SPECTRAL

from .activations import SERIES
from .batches import PAIR

# Each is the correlation of a column of stg_pair_predictors with a metric.
STATISTICS = {
    "position_r": ("relative_position", "valley_position"),
    "consonant_r": ("is_consonant", "similarity_std"),
    "inner_position_r": ("relative_position", "inner_valley_position"),
}


class Line(NamedTuple):
    """One statistic across the layers."""

    model: str
    speaker: str | None  # None when pooled over speakers
    carrier: str
    measure: str
    statistic: str


class Against(NamedTuple):
    kind: str = "zero"
    model: str | None = None
    carrier: str | None = None


RESAMPLED = pl.Schema(
    {
        **dict.fromkeys((*Line._fields, "comparison", "other_model", "other_carrier"), pl.String),
        **dict.fromkeys(("layer", "other_layer", "n_speakers"), pl.Int64),
        **dict.fromkeys(("estimate", "low", "high", "p"), pl.Float64),
    }
)


def resampled_correlations(
    metrics: pl.LazyFrame, predictors: pl.DataFrame, models: pl.DataFrame, resamples: int, seed: int
) -> pl.DataFrame:
    words = sorted({*predictors["word_a"], *predictors["word_b"]})
    counts = draw_counts(len(words), resamples, seed)
    numbered = predictors.with_columns(
        pl.col(word).cast(pl.Enum(words)).to_physical().alias(word[-1]) for word in PAIR
    )
    lines: dict[Line, Estimates] = {}
    for model, speaker, carrier in metrics.select(SERIES).unique().sort(SERIES).collect().rows():
        rows = metrics.filter(model=model, speaker=speaker, carrier=carrier).collect()
        lines |= _lines_of(rows.sort(*PAIR, "measure", "layer"), numbered, counts)
    baselines = models.filter("is_baseline")["model"].to_list()
    return _table(lines, baselines)


def _lines_of(
    series: pl.DataFrame, predictors: pl.DataFrame, counts: Floats
) -> dict[Line, Estimates]:
    measures = series["measure"].unique(maintain_order=True).to_list()
    pairs = series.filter(layer=0, measure=measures[0]).join(
        predictors, PAIR, maintain_order="left"
    )
    lines = {}
    for name, (predictor, metric) in STATISTICS.items():
        x = pairs[predictor].cast(pl.Float64).to_numpy()
        y = series[metric].to_numpy().reshape(len(pairs), -1)  # by pair, then measure, then layer
        found = correlate(counts, pairs["a"].to_numpy(), pairs["b"].to_numpy(), x, y)
        for measure, layers in zip(
            measures, np.arange(y.shape[1]).reshape(len(measures), -1), strict=True
        ):
            lines[Line._make([*series.select(SERIES).row(0), measure, name])] = found[layers]
    return lines


def _table(lines: Mapping[Line, Estimates], baselines: list[str]) -> pl.DataFrame:
    """Differences are taken within a speaker and then pooled, so that both sides have the same."""
    pools: dict[tuple[Line, Against], list[Estimates]] = defaultdict(list)
    columns: dict[str, list[object]] = {name: [] for name in RESAMPLED}

    def add(line: Line, against: Against, found: Estimates, speakers: int) -> None:
        layers = np.arange(len(found.values))
        others = 0 * layers if against.model in SPECTRAL else layers
        _append(columns, line, against, found, speakers, layers, others)
        if against.kind == "zero" and len(layers) > 1:
            lower, upper = np.triu_indices(len(layers), 1)
            _append(
                columns,
                line,
                Against("layer", line.model, line.carrier),
                found[upper] - found[lower],
                speakers,
                upper,
                lower,
            )

    for line in lines:
        for against, difference in _differences(line, lines, baselines):
            add(line, against, difference, 1)
            pools[line._replace(speaker=None), against].append(difference)
    for (line, against), members in pools.items():
        speakers = sum(bool(np.isfinite(each.values).any()) for each in members)
        add(line, against, mean_of(members), speakers)
    return pl.DataFrame(columns, RESAMPLED).fill_nan(None)


def _differences(
    line: Line, lines: Mapping[Line, Estimates], baselines: list[str]
) -> Iterator[tuple[Against, Estimates]]:
    found = lines[line]
    yield Against(), found
    if line.carrier != NO_CARRIER:
        yield (
            Against("carrier", line.model, NO_CARRIER),
            found - lines[line._replace(carrier=NO_CARRIER)],
        )
    for baseline in baselines if line.model not in baselines else ():
        # A spectral baseline is compared with every layer, an untrained twin layer by layer.
        if baseline == UNTRAINED + line.model or baseline in SPECTRAL:
            yield (
                Against("baseline", baseline, line.carrier),
                found - lines[line._replace(model=baseline)],
            )


def _append(
    columns: dict[str, list[object]],
    line: Line,
    against: Against,
    found: Estimates,
    speakers: int,
    layers: Indices,
    others: Indices,
) -> None:
    labels = zip(RESAMPLED.names(), (*line, *against), strict=False)
    for name, value in (*labels, ("n_speakers", speakers)):
        columns[name] += [value] * len(layers)
    columns["layer"] += layers.tolist()
    columns["other_layer"] += [None] * len(layers) if against.kind == "zero" else others.tolist()
    numbers = (found.values, *found.interval(), found.corrected_p())
    for name, values in zip(("estimate", "low", "high", "p"), numbers, strict=True):
        columns[name] += values.tolist()
