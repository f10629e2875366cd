"""Spectrograms for the page. They travel with the report, so they are pictures and not sound."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

from phonoscope.arrays import Floats
from phonoscope.engine.cache import Cache

_BANDS = 40
_TOP_HZ = 8_000  # half the rate of a playable take
_COLUMN_MS = 10
_LEVELS = 10  # so that a cell is one digit
_RANGE_DB = 50
# A broad band, as in Praat: it shows formants, and blurs the harmonics of most voices.
_WINDOW = 96
_WINDOWS_IN_COLUMN = 5
_BINS_IN_BAND = 4
_S_FOR_A_TAKE = 5e-4
SHAPE = {"bands": _BANDS, "top_hz": _TOP_HZ, "column_ms": _COLUMN_MS, "levels": _LEVELS}
# The windowed Fourier transform, real and imaginary by turns. It is quicker as a product.
_BASIS = np.fft.rfft(np.diag(np.hanning(_WINDOW)), 2 * _BANDS * _BINS_IN_BAND)[:, :-1]
_BASIS = _BASIS.astype(np.complex64).view(np.float32)


def spectrogram(samples: Floats) -> str:
    """Each cell's level as a digit: column by column, from the lowest band up."""
    column = 2 * _TOP_HZ * _COLUMN_MS // 1000
    hop = column // _WINDOWS_IN_COLUMN
    emphasised = np.pad(samples[1:] - 0.97 * samples[:-1], (1, 0))
    margin = (_WINDOW - hop) // 2  # centres each window on its hop
    padded = np.pad(emphasised, (margin, margin + -len(samples) % column))
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::hop]
    parts = np.square(windows @ _BASIS)
    power = parts.reshape(-1, _WINDOWS_IN_COLUMN, _BANDS, 2 * _BINS_IN_BAND).sum(1).sum(2, float)
    decibels = 10 * np.log10(power + np.finfo(float).tiny)
    levels = np.floor(_LEVELS * (1 + (decibels - decibels.max()) / _RANGE_DB))
    digits = np.clip(levels, 0, _LEVELS - 1).astype(np.uint8) + ord("0")
    return bytes(digits.tobytes()).decode()


def spectrograms(cache: Cache, names: pl.Series) -> pl.DataFrame:
    """Those of the playable takes with these names, each of which is computed once."""
    files = [(["spectrogram", name], cache.folder / name) for name in names]
    return cache.row_of_each(files, _of_file, {"spectrogram": pl.String}, _S_FOR_A_TAKE)


def _of_file(path: Path) -> dict[str, str]:
    samples, _ = soundfile.read(io.BytesIO(path.read_bytes()), dtype="float32")
    return {"spectrogram": spectrogram(samples)}
