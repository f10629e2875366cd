"""A recording's power in frequency bands, and the noise floor of each band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from phonoscope.arrays import Floats

RATE_HZ = 16_000
HOP = 80
HOP_S = HOP / RATE_HZ
_WINDOW = 256
_BAND_EDGES_HZ = (100, 300, 550, 850, 1200, 1600, 2050, 2600, 3300, 4200, 5500, 7500)
_FLOOR_SPAN_S = 20  # the room may change over a page, though not within this


def frames(seconds: float) -> int:
    return round(seconds / HOP_S)


def band_powers(samples: Floats) -> Floats:
    """(frame, band). Frame i is centred on sample i * HOP."""
    windows = sliding_window_view(np.pad(samples, _WINDOW // 2, "reflect"), _WINDOW)[::HOP]
    taper = np.hanning(_WINDOW).astype(np.float32)
    edges = np.searchsorted(fft.rfftfreq(_WINDOW, 1 / RATE_HZ), _BAND_EDGES_HZ)
    blocks = (windows[start : start + 10_000] for start in range(0, len(windows), 10_000))
    spectra = (np.abs(fft.rfft((b - b.mean(1, keepdims=True)) * taper)) ** 2 for b in blocks)
    return np.concatenate([np.add.reduceat(each, edges, axis=1)[:, :-1] for each in spectra])


def floor_of_pauses(bands: Floats) -> Floats:
    """For a reading: the mean of each band over the quietest stretches nearby."""
    total = bands.sum(axis=1)
    loudness = ndimage.maximum_filter1d(smoothed(total), frames(0.1))
    floor = np.empty_like(bands)
    count = max(1, round(len(bands) * HOP_S / _FLOOR_SPAN_S))
    for part in np.array_split(np.arange(len(bands)), count):
        # Digital silence that an editor has added is not the room, unless the pauses hold no more.
        sounding = part[ndimage.minimum_filter1d(total[part], frames(0.1)) > 0]
        pool = sounding if len(sounding) > 0.75 * len(part) else part
        # The pauses of a brisk reading make up less than its quietest 15%.
        lowest, low = np.quantile(loudness[pool], [0.03, 0.15])
        floor[part] = bands[pool[loudness[pool] <= min(low, 2 * lowest)]].mean(axis=0)
    return bounded(floor, bands)


def bounded(floor: Floats, bands: Floats) -> Floats:
    """In bands that a codec has emptied, or behind a noise gate, any trace would be a sound."""
    loud = float(np.quantile(bands.sum(axis=1), 0.99))
    lowest = max(loud * 1e-7, float(np.finfo(np.float32).tiny) * 1e6)
    least: Floats = np.maximum(floor.sum(axis=-1, keepdims=True) * 1e-3, lowest)
    return np.maximum(floor, least)


def smoothed(values: Floats) -> Floats:
    return np.convolve(values, np.full(3, 1 / 3, np.float32), "same")
