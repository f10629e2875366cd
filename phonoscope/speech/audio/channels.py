"""Mixing a file's channels down to one."""

import numpy as np

from phonoscope.arrays import Doubles, Floats

_DEAD_CHANNEL = 0.1  # 20 dB under the loudest


def to_mono(channels: Floats) -> Floats:
    """The mean of the live channels, with any that is wired in reverse turned back."""
    if channels.shape[1] == 1 or len(channels) == 0:
        return np.ascontiguousarray(channels[:, 0])
    signs = _signs(channels)
    mono: Floats = (channels @ (signs / np.count_nonzero(signs))).astype(np.float32)
    return mono


def channel_repair(channels: Floats) -> str | None:
    """What `to_mono` does besides averaging, in words."""
    signs = _signs(channels) if channels.shape[1] > 1 else ()
    repairs = [
        f"channel {number} {'inverted' if sign else 'dropped'}"
        for number, sign in enumerate(signs, start=1)
        if sign < 1
    ]
    return ", ".join(repairs) or None


def _signs(channels: Floats) -> Doubles:
    """For each channel: 1 to keep it, -1 to invert it, 0 to drop it."""
    covariance = np.cov(channels, rowvar=False, bias=True)
    levels = np.sqrt(np.diag(covariance))
    loudest = levels.argmax()
    reverse = covariance[loudest] < -0.5 * levels * levels[loudest]
    signs: Doubles = np.where(reverse, -1.0, 1.0) * (levels >= _DEAD_CHANNEL * levels[loudest])
    return signs
