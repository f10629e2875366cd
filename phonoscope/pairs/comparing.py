"""Comparing many stored activations, each two only once.

The functions here take rows with the columns of a series, `file_a` and `file_b`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl

from ..arrays import Floats
from ..errors import UsageError
from ..pipeline.job import Job
from ..storage.activation_store import read_encoding
from ..storage.keys import key_of
from .comparison import Alignment, Method, Word, align, curve_rows, similarities
from .encoding import SERIES

# Raise this whenever a change to comparison.py alters paths or curves.
_COMPARISON_VERSION = 1
_PAIRS_IN_A_PART = 2_000  # what a crash can lose
_WORDS_MAPPED = 400
PAIR = ["word_a", "word_b"]

Reader = Callable[[str], Word]
Compute = Callable[[Reader, pl.DataFrame], pl.DataFrame]


def method_for(model: Mapping[str, Any], settings: Mapping[str, Any]) -> Method:
    method = Method(**settings)
    if 1 < model["layers"] <= method.alignment_layer:
        raise UsageError(
            f"phonoscope.toml: alignment_layer is {method.alignment_layer}, but {model['model']} "
            f"has layers 0 to {model['layers'] - 1}."
        )
    return method


def with_files(pairs: pl.DataFrame, stored: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Each pair in each series that has both its words, with where their activations are."""
    a = stored.select(*SERIES, word_a="word", file_a="path")
    b = stored.select(*SERIES, word_b="word", file_b="path")
    return pairs.join(a, [*on, "word_a"]).join(b, [*SERIES, "word_b"]).sort(*SERIES, *PAIR)


def compare(
    job: Job,
    pairs: pl.DataFrame,
    compute: Compute,
    settings: object,
    scaled_by: pl.DataFrame | None = None,
) -> Iterator[pl.DataFrame]:
    """Join each row to what `compute` gives for its two files, now or in an earlier run.

    With `scaled_by`, a table of activations, words carry the scale of their series in it.
    """
    scale_files: dict[tuple[object, ...], list[str]] = {}
    if scaled_by is not None:
        groups = scaled_by.partition_by(SERIES, as_dict=True)
        scale_files = {series: sorted(rows["path"]) for series, rows in groups.items()}
    context = cache(lambda series: key_of(_COMPARISON_VERSION, settings, scale_files.get(series)))
    keys = [
        key_of(context(row[2:]), row[:2])
        for row in pairs.select("file_a", "file_b", *SERIES).rows()
    ]
    pairs, stored = pairs.with_columns(key=pl.Series(keys, dtype=pl.String)), job.row_cache()

    def unstored(rows: pl.DataFrame) -> pl.DataFrame:
        is_new = pl.Series([key not in stored for key in rows["key"]], dtype=pl.Boolean)
        return rows.filter(is_new).unique("key", maintain_order=True)

    total = len(unstored(pairs))
    job.count("computed", total)
    advance = job.progress(total)
    for series, rows in pairs.group_by(SERIES, maintain_order=True):
        read = _reader(job, scale_files.get(series))
        for part in rows.iter_slices(_PAIRS_IN_A_PART):
            if not (new := unstored(part)).is_empty():
                stored.add(compute(read, new))
                advance(len(new))
            yield part.join(stored.rows(part["key"]), "key", maintain_order="left_right").drop(
                "key"
            )


def _reader(job: Job, scale_files: Sequence[str] | None) -> Reader:
    def layers(file: str) -> Floats:
        return read_encoding(job.study.root / file).layers

    @cache
    def scale() -> tuple[Floats, Floats] | None:
        if not scale_files:
            return None
        frames, total, squares = 0, np.zeros(1), np.zeros(1)
        for values in map(layers, scale_files):
            frames += values.shape[1]
            total = total + values.sum(axis=1, keepdims=True, dtype=float)
            squares = squares + np.square(values, dtype=float).sum(axis=1, keepdims=True)
        mean = total / frames
        deviation = np.sqrt(np.maximum(squares / frames - mean**2, 1e-12))
        return mean.astype(np.float32), deviation.astype(np.float32)

    return lru_cache(_WORDS_MAPPED)(lambda file: Word(layers(file), scale()))


def aligned(read: Reader, pairs: pl.DataFrame, method: Method) -> pl.DataFrame:
    found = [_align(read, row, method) for row in pairs.iter_rows(named=True)]
    return pairs.select(
        "key",
        path_a=pl.Series([each.frames_a.tolist() for each in found], dtype=pl.List(pl.Int32)),
        path_b=pl.Series([each.frames_b.tolist() for each in found], dtype=pl.List(pl.Int32)),
        cost=pl.Series([each.cost for each in found]),
    )


def _align(read: Reader, row: Mapping[str, Any], method: Method) -> Alignment:
    a, b = read(row["file_a"]), read(row["file_b"])
    try:
        return align(a, b, method)
    except ValueError:
        if "P" not in method.step_pattern:
            raise
        raise UsageError(
            f"phonoscope.toml: step_pattern {method.step_pattern} allows no path between "
            f"{row['speaker']}'s '{row['word_a']}' and '{row['word_b']}', whose lengths differ too "
            "much. Choose a looser pattern, or exclude the take."
        ) from None


def curves_along(read: Reader, pairs: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    curves = [
        similarities(read(a), read(b), np.array(path_a), np.array(path_b), measures)
        for a, b, path_a, path_b in pairs.select("file_a", "file_b", "path_a", "path_b").iter_rows()
    ]
    return curve_rows(pairs["key"].to_list(), curves, measures)
