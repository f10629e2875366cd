"""Log-mel spectra and MFCCs of 16 kHz audio, in windows of 25 ms."""

from functools import cache

import numpy as np

from phonoscope.arrays import Floats

RATE_HZ = 16_000
WINDOW = 400
_FFT_SIZE = 512
_RANGE = 1e-8  # 80 dB under the peak


def log_mel(samples: Floats, hop: int, bins: int = 80) -> Floats:
    """(frame, bin). Frame i covers samples i * hop to i * hop + 400, as in wav2vec 2.0."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::hop].astype(np.float64)
    centred = windows - windows.mean(axis=1, keepdims=True)
    mel = np.abs(np.fft.rfft(centred * np.hanning(WINDOW), _FFT_SIZE)) ** 2 @ _filters(bins)
    floor = max(_RANGE * mel.max(), np.finfo(float).tiny)
    return np.asarray(np.log(np.maximum(mel, floor)), dtype=np.float32)


def mfcc(samples: Floats, hop: int, coefficients: int = 13) -> Floats:
    from scipy.fft import dct

    return np.asarray(dct(log_mel(samples, hop, 40), norm="ortho")[:, :coefficients])


@cache
def _filters(bins: int) -> Floats:
    from transformers.audio_utils import mel_filter_bank

    filters = mel_filter_bank(_FFT_SIZE // 2 + 1, bins, 0, RATE_HZ / 2, RATE_HZ, mel_scale="slaney")
    return np.asarray(filters, dtype=np.float32)
