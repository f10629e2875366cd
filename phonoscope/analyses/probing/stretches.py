"""Stretches other than phones that get a vector: words, a tier's intervals, utterances, frames."""

from pathlib import Path

import numpy as np
import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.errors import UsageError, first_offenders
from phonoscope.speech.audio.errors import UnusableLabelsError
from phonoscope.speech.audio.spectra import RATE_HZ
from phonoscope.speech.audio.textgrids import TextGrid
from phonoscope.speech.corpora.corpus import Corpus
from phonoscope.speech.corpora.phone_labels import S_FOR_LABELS, read_words_and_phones
from phonoscope.speech.encoders.spectral import SpectralEncoder
from phonoscope.speech.lexicon.labels import is_silence

from .settings import TIER, ProbingSettings
from .utterances import WINDOW_END_S, WINDOW_START_S, in_windows, usable_windows

MEL = SpectralEncoder("log-mel")
MEL_FRAMES = 20_000  # 25 for each dimension of a base model
_NEED_WORDS = {"word", "tone", "stress"}
_INTERVAL = {"start_s": pl.Float64(), "end_s": pl.Float64(), "label": pl.String()}
_READ = {"reason": pl.String, "intervals": pl.List(pl.Struct(_INTERVAL))}
_LABELLED = pl.Schema({"path": pl.String(), **_INTERVAL})
_SCHEMA = pl.Schema({"part": pl.String(), "window": pl.Int64(), **_LABELLED})


def stretches_of(
    cache: Cache,
    utterance_windows: pl.DataFrame,
    segments: pl.DataFrame,
    settings: ProbingSettings,
    seed: int,
) -> pl.DataFrame:
    """Only those that the settings call for."""
    windows, has_cca = usable_windows(utterance_windows), "cca" in settings.cross_checks
    tiers = [each for each in settings.targets if each.startswith(TIER)]
    if has_cca or _NEED_WORDS & set(settings.targets):
        tiers.append("word")
    parts = {tier: in_windows(_read(cache, windows, tier, settings), windows) for tier in tiers}
    if "speaker" in settings.targets:
        parts["utterance"] = segments.group_by("path", "window").agg(
            pl.min("start_s"), pl.max("end_s"), label=pl.first("speaker")
        )
    if has_cca:
        parts["frame"] = _sampled_frames(windows, seed)
    tables = [rows.with_columns(part=pl.lit(part)).select(*_SCHEMA) for part, rows in parts.items()]
    return (
        pl.concat([_SCHEMA.to_frame(), *tables])
        .sort("part", "path", "window", "start_s")
        .with_columns(vector=pl.int_range(pl.len()).over("part", "path", "window"))
    )


def _read(
    cache: Cache, windows: pl.DataFrame, part: str, settings: ProbingSettings
) -> pl.DataFrame:
    corpus, labelled = Corpus.open(cache.root, settings.corpus), []
    found = {cache.relative(each.path): each.path for each in corpus.utterances(True)}
    heard = windows["path", "sample_rate_hz"].unique().sort("path")
    tiers = settings.word_tier, settings.tier
    for path, rate_hz in heard.rows():
        grid, *timit = (corpus.companion(found[path], [s]) for s in (".textgrid", ".wrd", ".phn"))
        files = [grid] if grid else list(filter(None, timit))
        labelled.append(([cache.states(*files), rate_hz, part, tiers], (files, rate_hz)))
    read = heard.hstack(
        cache.row_of_each(labelled, lambda two: _intervals(*two, part, *tiers), _READ, S_FOR_LABELS)
    )
    lacking = [f"{path}: {why}" for path, why in read["path", "reason"].drop_nulls().rows()]
    rows = read.explode("intervals").drop_nulls("intervals").unnest("intervals").select(*_LABELLED)
    needing = sorted(set(settings.targets) & (_NEED_WORDS if part == "word" else {part}))
    if needing and rows.is_empty():
        raise UsageError(
            f"phonoscope.toml: the target '{needing[0]}' needs {part} labels, and no utterance "
            f"has any.{first_offenders(lacking)}"
        )
    if lacking:
        cache.log.note(
            f"These utterances have no {part} labels, and are left out of whatever needs "
            f"them:{first_offenders(lacking)}"
        )
    return rows


def _intervals(
    files: list[Path], rate_hz: int, part: str, word_tier: str | None, phone_tier: str | None
) -> dict[str, object]:
    try:
        if part == "word":
            words, _ = read_words_and_phones(files, rate_hz, word_tier, phone_tier)
            intervals = [word._replace(label=word.label.lower()) for word in words]
        elif [path.suffix.lower() for path in files] == [".textgrid"]:
            tiers, name = TextGrid.open(files[0]), part.removeprefix(TIER).strip()
            intervals = tiers.only(tiers.named([name]), name, "[probing] targets")
            intervals = [each for each in intervals if not is_silence(each.label)]
        else:
            raise UnusableLabelsError("it has no TextGrid of the same name")
    except UnusableLabelsError as error:
        return {"reason": str(error).replace("[pairs] word_tier", "[probing] word_tier")}
    return {"intervals": [dict(zip(_INTERVAL, each, strict=True)) for each in intervals]}


def _sampled_frames(windows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Centres of mel frames between a window's first and last label, as stretches of no length."""
    hop_s, centre_s = MEL.traits.hop_samples / RATE_HZ, MEL.traits.centre_samples / RATE_HZ
    origin = WINDOW_START_S + centre_s
    start = pl.max_horizontal(pl.col("starts_s").list.first(), origin)
    end = pl.min_horizontal(pl.col("ends_s").list.last(), WINDOW_END_S - 2 * centre_s)
    first, stop = (((each - origin) / hop_s).ceil().cast(pl.Int64) for each in (start, end))
    frames = windows.select("path", "window", origin=origin, frame=pl.int_ranges(first, stop))
    frames = frames.explode("frame").drop_nulls()
    chosen = np.random.default_rng(seed).permutation(len(frames))[:MEL_FRAMES]
    time = pl.col("origin") + hop_s * pl.col("frame")
    return frames[chosen].select(
        "path", "window", start_s=time, end_s=time, label=pl.col("frame").cast(pl.String)
    )
