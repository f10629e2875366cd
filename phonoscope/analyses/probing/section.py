"""The probing analysis's part of the report, and its summary."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from phonoscope.engine.tables import Tables
from phonoscope.report.outputs import Outputs
from phonoscope.report.section import (
    Section,
    Summary,
    Table,
    fixed,
    interval_column,
    model_list,
    with_interval,
)

SUMMARY = Summary(
    "Phone probes at their best layer",
    """
    select distinct on (model, probe)
        model, probe, layer, accuracy, macro_f1, majority_accuracy as majority, selectivity
    from probe_accuracy
    where target = 'phone'
    order by model, probe, accuracy desc, layer
    """,
    ".3f",
)


def section_of(tables: Tables, _outputs: Outputs, settings: Any) -> Section:
    scores = [
        interval_column(name, f"{name}_low", f"{name}_high", 3) for name in ("accuracy", "macro_f1")
    ]
    controls = ["majority_accuracy", "random_features_accuracy", "selectivity"]
    shown = [
        Table(
            "probe-scores",
            "Probe accuracy and macro-F1 by layer (95% intervals)",
            tables["probe_accuracy"].select(
                "model", "probe", "target", "layer", *scores, *controls
            ),
            folded=True,
        ),
        Table(
            "phone-counts",
            "The phones, their classes and how often they occur",
            tables["phone_classes"].drop("position"),
            folded=True,
        ),
    ]
    return Section(
        "Phone probing",
        list(_findings(tables)),
        shown,
        tables["probing_figures"],
        _methods(tables, settings),
        tables["rejected_utterances"].rows(),
    )


def _findings(tables: Tables) -> Iterator[str]:
    classes, utterances = tables["phone_classes"], tables["utterances"]
    counts = classes.sort("n_train")["phone", "n_train"].rows()
    yield (
        f"{classes['n_train'].sum():,} phone segments for training and "
        f"{classes['n_test'].sum():,} for testing, from {len(utterances):,} utterances, with "
        f"{utterances['held_out_by'][0]}s held out. The {len(classes)} phones have from "
        f"{counts[0][1]:,} ({counts[0][0]}) to {counts[-1][1]:,} ({counts[-1][0]}) training "
        "examples; macro-F1 counts each phone equally."
    )
    phones = tables["probe_accuracy"].filter(target="phone")
    for (model, probe), rows in phones.group_by("model", "probe", maintain_order=True):
        best = rows.sort(-pl.col("accuracy"), "layer").row(0, named=True)
        accuracy = with_interval(best["accuracy"], best["accuracy_low"], best["accuracy_high"], 3)
        yield (
            f"{model}, {probe} probe: phone accuracy is highest at layer {best['layer']}, "
            f"{accuracy}, with a macro-F1 of {fixed(best['macro_f1'], 3)} and a selectivity of "
            f"{fixed(best['selectivity'], 3)}."
        )


def _methods(tables: Tables, settings: Any) -> str:
    own, unit = settings["probing"], tables["utterances"]["held_out_by"][0]
    weights = "each class weighted equally" if own["balanced"] else "each example weighted equally"
    return (
        "Probing follows English, Kelleher and Carson-Berndsen (2022), on the corpus "
        f"'{own['corpus']}'{' folded to 39 phones' if own['fold'] else ''}, "
        f"{'with' if own['silences'] else 'without'} silences. "
        f"The models were {model_list(tables['models'])}. "
        "Each phone's vector is the mean of the frames whose centres it holds, or else its "
        "nearest frame. The MLP has 200 hidden units and the linear probe none; both were "
        f"trained as scikit-learn's MLPClassifier is by default (seed {settings['seed']}), with "
        f"{weights}. "
        "Manner and place were mapped from the predicted phone. Selectivity is accuracy less "
        "that on a control task with one random label for each triphone type (Hewitt and Liang "
        f"2019). Intervals come from 1,000 bootstrap draws of the test {unit}s."
    )
