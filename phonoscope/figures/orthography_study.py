"""Which figures the orthography study has."""

import polars as pl

from ..pipeline.job import Job
from .gallery import Plot, file_stem, numbered, write_figures

DRAWN = ("orthography_results", "training_curves", "orthography_predictions")
LOSS_NAMES = {"ctc": "CTC", "frame": "frame-wise loss"}
_SAMPLES = 2


def orthography_figures(job: Job) -> pl.DataFrame:
    plots = []
    results, curves = job.table("orthography_results"), job.table("training_curves")
    for (corpus, loss), rows in results.group_by("corpus", "loss", maintain_order=True):
        title = f"{corpus} · {LOSS_NAMES[loss]}"
        plots.append(
            Plot(
                file_stem("orthography-rules", corpus, loss),
                "Character error rate by rule and architecture: the mean, and a dot for each "
                f"seed ({title}).",
                "recognisers.by_rule",
                rows["rule", "architecture", "cer"],
                (title,),
                is_main=True,
            )
        )
        means = (
            curves.filter(corpus=corpus, loss=loss)
            .group_by("rule", "architecture", x="step", maintain_order=True)
            .agg(y=pl.mean("cer"), low=pl.min("cer"), high=pl.max("cer"))
            .with_columns(
                name=pl.format("{}, {}", "rule", "architecture"),
                hue=numbered("rule"),
                dash=numbered("architecture"),
            )
        )
        plots.append(
            Plot(
                file_stem("orthography-curves", corpus, loss),
                f"Learning curves: the mean over seeds, and their range ({title}).",
                "layers.by_layer",
                means,
                (title, "Character error rate", 1.05, "Training step"),
            )
        )
        samples = (
            job.scan("orthography_predictions")
            .filter(corpus=corpus, loss=loss, seed=rows["seed"].min())
            .filter(pl.int_range(pl.len()).over("rule", "architecture") < _SAMPLES)
            .select("rule", "utterance", "architecture", "reference", "hypothesis")
            .collect()
        )
        plots.append(
            Plot(
                file_stem("orthography-samples", corpus, loss),
                f"The first test utterances as the lowest seed's models write them ({title}).",
                "recognisers.transcriptions",
                samples,
                (title,),
            )
        )
    return write_figures(job, plots)
