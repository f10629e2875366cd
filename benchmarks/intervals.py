"""Do the intervals cover, and does the test keep its level, when words have effects of their own?

python benchmarks/intervals.py [STUDIES]
"""

import sys
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from phonoscope.analyses.pairs.search import find_pairs
from phonoscope.resampling import correlate, draw_counts

LAYERS = 13
DESIGNS = {
    "thesis": ("fkmnpst", "aeiou", "fkmnpst"),
    "48 words": ("kpst", "aeiu", "kpt"),
    "12 words": ("pbt", "ai", "tn"),
}


@dataclass(frozen=True)
class Rates:
    covered: float
    naively_covered: float
    false_positives: float  # of any layer, when all are zero
    naive_false_positives: float  # with Bonferroni's correction


def metric(
    a: NDArray, b: NDArray, x: NDArray, slope: float, word_share: float, random: np.random.Generator
) -> NDArray:
    """Each word shifts its pairs and has a slope of its own; neighbouring layers are alike."""

    def by_layer(count: int) -> NDArray:
        return np.sqrt(0.5) * (random.normal(size=(count, 1)) + random.normal(size=(count, LAYERS)))

    shifts, slopes = by_layer(b.max() + 1), by_layer(b.max() + 1)
    own = (shifts[a] + shifts[b] + (slopes[a] + slopes[b]) * x[:, None]) / 2
    return (
        slope * x[:, None] + np.sqrt(word_share) * own + np.sqrt(1 - word_share) * by_layer(len(x))
    )


def simulate(design: str, word_share: float, studies: int, seed: int = 0) -> Rates:
    random = np.random.default_rng(seed)
    words = ["".join(units) for units in product(*DESIGNS[design])]
    pairs = [
        (words.index(a), words.index(b), i) for a, b, (i,) in find_pairs({w: w for w in words})
    ]
    a, b, position = np.array(pairs).T
    x = (position - position.mean()) / position.std()
    slope = 0.6
    truth = slope / np.sqrt(slope**2 + 1)  # the rest of the metric has unit variance
    error = 1 / np.sqrt(len(x) - 3)  # of Fisher's z, if pairs were independent
    results = []
    for study in range(studies):
        counts = draw_counts(len(words), 1000, seed + study)
        found = correlate(counts, a, b, x, metric(a, b, x, slope, word_share, random))
        null = correlate(counts, a, b, x, metric(a, b, x, 0, word_share, random))
        low, high = found.interval()
        results.append(
            (
                np.mean((low <= truth) & (truth <= high)),
                np.mean(np.abs(np.arctanh(found.values) - np.arctanh(truth)) <= 1.96 * error),
                np.any(null.corrected_p() <= 0.05),
                np.any(np.abs(np.arctanh(null.values)) > 2.89 * error),
            )
        )
    return Rates(*np.mean(results, axis=0))


if __name__ == "__main__":
    print("| design | variance from words | coverage | naive | false positives | naive |")
    for design, share in product(DESIGNS, (0.0, 0.5, 0.9)):
        rates = simulate(design, share, int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
        cells = " | ".join(f"{rate:.1%}" for rate in vars(rates).values())
        print(f"| {design} | {share:.0%} | {cells} |", flush=True)
