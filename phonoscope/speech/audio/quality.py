"""How good a recording is."""

import numpy as np

from phonoscope.arrays import Floats
from phonoscope.engine.keys import bytes_hash, key_of

_WINDOW_S = 0.01
_CLIPPED_RUN = 3
_MAX_SNR_DB = 120.0


def audio_hash(samples: Floats, rate_hz: int) -> str:
    """The same for the same sound, whatever file holds it."""
    return key_of(rate_hz, bytes_hash(samples.tobytes()))


def is_silent(samples: Floats) -> bool:
    """Constant, or nothing but 16-bit dither. Quiet speech in a deeper format is not silent."""
    spread = np.ptp(samples)
    return bool(spread == 0 or (spread <= 4 / 32768 and len(np.unique(samples)) <= 5))


def clipped_share(channels: Floats) -> float:
    """The share of samples in flat runs at the peak, which a later gain change does not hide."""
    at_peak = np.abs(channels) >= 0.9995 * np.abs(channels).max()
    runs = np.lib.stride_tricks.sliding_window_view(at_peak, _CLIPPED_RUN, axis=0)
    return float(np.any(np.all(runs, axis=-1), axis=-1).mean())


def snr_db(samples: Floats, rate_hz: int) -> float:
    """The loudest windows against the quietest: a lower bound when a take has no pause in it."""
    window = round(_WINDOW_S * rate_hz)
    powers = samples[: len(samples) // window * window].reshape(-1, window).var(axis=1, dtype=float)
    noise, speech = np.quantile(powers, [0.02, 0.95])
    if speech == 0:  # a click in digital silence
        return 0.0
    return float(10 * np.log10(speech / max(noise, speech * 10 ** (-_MAX_SNR_DB / 10))))
