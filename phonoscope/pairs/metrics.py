"""The metrics of a similarity curve."""

import numpy as np
import polars as pl

from ..arrays import Doubles

_EDGE = 10  # a tenth of the path at either end
_PLATEAU = 0.75  # as a quantile: the valley may cover half of a short word
METRICS = (
    "valley_position",
    "min_similarity",
    "similarity_std",
    "mean_similarity",
    "inner_valley_position",
    "valley_depth",
    "valley_width_ms",
    "min_at_edge",
)


def with_metrics(curves: pl.DataFrame) -> pl.DataFrame:
    """Replace each row's `similarity`, `path_a`, `path_b` and `hop_ms` by its metrics."""
    lengths = curves["similarity"].list.len().to_numpy().astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    similarity = curves["similarity"].explode().to_numpy()
    frames = (curves["path_a"].explode() + curves["path_b"].explode()).to_numpy()
    found = np.empty((len(METRICS), len(curves)))
    for length in np.unique(lengths):  # curves of one length make a matrix
        rows = np.flatnonzero(lengths == length)
        steps = starts[rows, None] + np.arange(length)
        found[:, rows] = _measure(similarity[steps].astype(np.float64), frames[steps] / 2)
    return (
        curves.with_columns(
            *(pl.Series(name, row) for name, row in zip(METRICS, found, strict=True))
        )
        .with_columns(pl.col("valley_width_ms") * pl.col("hop_ms"), pl.col("min_at_edge") > 0)
        .drop("similarity", "path_a", "path_b", "hop_ms")
    )


def _measure(curves: Doubles, frames: Doubles) -> list[Doubles]:
    """`frames` is the mean of both words' frame numbers at each step."""
    count, length = curves.shape
    each, steps = np.arange(count), np.arange(length)
    edge = min(max(1, length // _EDGE), (length - 1) // 2)
    lowest = curves.argmin(axis=1)
    inner = edge + curves[:, edge : length - edge].argmin(axis=1)
    ordered = np.sort(curves, axis=1)
    place = _PLATEAU * (length - 1)
    below, above = ordered[:, int(place)], ordered[:, int(np.ceil(place))]
    depth = np.maximum(below + (above - below) * (place % 1) - curves[each, inner], 0)
    # The valley is the run of steps around its floor that lie in its lower half.
    outside = curves > (curves[each, inner] + depth / 2)[:, None]
    first = np.where(outside & (steps < inner[:, None]), steps, -1).max(axis=1) + 1
    last = np.where(outside & (steps > inner[:, None]), steps, length).min(axis=1) - 1
    return [
        lowest / length,
        curves[each, lowest],
        curves.std(axis=1, ddof=1),
        curves.mean(axis=1),
        inner / length,
        depth,
        frames[each, last] - frames[each, first] + 1,
        (lowest < edge) | (lowest >= length - edge),
    ]
