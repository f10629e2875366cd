"""The bootstrap over words.

Pairs that share a word are not independent, so words are drawn with replacement, and a pair
counts as often as its two words were drawn together: the product of their counts.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from .arrays import Doubles, Floats, Indices

_WEIGHTS_AT_ONCE = 4_000_000
_LEAST_DEFINED = 0.5  # the share of draws that an interval needs
# With fewer words, intervals cover too seldom and the test rejects too often in simulation.
WORDS_FOR_AN_INTERVAL, WORDS_FOR_A_TEST = 12, 40


@dataclass(frozen=True)
class Estimates:
    """Statistics side by side, such as one correlation for each layer."""

    values: Doubles  # (statistic,); NaN where undefined
    draws: Doubles  # (draw, statistic)
    words: int  # the number of words in the pairs

    def __sub__(self, other: "Estimates") -> "Estimates":
        return Estimates(
            self.values - other.values, self.draws - other.draws, min(self.words, other.words)
        )

    def __getitem__(self, columns: Indices) -> "Estimates":
        return Estimates(self.values[columns], self.draws[:, columns], self.words)

    def interval(self) -> tuple[Doubles, Doubles]:
        """The 2.5th and 97.5th percentiles of the defined draws."""
        ordered = np.sort(self.draws, axis=0)  # NaN last
        count = np.isfinite(ordered).sum(axis=0)
        last, columns = np.maximum(count - 1, 0), np.arange(ordered.shape[1])
        tail = np.floor(0.025 * last).astype(int)
        usable = (count >= _LEAST_DEFINED * len(ordered)) & np.isfinite(self.values)
        usable &= self.words >= WORDS_FOR_AN_INTERVAL
        low, high = ordered[tail, columns], ordered[last - tail, columns]
        return np.where(usable, low, np.nan), np.where(usable, high, np.nan)

    def corrected_p(self) -> Doubles:
        """Of each statistic being zero, against the largest standardised error of them all."""
        usable = np.isfinite(self.interval()[0]) & (self.words >= WORDS_FOR_A_TEST)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            errors = self.draws - self.values
            scale = np.where(usable, np.sqrt(np.nanmean(errors**2, axis=0)), np.nan)
            largest = np.nanmax(np.abs(errors) / scale, axis=1)
            observed = np.abs(self.values) / scale
        largest = largest[np.isfinite(largest)]
        beyond = (largest[:, None] >= observed).sum(axis=0)
        return np.where(np.isfinite(observed), (1 + beyond) / (1 + len(largest)), np.nan)


def draw_counts(units: int, draws: int, seed: int) -> Floats:
    """(draw, unit): how often each word or speaker is drawn."""
    random = np.random.default_rng(seed)
    return random.multinomial(units, np.full(units, 1 / units), draws).astype(np.float32)


def correlate(counts: Floats, a: Indices, b: Indices, x: Doubles, y: Doubles) -> Estimates:
    """Pearson's r of x (pair,) with each column of y (pair, column), for pairs of words a and b."""
    known = np.isfinite(x)
    a, b, x, y = a[known], b[known], x[known], y[known]
    columns = y.shape[1]
    if len(x) < 2:
        return Estimates(np.full(columns, np.nan), np.full((len(counts), columns), np.nan), 0)
    x, y = _standardised(x[:, None]), _standardised(y)
    terms = np.hstack([np.ones_like(x), x, x * x, y, y * y, x * y])
    step = max(1, _WEIGHTS_AT_ONCE // len(x))
    blocks = (
        np.array(counts[start : start + step].T, float, order="C")
        for start in range(0, len(counts), step)
    )
    sums = np.vstack([terms.sum(axis=0), *((each[a] * each[b]).T @ terms for each in blocks)])
    with np.errstate(all="ignore"):
        means = sums[:, 1:] / sums[:, :1]
        mean_x, mean_xx = means[:, :1], means[:, 1:2]
        mean_y, mean_yy, mean_xy = np.split(means[:, 2:], 3, axis=1)
        variances = np.broadcast_arrays(mean_xx - mean_x**2, mean_yy - mean_y**2)
        r = (mean_xy - mean_x * mean_y) / np.sqrt(variances[0] * variances[1])
    r = np.where(np.minimum(*variances) > 1e-10, np.clip(r, -1, 1), np.nan)
    return Estimates(r[0], r[1:], len(np.union1d(a, b)))


def mean_of(estimates: list[Estimates]) -> Estimates:
    """Draw by draw, over those that are defined for the data as they are."""
    values = np.array([each.values for each in estimates])
    defined = np.isfinite(values)
    words = max(each.words for each in estimates)
    draws = np.where(defined[:, None], [each.draws for each in estimates], 0)
    with np.errstate(invalid="ignore"):
        count = defined.sum(axis=0)
        return Estimates(np.nansum(values, axis=0) / count, draws.sum(axis=0) / count, words)


def _standardised(values: Doubles) -> Doubles:
    varies = np.ptp(values, axis=0) > 0
    scaled: Doubles = (
        varies * (values - values.mean(axis=0)) / np.where(varies, values.std(axis=0), 1)
    )
    return scaled
