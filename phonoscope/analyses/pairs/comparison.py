"""Comparing two words: the alignment, and the similarity along it."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from phonoscope.arrays import Floats, Indices
from phonoscope.speech.encoders.arrow_files import arrow_array

from .measures import MEASURES, own_similarities

_TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True)
class Method:
    alignment_layer: int = 0
    step_pattern: str = "symmetric2"


THESIS = Method()


@dataclass(frozen=True)
class Word:
    layers: Floats  # (layer, frame, width)
    scale: tuple[Floats, Floats] | None = None  # its series' mean and deviation, (layer, 1, width)

    @classmethod
    def of(
        cls,
        layers: Floats,
        centre: Sequence[float] | None,
        scale: tuple[Floats, Floats] | None = None,
    ) -> Word:
        """A spectral baseline has a `centre`: the mean frame of its speaker's selected takes."""
        if not centre:
            return cls(layers, scale)
        return cls(layers - np.array(centre, np.float32), scale and (0 * scale[0], scale[1]))

    @cached_property
    def standardised(self) -> Word:
        if self.scale is None:
            raise ValueError("standardising needs the scale of the word's series")
        return Word((self.layers - self.scale[0]) / self.scale[1])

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


def align(a: Word, b: Word, method: Method = THESIS) -> Alignment:
    layer = (
        method.alignment_layer if len(a.layers) > 1 else 0
    )  # a spectral baseline has only layer 0
    costs = (1 - cosine_matrix(a, b, layer)).astype(float)  # older releases take only doubles
    found = dtw_module().dtw(costs, step_pattern=method.step_pattern)
    return Alignment(found.index1, found.index2, float(found.distance))


def similarities(
    a: Word, b: Word, frames_a: Indices, frames_b: Indices, measures: Sequence[str] = MEASURES
) -> Floats:
    """(measure, layer, step). Higher is always more alike, so that a difference is a valley."""

    def dots(a: Word, b: Word) -> tuple[Floats, Floats]:
        dot = np.matmul(a.layers, b.layers.transpose(0, 2, 1))[:, frames_a, frames_b]
        return dot / (a.norms[:, frames_a] * b.norms[:, frames_b]), dot

    curves = dict(zip(MEASURES, dots(a, b), strict=True))
    if "euclidean" in measures:
        curves["euclidean"] = -np.linalg.norm(a.layers[:, frames_a] - b.layers[:, frames_b], axis=2)
    if "standardised_cosine" in measures:
        curves["standardised_cosine"] = dots(a.standardised, b.standardised)[0]
    for name in set(measures) - curves.keys():
        curves[name] = own_similarities(name, a.layers[:, frames_a], b.layers[:, frames_b])
    return np.stack([curves[measure] for measure in measures])


def curve_rows(
    keys: Sequence[str], curves: Sequence[Floats], names: Sequence[str] = MEASURES
) -> pl.DataFrame:
    """One row for each key, measure and layer, from the results of `similarities`."""
    measures, layers, _ = curves[0].shape
    steps = np.repeat([curve.shape[2] for curve in curves], measures * layers)
    values = np.concatenate([curve.ravel() for curve in curves])
    row, offsets = np.arange(len(steps)), arrow_array(np.r_[0, steps.cumsum()])
    return pl.DataFrame(
        {
            "key": pl.Series(keys).gather(row // (measures * layers)),
            "measure": pl.Series(names).gather(row // layers % measures),
            "layer": row % layers,
            "similarity": pl.Series(pa.LargeListArray.from_arrays(offsets, arrow_array(values))),
        }
    )


@cache
def dtw_module() -> Any:
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a request for citation
        import dtw
    return dtw
