"""From rows of metrics to resampled estimates, and from those to rows of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from phonoscope.arrays import Doubles, Indices
from phonoscope.resampling import Counts, Estimates, draw_counts, mean_of

from .parts import PAIR, Part

SUMMARY = {
    **dict.fromkeys(("n_speakers", "n_agreeing", "n_clear"), pl.Int64),
    **dict.fromkeys(("estimate", "low", "high", "p"), pl.Float64),
}


@dataclass(frozen=True)
class WordDraws:
    """One set of draws serves every layer, series and model, so their differences are paired."""

    words: pl.Enum
    counts: Counts

    @classmethod
    def of(cls, pairs: pl.DataFrame | pl.LazyFrame, resamples: int, seed: int) -> WordDraws:
        both = pl.concat(pairs.lazy().select(word=side).unique() for side in PAIR)
        words = both.unique().sort("word").collect()["word"]
        return cls(pl.Enum(words), draw_counts(len(words), resamples, seed))

    def numbers(self, pairs: pl.DataFrame) -> tuple[Indices, Indices]:
        a, b = (pairs[word].cast(self.words).to_physical().to_numpy() for word in PAIR)
        return a, b


def rows_of(part: Part, metrics: pl.LazyFrame, pairs: pl.LazyFrame) -> pl.DataFrame:
    """In the order of pairs and layers, with their columns in a table of `pairs`."""
    return part.of(metrics).join(part.pairs_of(pairs), PAIR).sort(*PAIR, "layer").collect()


def by_pair(rows: pl.DataFrame, metrics: Sequence[str]) -> tuple[pl.DataFrame, Doubles]:
    """The pairs of one series and measure, and a matrix of (pair, metric and then layer)."""
    pairs = rows.filter(layer=0)
    columns = [rows[name].cast(pl.Float64).to_numpy().reshape(len(pairs), -1) for name in metrics]
    return pairs, np.hstack(columns)


def summarised(
    speakers: Sequence[Estimates], seed: int, null: float = 0, pooled: Estimates | None = None
) -> dict[str, Any]:
    """The columns of `SUMMARY`, for the mean over these speakers."""
    pooled = pooled or mean_of(speakers, seed)
    side, (low, high) = np.sign(pooled.values - null), pooled.interval()
    values = np.array([each.values for each in speakers])
    ends = np.array([each.interval() for each in speakers] if len(speakers) > 1 else [(low, high)])
    clear = (np.sign(ends - null) * side > 0).all(axis=1).sum(axis=0)
    return {
        "n_speakers": np.isfinite(values).sum(axis=0),
        "n_agreeing": (np.sign(values - null) * side > 0).sum(axis=0),
        "n_clear": np.where(np.isfinite(ends[:, 0]).any(axis=0), clear, np.nan),
        "estimate": pooled.values,
        "low": low,
        "high": high,
        "p": pooled.corrected_p(null),
    }


def table_of(blocks: Iterable[Mapping[str, Any]], schema: pl.Schema) -> pl.DataFrame:
    """Each block has an array for `layer` and for its numbers, and one value for each label."""
    columns: dict[str, list[object]] = {name: [] for name in schema}
    for block in blocks:
        for name, column in columns.items():
            value = block.get(name)
            is_array = isinstance(value, np.ndarray)
            column += value.tolist() if is_array else [value] * len(block["layer"])  # type: ignore[union-attr]
    wide = {name: pl.Float64 if kind.is_numeric() else kind for name, kind in schema.items()}
    return pl.DataFrame(columns, wide).fill_nan(None).cast(schema)
