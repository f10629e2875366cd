"""The phones that a TextGrid beside the audio shows in each take."""

from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.errors import UsageError, nearest
from phonoscope.speech.audio.audio_file import AudioFile
from phonoscope.speech.audio.errors import UnusableLabelsError
from phonoscope.speech.audio.textgrids import TextGrid
from phonoscope.speech.lexicon.labels import spoken_phones

from .file_names import textgrids_beside
from .inventory import TAKE

_S_FOR_A_GRID = 2e-3
_PHONES = {
    "labels": pl.List(pl.String),
    "starts_s": pl.List(pl.Float64),
    "ends_s": pl.List(pl.Float64),
    "reason": pl.String(),
}
_GRID = pl.Schema({"tiers": pl.List(pl.String), **_PHONES})


def phone_labels(cache: Cache, recordings: pl.DataFrame, tier: str | None) -> pl.DataFrame:
    """A file's phones all belong to its word, unless the take is a cut from it."""
    grids = textgrids_beside(cache.root, recordings["path"].unique())
    read = _read_once(cache, grids, tier)
    if tier and not any(tier.lower() in each["tiers"] for each in read.values()):
        names = {name for each in read.values() for name in each["tiers"]}
        raise UsageError(
            f"phonoscope.toml: no TextGrid beside a take has the phone_tier '{tier}'. "
            + nearest(tier, names)
        )
    named = {path: row | {"textgrid": cache.relative(grids[path])} for path, row in read.items()}
    return phones_of_takes(recordings, named)


def phones_of_takes(recordings: pl.DataFrame, files: Mapping[str, dict[str, Any]]) -> pl.DataFrame:
    """`files` gives each audio file's phones, and the name of their TextGrid."""
    takes = recordings.filter(pl.col("path").is_in(list(files)))
    places = takes.select("path", "start_s", "end_s", "trim").iter_rows(named=True)
    rows = (
        {"textgrid": files[take["path"]]["textgrid"], **_within(files[take["path"]], take)}
        for take in places
    )
    return takes.select(TAKE).hstack(pl.DataFrame(rows, {"textgrid": pl.String(), **_PHONES}))


def _read_once(cache: Cache, grids: dict[str, Path], tier: str | None) -> dict[str, dict[str, Any]]:
    files = [
        (
            [cache.states(cache.root / audio, grid), tier],
            (grid, cache.root / audio),
        )
        for audio, grid in grids.items()
    ]
    read = cache.row_of_each(files, lambda two: _read(*two, tier), _GRID, _S_FOR_A_GRID)
    return dict(zip(grids, read.to_dicts(), strict=True))


def _read(path: Path, audio_path: Path, tier: str | None) -> dict[str, Any]:
    found: dict[str, Any] = {"tiers": []}
    try:
        grid, audio = TextGrid.open(path), AudioFile.open(audio_path)
        found["tiers"] = [name.rpartition(" - ")[2].lower() for name in grid.tier_names.values()]
        phones = spoken_phones(grid.phones(tier))
        grid.require_within(audio.samples / audio.rate_hz)
    except UnusableLabelsError as error:
        return found | {"reason": str(error)}
    columns = ("starts_s", "ends_s", "labels")
    return found | {name: [phone[index] for phone in phones] for index, name in enumerate(columns)}


def _within(grid: dict[str, Any], take: dict[str, Any]) -> dict[str, Any]:
    if grid["reason"]:
        return {"reason": grid["reason"]}
    starts, ends = grid["starts_s"], grid["ends_s"]
    first, stop = (
        bisect_left(range(len(starts)), take[edge], key=lambda i: (starts[i] + ends[i]) / 2)
        for edge in ("start_s", "end_s")
    )
    if first == stop:
        return {"reason": "its phone tier has no phone where the word is; align it again"}
    own = slice(None) if take["trim"] else slice(first, stop)
    return {name: grid[name][own] for name in ("labels", "starts_s", "ends_s")}
