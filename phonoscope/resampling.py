"""The bootstrap over words, and over speakers.

Pairs that share a word are not independent, so words are drawn with replacement, and a pair
counts as often as its two words were drawn together: the product of their counts.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .arrays import Doubles, Indices

Counts = NDArray[np.uint8]  # (draw, unit): how often each word or speaker is drawn
_WEIGHTS_AT_ONCE = 4_000_000
PAIRS_HELD = 2_000  # which take about the room of their sums
_LEAST_DEFINED = 0.5  # the share of draws that an interval needs
# With fewer words, intervals cover too seldom and the test rejects too often in simulation.
WORDS_FOR_AN_INTERVAL, WORDS_FOR_A_TEST = 12, 40
SPEAKERS_TO_RESAMPLE = 5


@dataclass(frozen=True)
class Estimates:
    """Statistics side by side, such as one correlation for each layer."""

    values: Doubles  # (statistic,); NaN where undefined
    draws: Doubles  # (draw, statistic)
    words: int  # the number of words in the pairs

    def __sub__(self, other: Estimates) -> Estimates:
        return Estimates(
            self.values - other.values, self.draws - other.draws, min(self.words, other.words)
        )

    def __getitem__(self, columns: Indices) -> Estimates:
        return Estimates(self.values[columns], self.draws[:, columns], self.words)

    def interval(self) -> tuple[Doubles, Doubles]:
        """The 2.5th and 97.5th percentiles of the defined draws."""
        if self.words < WORDS_FOR_AN_INTERVAL:
            return np.full_like(self.values, np.nan), np.full_like(self.values, np.nan)
        ordered = np.sort(self.draws, axis=0)  # NaN last
        count = np.isfinite(ordered).sum(axis=0)
        last, columns = np.maximum(count - 1, 0), np.arange(ordered.shape[1])
        tail = np.floor(0.025 * last).astype(int)
        low, high = ordered[tail, columns], ordered[last - tail, columns]
        return np.where(self._is_usable(), low, np.nan), np.where(self._is_usable(), high, np.nan)

    def corrected_p(self, null: float = 0) -> Doubles:
        """Of each statistic being `null`, against the largest standardised error of them all."""
        if self.words < WORDS_FOR_A_TEST:
            return np.full_like(self.values, np.nan)
        usable = self._is_usable()
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            errors = self.draws - self.values
            scale = np.where(usable, np.sqrt(np.nanmean(errors**2, axis=0)), np.nan)
            largest = np.nanmax(np.abs(errors) / scale, axis=1)
            observed = np.abs(self.values - null) / scale
        largest = largest[np.isfinite(largest)]
        beyond = (largest[:, None] >= observed).sum(axis=0)
        p: Doubles = np.where(np.isfinite(observed), (1 + beyond) / (1 + len(largest)), np.nan)
        return p

    def _is_usable(self) -> np.ndarray:
        defined = np.isfinite(self.draws).mean(axis=0)
        return np.asarray((defined >= _LEAST_DEFINED) & np.isfinite(self.values))


def draw_counts(units: int, draws: int, seed: int) -> Counts:
    random, chances = np.random.default_rng(seed), np.full(units, 1 / units)
    counts = np.empty((draws, units), np.uint8, order="F")  # a word's counts are read together
    step = max(1, _WEIGHTS_AT_ONCE // units)
    for block in (counts[start : start + step] for start in range(0, draws, step)):
        block[:] = random.multinomial(units, chances, len(block))
    return counts


@dataclass
class PairSums:
    """Sums over pairs, as they are and as drawn, to which pairs are added a part at a time."""

    counts: Counts
    _held: list[tuple[Indices, Indices, Doubles]] = field(default_factory=list)
    _origin: Doubles | None = None  # (variable, column): a known value, taken off for precision
    _sums: Doubles | float = 0  # (term, 1 + draw, column)
    _words: Indices = field(default_factory=lambda: np.empty(0, int))

    def add(self, a: Indices, b: Indices, y: Doubles, x: Doubles | None = None) -> PairSums:
        """Pairs of words a and b, with y (pair, column) and perhaps x (pair,). NaN is skipped."""
        variables = [y] if x is None else [y, np.broadcast_to(x[:, None], y.shape)]
        self._held.append((a, b, np.stack(variables, axis=1)))
        if sum(len(each) for each, _, _ in self._held) >= PAIRS_HELD:
            self._sum_up()
        return self

    def estimates(self) -> Estimates:
        """For each column, Pearson's r of y with x or, without an x, the mean of y."""
        self._sum_up()
        assert self._origin is not None
        weights, *totals = np.asarray(self._sums)
        with np.errstate(all="ignore"):
            y, *others = (total / weights for total in totals)
            if others:
                x, yy, xx, xy = others
                variances = np.array([xx - x**2, yy - y**2])
                r = np.clip((xy - x * y) / np.sqrt(variances.prod(axis=0)), -1, 1)
                varies = (variances > 1e-10 * variances[:, :1]).all(axis=0)
                found = np.where(varies, r, np.nan)
            else:
                found = y + self._origin[0]
        return Estimates(found[0], found[1:], len(self._words))

    def _sum_up(self) -> None:
        if not self._held:
            return
        a, b, values = map(np.concatenate, zip(*self._held, strict=True))
        self._held.clear()
        known = np.isfinite(values).all(axis=1)
        first = np.take_along_axis(values, known.argmax(axis=0)[None, None], 0)[0]
        first = np.where(known.any(axis=0), first, np.nan)
        if self._origin is not None:
            first = np.where(np.isnan(self._origin), first, self._origin)
        self._origin, rows = first, known.any(axis=1)
        a, b, known = a[rows], b[rows], known[rows]
        y, *others = np.where(known[:, None], values[rows] - first, 0).transpose(1, 0, 2)
        terms = [known, y, *(term for x in others for term in (x, y * y, x * x, x * y))]
        stacked, counts = np.hstack(terms), self.counts
        step = max(1, _WEIGHTS_AT_ONCE // max(len(a), 1))
        blocks = (counts[start : start + step].T for start in range(0, len(counts), step))
        products = (np.multiply(each[a], each[b], dtype=np.uint16) for each in blocks)
        drawn = ((stacked.T @ each.astype(float)).T for each in products)  # BLAS's quicker way
        sums = np.vstack([stacked.sum(axis=0), *drawn])
        self._sums = self._sums + np.stack(np.split(sums, len(terms), axis=1))
        self._words = np.union1d(self._words, np.r_[a, b])


def average(counts: Counts, a: Indices, b: Indices, y: Doubles) -> Estimates:
    return PairSums(counts).add(a, b, y).estimates()


def correlate(counts: Counts, a: Indices, b: Indices, x: Doubles, y: Doubles) -> Estimates:
    return PairSums(counts).add(a, b, y, x).estimates()


def mean_of(
    speakers: Sequence[Estimates], seed: int = 0, least: int = SPEAKERS_TO_RESAMPLE
) -> Estimates:
    """The mean over the speakers for whom it is defined. From `least` on, they are drawn too.

    A few speakers understate their own spread. So their error is widened by a draw of what that
    spread might be, which gives it the tails of Student's t.
    """
    values = np.array([each.values for each in speakers])
    defined = np.isfinite(values)
    count = defined.sum(axis=0)
    total, present = np.zeros_like(speakers[0].draws), np.zeros_like(speakers[0].draws)
    for known, each in zip(defined, speakers, strict=True):
        is_drawn = known & np.isfinite(each.draws)  # a draw may miss all of a speaker's few words
        total += np.where(is_drawn, each.draws, 0)
        present += is_drawn
    with np.errstate(all="ignore"):
        mean, draws = np.nansum(values, axis=0) / count, total / present
        if count.max() >= least:
            drawn = draw_counts(len(speakers), len(draws), seed + 1)
            errors = drawn @ np.where(defined, values - mean, 0) / count
            spreads = np.random.default_rng([seed, 1]).chisquare(
                np.maximum(count - 1, 1), draws.shape
            )
            draws = draws + np.where(count >= least, errors * np.sqrt(count / spreads), 0)
    return Estimates(mean, draws, max(each.words for each in speakers))
