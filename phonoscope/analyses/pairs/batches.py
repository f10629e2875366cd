"""Comparing many stored activations, each two only once.

The functions here take rows with the columns of a series, and `file_a` and `file_b` as `FILE`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonoscope.arrays import Floats
from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import bytes_hash
from phonoscope.engine.workers import for_python
from phonoscope.errors import UsageError
from phonoscope.speech.encoders.arrow_files import read_encoding

from .activations import SERIES
from .comparison import Alignment, Method, Word, align, curve_rows, similarities
from .measures import OWN_MEASURES
from .parts import PAIR, Part, parts_of

_PAIRS_IN_A_PART = 2_000  # a crash loses at most about this many
_WORDS_MAPPED = 300
_PARTS_HELD = 12
_S_FOR_A_PAIR = 4e-4  # much of it in dtw-python, which holds the interpreter lock
_S_FOR_A_FILE = 7e-4

FILE = pl.struct("path", "centre")  # of a row of activations
_FILES = [pl.col(file).struct for file in ("file_a", "file_b")]
_CONTENTS = pl.concat_str(
    *(f["path"] for f in _FILES), *(f["centre"].hash() for f in _FILES), separator=" "
)

Reader = Callable[[Mapping[str, Any]], Word]
Compute = Callable[[Reader, pl.DataFrame], pl.DataFrame]


def require_layer(model: Mapping[str, Any], method: Method) -> None:
    if 1 < model["layers"] <= method.alignment_layer:
        raise UsageError(
            f"phonoscope.toml: alignment_layer is {method.alignment_layer}, but {model['model']} "
            f"has layers 0 to {model['layers'] - 1}."
        )


def with_files(pairs: pl.LazyFrame, stored: pl.DataFrame, on: list[str]) -> pl.LazyFrame:
    """Each pair in each series that has both its words, with where their activations are."""
    a = stored.select(*SERIES, word_a="word", file_a=FILE).lazy()
    b = stored.select(*SERIES, word_b="word", file_b=FILE).lazy()
    return pairs.join(a, [*on, "word_a"]).join(b, [*SERIES, "word_b"])


def compare(
    cache: Cache,
    pairs: pl.LazyFrame,
    compute: Compute,
    settings: object,
    scaled_by: pl.DataFrame | None = None,
    part_size: int | None = None,
) -> Iterator[pl.DataFrame]:
    """Join each row to what `compute` gives for its two files, now or in an earlier run.

    With `scaled_by`, a table of activations, words carry the scale of their series in it.
    """
    scale_files: dict[tuple[object, ...], tuple[str, ...]] = {}
    if scaled_by is not None:
        groups = scaled_by.partition_by(SERIES, as_dict=True)
        scale_files = {series: tuple(sorted(rows["path"])) for series, rows in groups.items()}
    context = lru_cache(None)(lambda series: cache.key(settings, scale_files.get(series)))

    @lru_cache(_PARTS_HELD)
    def keyed(part: Part) -> pl.DataFrame:
        rows = part.of(pairs).sort(PAIR, maintain_order=True).collect()
        contents = rows.select(context(part.series) + _CONTENTS).to_series().cast(pl.Binary)
        return rows.with_columns(key=pl.Series([*map(bytes_hash, contents)], dtype=pl.String))

    def new_in(part: Part) -> pl.DataFrame:
        rows = keyed(part).unique("key", maintain_order=True)
        return rows.filter(pl.Series([key not in stored for key in rows["key"]]))

    parts, stored = parts_of(pairs, part_size or _PAIRS_IN_A_PART), cache.rows
    due, seconds = {}, 0.0
    for part in parts:
        if len(rows := new_in(part)):
            files = pl.concat(rows.select(path=f["path"]) for f in _FILES).n_unique()
            due[part] = len(rows)
            seconds += len(rows) * _S_FOR_A_PAIR + files * _S_FOR_A_FILE
    cache.log.count("computed", total := sum(due.values()))
    advance = cache.log.progress(total)
    tasks = (
        (count, partial(_compute, compute, cache.root, scale_files.get(part.series, ()), new))
        for part, count in due.items()
        if len(new := new_in(part))  # two speakers may share files
    )
    # Only this process may know a user's own measure.
    pool = for_python(0 if OWN_MEASURES.names else seconds)
    for count, rows in cache.workers.spread(tasks, pool) if total else ():
        stored.add(rows)
        advance(count)
    for rows in map(keyed, parts):
        yield rows.join(stored.rows(rows["key"]), "key", maintain_order="left_right").drop("key")


def _compute(
    compute: Compute, root: Path, scale_files: tuple[str, ...], pairs: pl.DataFrame
) -> pl.DataFrame:
    scale = _scale(root, scale_files) if scale_files else None

    @lru_cache(_WORDS_MAPPED)
    def word(path: str, *centre: float) -> Word:
        return Word.of(read_encoding(root / path).layers, centre, scale)

    return compute(lambda file: word(file["path"], *(file["centre"] or ())), pairs)


@lru_cache(maxsize=1)  # files are named by their content
def _scale(root: Path, files: tuple[str, ...]) -> tuple[Floats, Floats]:
    frames, total, squares = 0, np.zeros(1), np.zeros(1)
    for values in (read_encoding(root / file).layers for file in files):
        frames += values.shape[1]
        total = total + values.sum(axis=1, keepdims=True, dtype=float)
        squares = squares + np.square(values, dtype=float).sum(axis=1, keepdims=True)
    mean = total / frames
    deviation = np.sqrt(np.maximum(squares / frames - mean**2, 1e-12))
    return mean.astype(np.float32), deviation.astype(np.float32)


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


def aligned_curves(
    read: Reader, pairs: pl.DataFrame, method: Method, measures: Sequence[str]
) -> pl.DataFrame:
    """Curves with their paths, for so few pairs at a time that each file is read once for both."""

    def of(few: pl.DataFrame) -> pl.DataFrame:
        paths = aligned(read, few, method).drop("cost")
        curves = curves_along(read, few.join(paths, "key", maintain_order="left"), measures)
        return curves.join(paths, "key", maintain_order="left")

    return pl.concat(map(of, pairs.iter_slices(_WORDS_MAPPED // 2)))
