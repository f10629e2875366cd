"""The loss-landscape analysis's part of the report, and its summary."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from phonoscope.engine.tables import Tables
from phonoscope.report.outputs import Outputs
from phonoscope.report.section import Section, Summary, Table, fixed, interval_column, with_interval

SUMMARY = Summary(
    "Word error rate, and the shape of the loss landscape",
    """
    select variant, wer, sharpness, roughness, top_eigenvalue as eigenvalue
    from variant_results
    order by is_pretrained, variant
    """,
    ".2f",
)


def section_of(tables: Tables, _outputs: Outputs, settings: Any) -> Section:
    results = tables["variant_results"].with_columns(pl.col("wer", "wer_low", "wer_high") * 100)
    shown = results.select(
        *("variant", "parameters", "n_seeds"),
        interval_column("wer", "wer_low", "wer_high", 1),
        *("sharpness", "roughness", "top_eigenvalue"),
    )
    caption = "Word error rate in percent (95% intervals), and the shape of the landscape"
    return Section(
        "Loss landscapes",
        list(_findings(tables, results)),
        [Table("variants-percent", caption, shown)],
        tables["landscape_figures"],
        _methods(tables, settings),
        tables["transcribed_utterances"]["path", "reason"].drop_nulls().rows(),
    )


def _findings(tables: Tables, results: pl.DataFrame) -> Iterator[str]:
    trained = results.filter(is_pretrained=False)
    for depth in ("deep", "shallow"):
        if len(own := trained.filter(pl.col("variant").str.starts_with(depth))):
            best = own.sort("wer", "variant").row(0, named=True)
            sharpness = own.select(pl.mean("sharpness")).item()
            wer = with_interval(best["wer"], best["wer_low"], best["wer_high"], 1)
            yield (
                f"Of the {depth} variants, {best['variant']} has the lowest word error rate, in "
                f"percent {wer}. Their mean sharpness is {fixed(sharpness)}."
            )
    for row in tables["sharpness_correlations"].drop_nulls("r").to_dicts():
        yield (
            f"Across {row['n_variants']} variants, {row['measure'].replace('_', ' ')} and word "
            f"error rate correlate at r = {with_interval(row['r'], row['r_low'], row['r_high'])}."
        )
    for row in results.filter("is_pretrained").to_dicts():
        yield (
            f"{row['variant']} has a word error rate of {fixed(row['wer'], 1)}% on its "
            f"landscape's utterances, and a sharpness of {fixed(row['sharpness'])}."
        )


def _methods(tables: Tables, settings: Any) -> str:
    own, runs = settings["landscapes"], tables["landscape_runs"]
    text = ""
    if len(trained := runs.filter(is_pretrained=False)):
        text += (
            f"ContextNet transducers of size '{own['size']}' were trained with the RNN-T loss, "
            f"Adam and SpecAugment for {trained['steps'][0]:,} steps from the seeds "
            f"{own['seeds']}, and decoded greedily. Their encoders' convolution kernels were "
            "moved, with batch normalisation's statistics held still, and the loss was taken on "
            "test utterances. "
        )
    for name, revision in runs.filter("is_pretrained")["variant", "revision"].rows():
        text += (
            f"In {name} (revision {revision}), the matrices and kernels of '{own['part']}' were "
            "moved under the CTC loss. "
        )
    return text + (
        f"Each landscape has {own['planes']} planes of {own['points']} × {own['points']} points "
        f"within ±{own['span']:g}, along Gaussian directions (seed {settings['seed']}) scaled to "
        "the length of each output filter (Li et al. 2018). Sharpness is the mean rise of the loss "
        "from the centre to the eight points around it. Roughness is the share of the ups and "
        "downs along the grid's lines that single valleys would not need."
    )
