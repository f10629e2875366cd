"""Groups of speakers or of pairs, by a column of the user's tables."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from typing import Any

import numpy as np
import polars as pl

from phonoscope.errors import UsageError, nearest
from phonoscope.resampling import (
    SPEAKERS_TO_RESAMPLE,
    WORDS_FOR_A_TEST,
    Estimates,
    PairSums,
    mean_of,
)

from .correlations import STATISTICS, Statistic
from .design import LISTED
from .estimates import SUMMARY, WordDraws, rows_of, summarised, table_of
from .parts import PAIR, parts_of

MOST_GROUPS = 8
_STATISTICS = {
    **{name: STATISTICS[name] for name in ("centre_r", "position_r", "localisation")},
    **{
        name: Statistic(name)
        for name in ("contrast_depth", "valley_depth", "min_similarity", "mean_similarity")
    },
}
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("model", "carrier", "factor", "level", "other_level"), pl.String),
        **dict.fromkeys(("statistic", "resampled"), pl.String),
        "layer": pl.Int64,
        **SUMMARY,
    }
)


def group_members(
    speakers: pl.DataFrame, listed_pairs: pl.DataFrame, compare_by: Sequence[str]
) -> pl.DataFrame:
    """A row has either its speaker or its two words. An empty cell is in no group."""
    tables = {
        "speakers.csv": (speakers, ["speaker"], ["speaker"]),
        "pairs.csv": (listed_pairs.filter(pl.col("reason").is_null()), PAIR, LISTED.names()),
    }
    homes = defaultdict(list)
    for file, (table, _, ours) in tables.items():
        for column in table.drop(ours).columns:
            homes[column].append(file)
    members = [pl.DataFrame(schema=dict.fromkeys(("factor", "level", "speaker", *PAIR), pl.String))]
    for factor in compare_by:
        setting = f"phonoscope.toml: [pairs] compare_by names '{factor}'"
        if factor not in homes:
            raise UsageError(
                f"{setting}, which is no column of speakers.csv or pairs.csv. "
                + nearest(factor, homes)
            )
        file, *others = homes[factor]
        if others:
            raise UsageError(f"{setting}, which both speakers.csv and pairs.csv have. Rename one.")
        table, key, _ = tables[file]
        rows = table.select(*key, factor=pl.lit(factor), level=pl.col(factor).cast(pl.String))
        members.append(rows.drop_nulls())
        _require_groups(sorted(set(members[-1]["level"])), f"{setting}, and {file}")
    return pl.concat(members, how="diagonal")


def _require_groups(levels: list[str], where: str) -> None:
    if not 2 <= len(levels) <= MOST_GROUPS:
        raise UsageError(
            f"{where} has {len(levels)} different values there. Add a column with 2 to "
            f"{MOST_GROUPS} groups, or fit a model to pair_results."
        )
    for one, other in combinations(levels, 2):
        if _plain(one) == _plain(other):
            raise UsageError(
                f"{where} has both '{one}' and '{other}' there. Spell them alike or apart."
            )


def _plain(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().rstrip(".")


@dataclass(frozen=True)
class Group:
    """One statistic by layer, for each speaker who has any of the group's pairs."""

    speakers: dict[str, Estimates]
    seed: int

    def over_speakers(self, with_words: bool) -> Estimates:
        """For a group of speakers. Too few words are taken as they are, and not drawn."""
        members = list(self.speakers.values())
        if not with_words:
            members = [
                Estimates(each.values, each.values + np.zeros_like(each.draws), WORDS_FOR_A_TEST)
                for each in members
            ]
        found = mean_of(members, self.seed, least=2)
        is_alone = np.isfinite(np.array([each.values for each in members])).sum(axis=0) < 2
        return replace(found, draws=np.where(is_alone, np.nan, found.draws))

    @property
    def has_many_words(self) -> bool:
        return max(each.words for each in self.speakers.values()) >= WORDS_FOR_A_TEST


def of_speakers(one: Group, other: Group | None = None) -> dict[str, Any]:
    """A group's mean, or that less another's. Each group's speakers are drawn by themselves."""
    groups = [one, other] if other else [one]
    with_words = all(each.has_many_words for each in groups)
    first, *second = (each.over_speakers(with_words) for each in groups)
    members = [member for each in groups for member in each.speakers.values()]
    found = summarised(members, one.seed, pooled=first - second[0] if second else first)
    resampled = "speakers and words" if with_words else "speakers"
    return found | {"n_agreeing": None, "n_clear": None, "resampled": resampled}


def of_pairs(one: Group, other: Group | None = None) -> dict[str, Any] | None:
    """The same for groups of pairs, which are compared within each speaker."""
    members = [
        own - other.speakers[name] if other else own
        for name, own in one.speakers.items()
        if other is None or name in other.speakers
    ]
    resampled = "speakers and words" if len(members) >= SPEAKERS_TO_RESAMPLE else "words"
    return summarised(members, one.seed) | {"resampled": resampled} if members else None


def resampled_groups(
    metrics: pl.LazyFrame,
    predictors: pl.LazyFrame,
    members: pl.DataFrame,
    resamples: int,
    seed: int,
) -> pl.DataFrame:
    draws = WordDraws.of(predictors, resamples, seed)
    rows = metrics.filter(measure="cosine")
    contexts = rows.select("model", "carrier").unique().sort(pl.all()).collect().to_dicts()
    blocks = (
        {**context, "factor": factor, **block}
        for context in contexts
        for (factor,), own in members.group_by("factor", maintain_order=True)
        for block in _blocks(rows.filter(**context), predictors, own, draws, seed)
    )
    return table_of(blocks, _SCHEMA).drop_nulls("estimate")


def _blocks(
    rows: pl.LazyFrame, predictors: pl.LazyFrame, members: pl.DataFrame, draws: WordDraws, seed: int
) -> Iterator[dict[str, Any]]:
    key = PAIR if members["speaker"].has_nulls() else ["speaker"]
    found: dict[str, dict[str, dict[str, Estimates]]] = defaultdict(lambda: defaultdict(dict))
    for speaker, parts in groupby(parts_of(rows), lambda part: part.series[1]):
        sums: dict[tuple[str, str], PairSums] = defaultdict(lambda: PairSums(draws.counts))
        for own in (rows_of(part, rows, predictors) for part in parts):
            grouped = own.join(members[*key, "level"], key, maintain_order="left")
            for (level,), alike in grouped.partition_by("level", as_dict=True).items():
                for name, statistic in _STATISTICS.items():
                    statistic.add(sums[name, level], draws, alike)
        for (name, level), each in sums.items():
            found[name][level][speaker] = each.estimates()
    summarise = of_pairs if key == PAIR else of_speakers
    for name, levels in found.items():
        groups = {level: Group(levels[level], seed + n) for n, level in enumerate(sorted(levels))}
        for level, *others in [*combinations(groups, 1), *combinations(groups, 2)]:
            if block := summarise(*(groups[each] for each in (level, *others))):
                labels = {
                    "statistic": name,
                    "level": level,
                    "other_level": next(iter(others), None),
                }
                yield {**labels, "layer": np.arange(len(block["estimate"])), **block}
