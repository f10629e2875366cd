"""What is in a reading, as plain data that can be stored."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import numpy as np
import soxr

from ..arrays import Floats
from ..audio.decoding import AudioFile, UnusableAudioError, to_mono
from .sounds import HOP_S, RATE_HZ, Kind, analyse, profile

_BLOCK_S = 60
_SHORTEST_S = 0.3
_ENVELOPE_POINTS = 6_000


class Contents(TypedDict):
    duration_s: float
    words: list[tuple[float, float]]  # start and end in seconds
    noises: list[tuple[float, float]]
    profiles: list[list[float]]
    envelope_db: list[float]  # over the noise floor, evenly spread over the duration


def listen(path: Path) -> Contents:
    audio = AudioFile.open(path)
    duration_s = audio.samples / audio.rate_hz
    if duration_s < _SHORTEST_S:
        raise UnusableAudioError(f"too short for a reading: {duration_s:.2f} s; record it again")
    analysis = analyse(np.concatenate(list(_resampled_blocks(audio))))

    def times(kind: Kind) -> list[tuple[float, float]]:
        return [
            (round(sound.start * HOP_S, 3), min(round(sound.end * HOP_S, 3), duration_s))
            for sound in analysis.sounds
            if sound.kind is kind
        ]

    level = analysis.bands.sum(axis=1) / analysis.floor.sum(axis=1)
    peaks = np.maximum.reduceat(level, np.arange(0, len(level), len(level) // _ENVELOPE_POINTS + 1))
    return Contents(
        duration_s=duration_s,
        words=times(Kind.WORD),
        noises=times(Kind.NOISE),
        profiles=[
            profile(analysis, s).round(3).tolist() for s in analysis.sounds if s.kind is Kind.WORD
        ],
        envelope_db=(10 * np.log10(np.maximum(peaks.astype(float), 1))).round().tolist(),
    )


def _resampled_blocks(audio: AudioFile) -> Iterator[Floats]:
    stream = soxr.ResampleStream(audio.rate_hz, RATE_HZ, 1)
    size = _BLOCK_S * audio.rate_hz
    for start in range(0, audio.samples, size):
        block = to_mono(audio.channels(start, start + size))
        yield stream.resample_chunk(block, last=start + size >= audio.samples)
