"""Intervals and tests for every statistic of a layer, and for the differences between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.arrays import Indices
from phonoscope.engine.workers import Workers, threads
from phonoscope.resampling import Estimates, PairSums

from .estimates import SUMMARY, WordDraws, by_pair, rows_of, summarised, table_of
from .parts import Part, parts_of


class Statistic(NamedTuple):
    """A metric's correlation with a column of stg_pair_predictors or, without one, its mean."""

    metric: str
    predictor: str | None = None
    chance: float = 0
    least: float = -1

    def add(self, sums: PairSums, draws: WordDraws, rows: pl.DataFrame) -> None:
        """By layer, for rows of one series and measure, in order, with their predictors."""
        pairs, values = by_pair(rows, [self.metric])
        x = pairs[self.predictor].cast(pl.Float64).to_numpy() if self.predictor else None
        sums.add(*draws.numbers(pairs), values, x)


STATISTICS = {
    "centre_r": Statistic("difference_centre", "relative_position"),
    "position_r": Statistic("valley_position", "relative_position"),
    "consonant_r": Statistic("similarity_std", "is_consonant"),
    "inner_position_r": Statistic("inner_valley_position", "relative_position"),
    "localisation": Statistic("localisation", chance=0.5, least=0),
}


class Line(NamedTuple):
    """One statistic across the layers."""

    model: str
    carrier: str
    measure: str
    statistic: str


Speakers = Mapping[str, Estimates]
RESAMPLED = pl.Schema(
    {
        **dict.fromkeys(("model", "speaker", *Line._fields[1:]), pl.String),
        **dict.fromkeys(("comparison", "other_model", "other_carrier"), pl.String),
        **dict.fromkeys(("layer", "other_layer"), pl.Int64),
        **SUMMARY,
        "other_estimate": pl.Float64,
    }
)


def resampled_correlations(
    metrics: pl.LazyFrame,
    placebo: pl.LazyFrame,
    predictors: pl.LazyFrame,
    models: pl.DataFrame,
    resamples: int,
    seed: int,
) -> pl.DataFrame:
    draws = WordDraws.of(predictors, resamples, seed)
    lines, placebos = (_lines(each, predictors, draws) for each in (metrics, placebo))
    blocks = (
        line._asdict() | block
        for line in lines
        for block in _blocks(line, lines, placebos, models, seed)
    )
    return table_of(blocks, RESAMPLED)


def _lines(
    metrics: pl.LazyFrame, predictors: pl.LazyFrame, draws: WordDraws
) -> dict[Line, Speakers]:
    by_series = groupby(parts_of(metrics), lambda part: part.series)
    tasks = (
        (series, partial(_of_series, metrics, predictors, draws, list(parts)))
        for series, parts in by_series
    )
    lines: dict[Line, dict[str, Estimates]] = defaultdict(dict)
    for (_, speaker, _), found in sorted(Workers().spread(tasks, threads)):
        for line, estimates in found.items():
            lines[line][speaker] = estimates
    return dict(lines)


def _of_series(
    metrics: pl.LazyFrame, predictors: pl.LazyFrame, draws: WordDraws, parts: list[Part]
) -> dict[Line, Estimates]:
    model, _, carrier = parts[0].series
    sums: dict[Line, PairSums] = defaultdict(lambda: PairSums(draws.counts))
    for part in parts:
        by_measure = rows_of(part, metrics, predictors).partition_by("measure", as_dict=True)
        for (measure,), rows in sorted(by_measure.items()):
            for name, statistic in STATISTICS.items():
                statistic.add(sums[Line(model, carrier, measure, name)], draws, rows)
    return {line: each.estimates() for line, each in sums.items()}


def _blocks(
    line: Line,
    lines: Mapping[Line, Speakers],
    placebos: Mapping[Line, Speakers],
    models: pl.DataFrame,
    seed: int,
) -> Iterator[dict[str, Any]]:
    """Differences are taken within a speaker and then pooled, so that both sides have the same."""
    own, statistic = lines[line], STATISTICS[line.statistic]
    layers = np.arange(len(next(iter(own.values())).values))
    for speaker, members in _groups(own):
        found = summarised([own[each] for each in members], seed, statistic.chance)
        ends = {end: np.clip(found[end], statistic.least, 1) for end in ("low", "high")}
        yield {"speaker": speaker, "comparison": "zero", "layer": layers, **found, **ends}
    if not any(np.isfinite(each.values).any() for each in own.values()):
        return
    for comparison, other, ours, theirs in _comparisons(line, layers, models):
        against = (placebos if comparison == "placebo" else lines).get(other, {})
        differences = {s: own[s][ours] - against[s][theirs] for s in own if s in against}
        for speaker, members in _groups(differences):
            found = summarised([differences[each] for each in members], seed)
            values = [against[s].values[theirs] + 0 * differences[s].values for s in members]
            yield {
                "speaker": speaker,
                "comparison": comparison,
                "other_model": other.model,
                "other_carrier": other.carrier,
                "layer": ours,
                "other_layer": theirs,
                "other_estimate": np.ma.masked_invalid(values).mean(axis=0).filled(np.nan),
                **found,
            }


def _groups(speakers: Speakers) -> list[tuple[str | None, list[str]]]:
    """Each speaker alone, and then all of them."""
    return [*((name, [name]) for name in speakers), (None, list(speakers))] if speakers else []


def _comparisons(
    line: Line, layers: Indices, models: pl.DataFrame
) -> Iterator[tuple[str, Line, Indices, Indices]]:
    if len(layers) > 1:
        lower, upper = np.triu_indices(len(layers), 1)
        yield "layer", line, upper, lower
    yield "placebo", line, layers, layers
    if line.carrier != NO_CARRIER:
        yield "carrier", line._replace(carrier=NO_CARRIER), layers, layers
    # Each two models once: the deeper one's layers against the other's at the same relative depth.
    ranked = models.sort("is_baseline", "layers", descending=[False, True], maintain_order=True)
    own, *others = ranked.filter((pl.col("model") == line.model).cum_max()).to_dicts()
    for other in others:
        kind = "baseline" if other["is_baseline"] and not own["is_baseline"] else "model"
        theirs = np.round(np.linspace(0, other["layers"] - 1, len(layers))).astype(int)
        yield kind, line._replace(model=other["model"]), layers, theirs
