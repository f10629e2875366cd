"""Listening to each candidate once: is it usable, and what does it measure?"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from ..audio.decoding import AudioFile, UnusableAudioError, to_mono
from ..audio.measuring import audio_hash, clipped_share, is_silent, snr_db
from ..pipeline.job import Job
from ..storage.keys import code_version, key_of, signature
from .candidate import Candidate

MIN_TAKE_S = 0.06  # two frames in every supported model: the least that has a deviation
MAX_S = {"take": 15, "carrier": 10, "utterance": 30}  # within Whisper's window of 30 s
_END_SLACK_S = 0.005  # for times that were rounded when typed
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
        "fault": pl.String,
    }
)


def inspect(job: Job, candidates: Sequence[Candidate]) -> pl.DataFrame:
    """One row of MEASURED for each candidate, in order. Only touched files are decoded."""
    root = job.study.root
    keys = [
        key_of(code_version(), c.path, signature(root / c.path), c.role, c.start_s, c.end_s)
        for c in candidates
    ]
    cache = job.row_cache()
    new = {key: each for key, each in zip(keys, candidates, strict=True) if key not in cache}
    if new:
        rows = list(job.tracked(_measure_all(root, new), len(new)))
        cache.add(pl.DataFrame(rows, {"key": pl.String, **MEASURED}))
    if not keys:
        return MEASURED.to_frame()
    ordered = pl.DataFrame({"key": keys})
    return ordered.join(cache.rows(keys), "key", maintain_order="left").drop("key")


def _measure_all(root: Path, candidates: dict[str, Candidate]) -> Iterator[dict[str, Any]]:
    in_order = sorted(candidates.items(), key=lambda item: item[1].path)
    for path, group in groupby(in_order, key=lambda item: item[1].path):
        audio = None
        for key, candidate in group:
            try:
                audio = audio or AudioFile.open(root / path)
                yield {"key": key, **_measure(audio, candidate)}
            except UnusableAudioError as error:
                yield {"key": key, "fault": str(error)}


def _measure(audio: AudioFile, candidate: Candidate) -> dict[str, Any]:
    rate, role = audio.rate_hz, candidate.role
    start_s = candidate.start_s or 0
    length_s = (candidate.end_s or audio.declared_samples / rate) - start_s
    if length_s > MAX_S[role]:
        raise UnusableAudioError(
            f"too long: {length_s:,.0f} s, and a {role} may last {MAX_S[role]} s; {_ADVICE[role]}"
        )
    file_s = audio.samples / rate
    if max(start_s, candidate.end_s or 0) > file_s + _END_SLACK_S:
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
    mono = to_mono(channels)
    if len(mono) < end - start:
        raise UnusableAudioError("cut short: it ends before its header says; copy it again")
    if is_silent(mono):
        raise UnusableAudioError("silent: there is no sound in it; record it again")
    return {
        "start_sample": start,
        "end_sample": end,
        "sample_rate_hz": rate,
        "audio_hash": audio_hash(mono, rate),
        "clipped_share": clipped_share(channels),
        "snr_db": snr_db(mono, rate),
    }
