"""The metrics of a similarity curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from phonoscope.arrays import Doubles, Indices

_EDGE = 10  # a tenth of the path at either end
_PLATEAU = 0.75  # as a quantile: the valley may cover half of a short word


@dataclass(frozen=True)
class Curves:
    """Curves of one length, as (curve, step)."""

    values: Doubles
    times_ms: Doubles  # the mean of both words' times at each step
    hop_ms: Doubles  # (curve,)

    @property
    def length(self) -> int:
        return int(self.values.shape[1])

    @property
    def edge(self) -> int:
        return min(max(1, self.length // _EDGE), (self.length - 1) // 2)

    @cached_property
    def lowest(self) -> Indices:
        return np.asarray(self.values.argmin(axis=1))

    @cached_property
    def inner(self) -> Indices:
        return np.asarray(self.edge + self.values[:, self.edge : -self.edge or None].argmin(axis=1))

    @cached_property
    def floor(self) -> Doubles:
        return _at(self.values, self.inner)

    @cached_property
    def depth(self) -> Doubles:
        ordered, place = np.sort(self.values, axis=1), _PLATEAU * (self.length - 1)
        below, above = ordered[:, int(place)], ordered[:, int(np.ceil(place))]
        return np.maximum(below + (above - below) * (place % 1) - self.floor, 0)


def _at(values: Doubles, steps: Indices) -> Doubles:
    return values[np.arange(len(values)), steps]


def _valley_width_ms(curves: Curves) -> Doubles:
    """The valley is the run of steps around its floor that lie in its lower half."""
    steps, inner = np.arange(curves.length), curves.inner[:, None]
    outside = curves.values > (curves.floor + curves.depth / 2)[:, None]
    first = np.where(outside & (steps < inner), steps, -1).max(axis=1) + 1
    last = np.where(outside & (steps > inner), steps, curves.length).min(axis=1) - 1
    return _at(curves.times_ms, last) - _at(curves.times_ms, first) + curves.hop_ms


class Metric(NamedTuple):
    comment: str
    formula: Callable[[Curves], ArrayLike]
    kind: type[pl.DataType] = pl.Float64


# Each is a column of pair_layer_metrics and of reference_metrics.
METRICS = {
    "valley_position": Metric(
        "The step of the lowest similarity, from 0, over the number of steps.",
        lambda c: c.lowest / c.length,
    ),
    "min_similarity": Metric("The lowest similarity along the path.", lambda c: c.values.min(1)),
    "similarity_std": Metric(
        "The standard deviation (n - 1) of the similarity along the path.",
        lambda c: c.values.std(axis=1, ddof=1),
    ),
    "mean_similarity": Metric("The mean similarity along the path.", lambda c: c.values.mean(1)),
    "inner_valley_position": Metric(
        "As valley_position, but ignoring the outer tenth of the path at either end.",
        lambda c: c.inner / c.length,
    ),
    "valley_depth": Metric(
        "The curve's third quartile less its value at inner_valley_position.", lambda c: c.depth
    ),
    "valley_width_ms": Metric(
        "How long the curve stays in the lower half of that valley, as the mean of both words.",
        _valley_width_ms,
    ),
    "min_at_edge": Metric(
        "Whether the lowest similarity lies in the outer tenth of the path.",
        lambda c: (c.lowest < c.edge) | (c.lowest >= c.length - c.edge),
        pl.Boolean,
    ),
}


def with_metrics(curves: pl.DataFrame) -> pl.DataFrame:
    """Replace each row's `similarity`, `path_a`, `path_b` and `hop_ms` by its metrics."""
    lengths = curves["similarity"].list.len().to_numpy().astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    similarity = curves["similarity"].explode().to_numpy()
    frames = (curves["path_a"].explode() + curves["path_b"].explode()).to_numpy()
    hops_ms, found = curves["hop_ms"].to_numpy(), np.empty((len(METRICS), len(curves)))
    for length in np.unique(lengths):  # curves of one length make a matrix
        rows = np.flatnonzero(lengths == length)
        steps, hop_ms = starts[rows, None] + np.arange(length), hops_ms[rows]
        alike = Curves(similarity[steps].astype(float), frames[steps] / 2 * hop_ms[:, None], hop_ms)
        found[:, rows] = np.array([metric.formula(alike) for metric in METRICS.values()])
    return curves.drop("similarity", "path_a", "path_b", "hop_ms").with_columns(
        pl.Series(name, row).cast(METRICS[name].kind)
        for name, row in zip(METRICS, found, strict=True)
    )
