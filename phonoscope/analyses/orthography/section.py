"""The orthography analysis's part of the report, and its summary."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from phonoscope.engine.tables import Tables
from phonoscope.report.outputs import Outputs
from phonoscope.report.section import Section, Summary, Table, fixed, interval_column, with_interval

from .figures import LOSS_NAMES

SUMMARY = Summary(
    "Character error rate in percent, as the mean over seeds",
    """
    pivot (select corpus, loss, rule, architecture, 100 * cer as cer from rule_costs)
    on architecture using first(cer)
    order by corpus, loss, rule <> 'none', rule
    """,
    ".1f",
)


def section_of(tables: Tables, _outputs: Outputs, settings: Any) -> Section:
    costs = tables["rule_costs"].with_columns(pl.col("cer", "cost", "cost_low", "cost_high") * 100)
    shown = costs.select(
        "corpus",
        "loss",
        "rule",
        "architecture",
        "n_seeds",
        "cer",
        interval_column("cost", "cost_low", "cost_high", 1),
    )
    table = Table(
        "rule-costs-percent",
        "Character error rate in percent, and each rule's cost against 'none' (95% intervals)",
        shown.sort("corpus", "loss", "rule", "architecture"),
        folded=True,
    )
    return Section(
        "Orthography",
        list(_findings(tables, costs)),
        [table],
        tables["orthography_figures"],
        _methods(tables, settings),
        tables["transcribed_utterances"]["path", "reason"].drop_nulls().rows(),
    )


def _findings(tables: Tables, costs: pl.DataFrame) -> Iterator[str]:
    for (corpus, loss), rows in costs.group_by("corpus", "loss", maintain_order=True):
        text = f"{corpus}, {LOSS_NAMES[loss]}:"
        if plain := rows.filter(rule="none")["architecture", "cer"].rows():
            rates = " and ".join(f"{fixed(cer, 1)}% for the {name}" for name, cer in plain)
            text += f" with unchanged spelling, the character error rate is {rates}."
        ruled = (
            rows.filter(pl.col("rule") != "none").drop_nulls("cost").sort("cost", descending=True)
        )
        for worst in ruled.unique("architecture", keep="first").sort("architecture").to_dicts():
            cost = with_interval(worst["cost"], worst["cost_low"], worst["cost_high"], 1)
            text += f" The costliest rule for the {worst['architecture']} is {worst['rule']},"
            text += f" at {cost} points."
        runs = tables["orthography_results"].filter(corpus=corpus, loss=loss)
        if collapsed := runs["is_collapsed"].sum():
            text += f" {collapsed} of its {len(runs)} models collapsed."
        yield text


def _methods(tables: Tables, settings: Any) -> str:
    own = settings["orthography"]
    runs = (
        tables["training_runs"]
        .group_by("corpus", "architecture", maintain_order=True)
        .agg(pl.min("parameters", "steps"))
    )
    models = "; ".join(
        f"{corpus}, {name}: from {size:,} parameters, {steps:,} steps"
        for corpus, name, size, steps in runs.rows()
    )
    rates = ", ".join(f"{name} {rate}" for name, rate in own["rates"].items())
    return (
        "The corpus 'synthetic' is an invented language of 22 consonants and 9 vowels, each a "
        "13-dimensional vector that lasts 3 to 5 frames, with Gaussian noise of deviation "
        f"{own['noise']}. Speech was given as 13 MFCCs every 10 ms. Rules changed only the "
        f"spelling, for these shares of letters or letter pairs: {rates} (seed "
        f"{settings['seed']}). Recognisers were trained with AdamW from the seeds {own['seeds']} "
        f"({models}), and decoded greedily after the last step. The frame-wise loss gives letter "
        "i to the i-th sound or frame, and so punishes any shift. A rule's cost is its error "
        "rate less that of the unchanged spelling with the same seed, with a t interval over "
        "seeds."
    )
