"""The tables of alignments, similarity curves and metrics, made one series at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import polars as pl

from ..errors import PhonoscopeError
from ..pipeline.job import Job
from ..storage.activation_store import read_encoding
from ..storage.keys import key_of
from .comparison import Word, align, curve_rows, similarities, with_metrics
from .encoding import SERIES

# Raise this whenever a change to comparison.py alters paths or curves.
_COMPARISON_VERSION = 1
_PAIRS_IN_A_PART = 2_000  # what a crash can lose
_WORDS_MAPPED = 400
PAIR = ["word_a", "word_b"]

Reader = Callable[[str], Word]


def alignments(job: Job) -> Iterator[pl.DataFrame]:
    stored = job.table("activations")
    pairs = _with_files(job.table("minimal_pairs").select(PAIR), stored, on=[])
    if pairs.is_empty():
        raise PhonoscopeError("No speaker has recorded both words of any minimal pair.")
    for part in _compare(job, pairs, _aligned):
        yield part.select(*SERIES, *PAIR, "path_a", "path_b", "cost")


def similarity_curves(job: Job) -> Iterator[pl.DataFrame]:
    pairs = _with_files(job.table("alignments"), job.table("activations"), on=SERIES)
    for part in _compare(job, pairs, _curves):
        yield part.select(*SERIES, "measure", *PAIR, "layer", "similarity")


def pair_layer_metrics(job: Job) -> Iterator[pl.DataFrame]:
    pairs = job.table("minimal_pairs").select(*PAIR, "different_at", "word_length")
    first = [*SERIES, "measure", *pairs.columns]
    for part in job.parts("similarity_curves"):
        metrics = with_metrics(part).join(pairs, PAIR, maintain_order="left")
        yield metrics.select(*first, pl.exclude(first))


def _with_files(pairs: pl.DataFrame, stored: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Each pair in each series that has both its words, with where their activations are."""
    a = stored.select(*SERIES, word_a="word", file_a="path")
    b = stored.select(*SERIES, word_b="word", file_b="path")
    return pairs.join(a, [*on, "word_a"]).join(b, [*SERIES, "word_b"]).sort(*SERIES, *PAIR)


def _compare(
    job: Job, pairs: pl.DataFrame, compute: Callable[[Reader, pl.DataFrame], pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Join each pair to the rows that `compute` gives for its two files, now or in the past."""
    files = pairs.select("file_a", "file_b").iter_rows()
    pairs = pairs.with_columns(key=pl.Series([key_of(_COMPARISON_VERSION, both) for both in files]))
    cache = job.row_cache()

    def uncached(rows: pl.DataFrame) -> pl.DataFrame:
        is_new = pl.Series([key not in cache for key in rows["key"]])
        return rows.filter(is_new).unique("key", maintain_order=True)

    total = len(uncached(pairs))
    job.count("computed", total)
    advance = job.progress(total)
    for _, series in pairs.group_by(SERIES, maintain_order=True):
        read = lru_cache(_WORDS_MAPPED)(
            lambda file: Word(read_encoding(job.study.root / file).layers)
        )
        for part in series.iter_slices(_PAIRS_IN_A_PART):
            if not (new := uncached(part)).is_empty():
                cache.add(compute(read, new))
                advance(len(new))
            yield part.join(cache.rows(part["key"]), "key", maintain_order="left_right")


def _aligned(read: Reader, pairs: pl.DataFrame) -> pl.DataFrame:
    found = [align(read(a), read(b)) for a, b in pairs.select("file_a", "file_b").iter_rows()]
    return pairs.select(
        "key",
        path_a=pl.Series([each.frames_a.tolist() for each in found], dtype=pl.List(pl.Int32)),
        path_b=pl.Series([each.frames_b.tolist() for each in found], dtype=pl.List(pl.Int32)),
        cost=pl.Series([each.cost for each in found]),
    )


def _curves(read: Reader, pairs: pl.DataFrame) -> pl.DataFrame:
    curves = [
        similarities(read(a), read(b), np.array(path_a), np.array(path_b))
        for a, b, path_a, path_b in pairs.select("file_a", "file_b", "path_a", "path_b").iter_rows()
    ]
    return curve_rows(pairs["key"].to_list(), curves)
