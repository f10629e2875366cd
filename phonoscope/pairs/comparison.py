"""Comparing two words: the alignment, the similarity along it, and the metrics of that curve."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ..arrays import Floats, Indices

MEASURES = ("cosine", "dot")
_TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True)
class Word:
    layers: Floats  # (layer, frame, width)

    @cached_property
    def norms(self) -> Floats:
        norms: Floats = np.sqrt(np.maximum(np.vecdot(self.layers, self.layers), _TINY))
        return norms


@dataclass(frozen=True)
class Alignment:
    frames_a: Indices
    frames_b: Indices
    cost: float


def cosine_matrix(a: Word, b: Word, layer: int) -> Floats:
    matrix: Floats = a.layers[layer] @ b.layers[layer].T / np.outer(a.norms[layer], b.norms[layer])
    return matrix


def align(a: Word, b: Word) -> Alignment:
    found = _dtw().dtw(1 - cosine_matrix(a, b, 0), step_pattern="symmetric2")
    return Alignment(found.index1, found.index2, float(found.distance))


def similarities(a: Word, b: Word, frames_a: Indices, frames_b: Indices) -> Floats:
    """(measure, layer, step)."""
    dot = np.matmul(a.layers, b.layers.transpose(0, 2, 1))[:, frames_a, frames_b]
    return np.stack([dot / (a.norms[:, frames_a] * b.norms[:, frames_b]), dot])


def curve_rows(keys: Sequence[str], curves: Sequence[Floats]) -> pl.DataFrame:
    """One row for each key, measure and layer, from the results of `similarities`."""
    measures, layers, _ = curves[0].shape
    steps = np.repeat([curve.shape[2] for curve in curves], measures * layers)
    values = np.concatenate([curve.ravel() for curve in curves])
    row = np.arange(len(steps))
    return pl.DataFrame(
        {
            "key": pl.Series(keys).gather(row // (measures * layers)),
            "measure": pl.Series(MEASURES).gather(row // layers % measures),
            "layer": row % layers,
            "similarity": pl.Series(
                pa.LargeListArray.from_arrays(np.r_[0, steps.cumsum()], values)
            ),
        }
    )


def with_metrics(curves: pl.DataFrame) -> pl.DataFrame:
    """Replace the `similarity` of each row by the three metrics."""
    curve = pl.col("similarity").list
    return (
        curves.cast({"similarity": pl.List(pl.Float64)})
        .with_columns(
            valley_position=curve.arg_min() / curve.len(),
            min_similarity=curve.min(),
            similarity_std=curve.std(ddof=1),
        )
        .drop("similarity")
    )


@cache
def _dtw() -> Any:
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a request for citation
        import dtw
    return dtw
