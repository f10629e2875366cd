"""Words that differ in one unit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import polars as pl

from ..errors import PhonoscopeError, first_offenders
from ..pipeline.job import Job

MAX_PAIRS = 5_000_000
_SCHEMA = pl.Schema(
    {
        "word_a": pl.String,
        "word_b": pl.String,
        "different_at": pl.Int64,
        "word_length": pl.Int64,
        "unit_a": pl.String,
        "unit_b": pl.String,
        "change": pl.String,
    }
)
_CHANGE = ("consonant", "mixed", "vowel")  # by how many of the two units are vowels


def find_pairs(
    units: Mapping[str, Sequence[str]], differences: int = 1
) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """(word_a, word_b, positions), by grouping words on what is left without those positions."""
    frames = defaultdict(list)
    for word in sorted(units):
        for positions in combinations(range(len(units[word])), differences):
            rest = tuple(unit for i, unit in enumerate(units[word]) if i not in positions)
            if rest or differences == 1:  # words that share nothing are unrelated
                frames[positions, rest].append(word)
    if sum(len(group) * (len(group) - 1) // 2 for group in frames.values()) > MAX_PAIRS:
        raise PhonoscopeError(
            f"These words make over {MAX_PAIRS:,} pairs, the limit. Split the study."
        )
    for (positions, _), group in frames.items():
        for a, b in combinations(group, 2):
            if all(units[a][i] != units[b][i] for i in positions):  # homophones are no pair
                yield a, b, positions


def minimal_pairs(job: Job) -> pl.DataFrame:
    words = job.table("words")
    known = words.filter(pl.col("reason").is_null())
    units = dict(known.select("word", "units").rows())
    vowels = dict(known.select("word", "is_vowel").rows())
    rows = [
        (a, b, i, len(units[a]), units[a][i], units[b][i], _CHANGE[vowels[a][i] + vowels[b][i]])
        for a, b, (i,) in find_pairs(units)
    ]
    if not rows:
        unknown = [f"{w}: {why}" for w, why in words.select("word", "reason").drop_nulls().rows()]
        raise PhonoscopeError(
            f"There are no minimal pairs among the {len(words):,} words. Two words must be of "
            "equal length and differ in one letter or, with a lexicon, one phone."
            + first_offenders(unknown or words["word"].to_list())
        )
    return pl.DataFrame(rows, _SCHEMA, orient="row").sort("word_a", "word_b")
