"""Listening to each candidate once: is it usable, and what does it measure?"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import polars as pl

from phonoscope.arrays import Floats
from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import signature
from phonoscope.engine.workers import mapped

from .audio_file import AudioFile
from .candidate import Candidate
from .channels import channel_repair, to_mono
from .errors import UnusableAudioError
from .quality import audio_hash, clipped_share, is_silent, snr_db

MIN_TAKE_S = 0.06  # two frames in every supported model: the least that has a deviation
MAX_S = {"take": 15, "carrier": 10, "utterance": 30}  # within Whisper's window of 30 s
END_SLACK_S = 0.005  # for times that were rounded when typed
_S_FOR_A_CANDIDATE = 1e-3
_ADVICE = {
    "take": "put a recording of several words in readings/, or cut them out in recordings.csv",
    "carrier": "trim it to the phrase",
    "utterance": "cut it up",
}
MEASURED = pl.Schema(
    {
        "start_sample": pl.Int64,
        "end_sample": pl.Int64,
        "sample_rate_hz": pl.Int64,
        "audio_hash": pl.String,
        "clipped_share": pl.Float64,
        "snr_db": pl.Float64,
        "channel_repair": pl.String,
    }
)
QUALITY = ("clipped_share", "snr_db", "channel_repair")

Measure = Callable[[AudioFile, Candidate], dict[str, Any]]


def inspect(cache: Cache, candidates: Sequence[Candidate]) -> pl.DataFrame:
    return measured_once(cache, candidates, _measure, MEASURED)


def measured_once(
    cache: Cache, candidates: Sequence[Candidate], measure: Measure, schema: pl.Schema
) -> pl.DataFrame:
    """One row for each candidate, in order, with any `fault`. Only touched files are decoded."""
    root, columns = cache.root, pl.Schema({**schema, "fault": pl.String()})
    keys = [
        cache.key(
            [measure.__name__, signature(root / c.path)],
            [c.path, c.role, c.word, c.start_s, c.end_s],
        )
        for c in candidates
    ]
    if not keys:
        return columns.to_frame()
    stored = cache.rows
    new = {key: each for key, each in zip(keys, candidates, strict=True) if key not in stored}
    if new:
        in_order = sorted(new.items(), key=lambda item: item[1].path)
        files = [dict(own) for _, own in groupby(in_order, key=lambda item: item[1].path)]
        each_s = _S_FOR_A_CANDIDATE * len(new) / len(files)
        found = chain.from_iterable(mapped(partial(_measure_file, root, measure), files, each_s))
        rows = list(cache.log.tracked(found, len(new)))
        stored.add(pl.DataFrame(rows, {"key": pl.String, **columns}))
    ordered = pl.DataFrame({"key": keys})
    return ordered.join(stored.rows(keys), "key", maintain_order="left").drop("key")


def _measure_file(
    root: Path, measure: Measure, candidates: dict[str, Candidate]
) -> list[dict[str, Any]]:
    audio, rows = None, []
    for key, candidate in candidates.items():
        try:
            audio = audio or AudioFile.open(root / candidate.path)
            rows.append({"key": key, **measure(audio, candidate)})
        except UnusableAudioError as error:
            rows.append({"key": key, "fault": str(error)})
    return rows


def usable_stretch(audio: AudioFile, candidate: Candidate) -> tuple[int, Floats]:
    """Its first sample in the file, and its samples by channels."""
    rate, role = audio.rate_hz, candidate.role
    start_s = candidate.start_s or 0
    length_s = (candidate.end_s or audio.declared_samples / rate) - start_s
    if length_s > MAX_S[role]:
        raise UnusableAudioError(
            f"too long: {length_s:,.0f} s, and a {role} may last {MAX_S[role]} s; {_ADVICE[role]}"
        )
    file_s = audio.samples / rate
    if max(start_s, candidate.end_s or 0) > file_s + END_SLACK_S:
        raise UnusableAudioError(f"the cut runs past the file's end at {file_s:.3f} s; correct it")
    start = round(start_s * rate)
    end = min(round((candidate.end_s or file_s) * rate), audio.samples)
    if end <= start:
        raise UnusableAudioError("empty: it holds no samples; record it again")
    if end - start < MIN_TAKE_S * rate:
        raise UnusableAudioError(
            f"too short: {1000 * (end - start) / rate:.3g} ms, and {1000 * MIN_TAKE_S:.0f} ms "
            "is the least; record it again"
        )
    channels = audio.channels(start, end)
    if is_silent(to_mono(channels)):
        raise UnusableAudioError("silent: there is no sound in it; record it again")
    return start, channels


def _measure(audio: AudioFile, candidate: Candidate) -> dict[str, Any]:
    start, channels = usable_stretch(audio, candidate)
    mono = to_mono(channels)
    return {
        "start_sample": start,
        "end_sample": start + len(mono),
        "sample_rate_hz": audio.rate_hz,
        "audio_hash": audio_hash(mono, audio.rate_hz),
        "clipped_share": clipped_share(channels),
        "snr_db": snr_db(mono, audio.rate_hz),
        "channel_repair": channel_repair(channels),
    }
