"""How the words sound whose labels the user gave, in a file's name, a table or a TextGrid."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from phonoscope.analyses.pairs.recordings.silence import word_in
from phonoscope.engine.cache import Cache
from phonoscope.speech.audio.audio_file import AudioFile
from phonoscope.speech.audio.bands import RATE_HZ, band_powers
from phonoscope.speech.audio.candidate import Candidate
from phonoscope.speech.audio.channels import to_mono
from phonoscope.speech.audio.measurements import measured_once, usable_stretch
from phonoscope.speech.audio.spans import resampled

from .contents import profile
from .evidence import Heard


def labelled_takes(cache: Cache, takes: Sequence[Candidate]) -> list[Heard]:
    rows = measured_once(cache, takes, _profile, pl.Schema({"profile": pl.List(pl.Float64)}))
    return [
        Heard(f"{take.path} {number}", str(take.speaker), [str(take.word)], [found])
        for number, (take, found) in enumerate(zip(takes, rows["profile"].to_list(), strict=True))
        if found
    ]


def _profile(audio: AudioFile, take: Candidate) -> dict[str, Any]:
    samples = resampled(to_mono(usable_stretch(audio, take)[1]), audio.rate_hz, RATE_HZ)
    if not take.is_cut and (edges := word_in(samples, str(take.word))) and edges.takes == 1:
        samples = samples[round(edges.start_s * RATE_HZ) : round(edges.end_s * RATE_HZ)]
    return {"profile": profile(band_powers(samples)).tolist()}
