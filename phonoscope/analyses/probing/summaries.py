"""What SQL cannot do with the predictions: resampling speakers, and clustering."""

import numpy as np
import polars as pl

from phonoscope.arrays import Doubles
from phonoscope.engine.log import Log
from phonoscope.resampling import draw_counts

PROBE = ["model", "probe", "layer"]
_RESAMPLES = 1000
_LEAST_UNITS = 5
_LINKAGE = pl.Schema(
    {
        **dict.fromkeys(("model", "probe"), pl.String()),
        **dict.fromkeys(("layer", "merge", "left_node", "right_node"), pl.Int64()),
        "distance": pl.Float64(),
        "phones": pl.List(pl.String),
    }
)


def intervals(counts: pl.DataFrame, seed: int) -> pl.DataFrame:
    from scipy import stats

    units = counts["unit"].n_unique()
    draws = draw_counts(units, _RESAMPLES, seed).astype(float)
    # Plain percentiles are too narrow for few speakers; these widen them as Student's t would.
    tail = stats.norm.cdf(
        -np.sqrt(units / max(units - 1, 1)) * stats.t.ppf(0.975, max(units - 1, 1))
    )
    rows = []
    for labels, group in counts.group_by(*PROBE, "target", maintain_order=True):
        unit, label = (group[name].rank("dense").to_numpy() - 1 for name in ("unit", "class"))
        table = np.zeros((3, units, label.max() + 1))
        table[:, unit, label] = group.select("n_correct", "n_actual", "n_predicted").to_numpy().T
        ends = [np.quantile(each, [tail, 1 - tail]) for each in scores(draws @ table)]
        rows.append((*labels, *(np.ravel(ends) if units >= _LEAST_UNITS else [np.nan] * 4)))
    bounds = [f"{score}_{end}" for score in ("accuracy", "macro_f1") for end in ("low", "high")]
    return pl.DataFrame(rows, [*PROBE, "target", *bounds], orient="row").fill_nan(None)


def scores(counts: Doubles) -> tuple[Doubles, Doubles]:
    """Accuracy and macro-F1 for each draw, from (correct | actual | predicted, draw, class)."""
    correct, actual, predicted = counts
    f1 = 2 * correct / np.maximum(actual + predicted, 1)
    return correct.sum(axis=1) / actual.sum(axis=1), f1.sum(axis=1) / (actual > 0).sum(axis=1)


def confusion_matrix(cells: pl.DataFrame, phones: list[str]) -> Doubles:
    """The chance of each prediction (column) given each phone (row), among these phones."""
    place = {phone: index for index, phone in enumerate(phones)}
    matrix = np.zeros((len(phones), len(phones)))
    for actual, predicted, probability in cells.select("actual", "predicted", "probability").rows():
        if actual in place and predicted in place:
            matrix[place[actual], place[predicted]] = probability
    return matrix


def linkages(
    probe_confusions: pl.DataFrame, phone_classes: pl.DataFrame, log: Log, clustered: list[str]
) -> pl.DataFrame:
    from scipy.cluster.hierarchy import linkage

    chosen = [name.lower() for name in clustered]
    classes = phone_classes.filter(
        pl.col("manner").is_in(chosen) | pl.col("place").is_in(chosen), pl.col("n_test") > 0
    )
    phones, rows = classes["phone"].to_list(), []
    if len(phones) < 2:
        log.note(
            f"No dendrograms: fewer than two test phones are of the classes {', '.join(chosen)}."
        )
        return _LINKAGE.to_frame()
    confusions = probe_confusions.filter(target="phone")
    for labels, cells in confusions.group_by(PROBE, maintain_order=True):
        members = [[phone] for phone in phones]
        for merge, (left, right, distance, _) in enumerate(
            linkage(confusion_matrix(cells, phones), "ward")
        ):
            members.append(members[int(left)] + members[int(right)])
            rows.append((*labels, merge, int(left), int(right), distance, members[-1]))
    return pl.DataFrame(rows, _LINKAGE, orient="row")
