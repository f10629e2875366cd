"""Which figures the orthography analysis has."""

from typing import Any

import polars as pl

from phonoscope.engine.tables import Tables
from phonoscope.report.gallery import BY_LAYER, Plot, file_stem, numbered

LOSS_NAMES = {"ctc": "CTC", "frame": "frame-wise loss"}
_SAMPLES = 2


def plots_of(tables: Tables, _settings: Any) -> list[Plot]:
    plots = []
    results, curves = tables["orthography_results"], tables["training_curves"]
    for (corpus, loss), rows in results.group_by("corpus", "loss", maintain_order=True):
        title = f"{corpus} · {LOSS_NAMES[loss]}"
        plots.append(
            Plot(
                file_stem("orthography-rules", corpus, loss),
                "Character error rate by rule and architecture: the mean, and a dot for each "
                f"seed ({title}).",
                f"{__package__}.drawings:by_rule",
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
                BY_LAYER,
                means,
                (title, "Character error rate", 1.05, "Training step"),
            )
        )
        samples = (
            tables.scan("orthography_predictions")
            .filter(corpus=corpus, loss=loss, seed=rows["seed"].min())
            .filter(pl.int_range(pl.len()).over("rule", "architecture") < _SAMPLES)
            .select("rule", "utterance", "architecture", "reference", "hypothesis")
            .collect()
        )
        plots.append(
            Plot(
                file_stem("orthography-samples", corpus, loss),
                f"The first test utterances as the lowest seed's models write them ({title}).",
                f"{__package__}.drawings:transcriptions",
                samples,
                (title,),
            )
        )
    return plots
