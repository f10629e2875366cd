"""Readings put together from single words, so that the truth is known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal

RATE = 16_000
COLOURS = {"white": 0, "pink": 0.5, "brown": 1}
Samples = NDArray[np.float64]


@dataclass(frozen=True)
class Page:
    samples: Samples
    words: list[str]
    placed: list[tuple[float, float]]  # where each word's file lies
    audible: list[tuple[float, float]]  # where it is stronger than the room, in 10 ms windows


def talker(folder: Path) -> list[tuple[str, Samples]]:
    return [(path.stem.split("_")[0], soundfile.read(path)[0]) for path in sorted(folder.iterdir())]


def without_margins(samples: Samples) -> Samples:
    """From the first to the last 10 ms within 30 dB of the peak, so that pauses are exact."""
    levels = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
    loud = np.flatnonzero(levels > levels.max() * 10**-1.5)
    return samples[loud[0] * 160 : (loud[-1] + 1) * 160]


def room_noise(count: int, random: np.random.Generator, colour: str | None = None) -> Samples:
    """White, pink or brown from 50 Hz, at unit power."""
    slope = COLOURS[colour] if colour else random.choice(list(COLOURS.values()))
    hertz = np.maximum(np.fft.rfftfreq(count, 1 / RATE), 50)
    spectrum = np.fft.rfft(random.normal(size=count)) / hertz**slope
    noise = np.fft.irfft(spectrum, count)
    return noise / noise.std()


def puff(seconds: float, random: np.random.Generator) -> Samples:
    """Shaped noise, as of a breath or a cough, at unit power."""
    band = signal.butter(2, (400, 3500), "bandpass", fs=RATE, output="sos")
    count = round(seconds * RATE)
    noise = signal.sosfilt(band, random.normal(size=count)) * np.hanning(count)
    return noise / noise.std()


def read_aloud(
    words: list[tuple[str, Samples]],
    random: np.random.Generator,
    snr_db: float | None = None,
    pauses_s: tuple[float, float] = (0.3, 2),
) -> Page:
    """Long pauses may have a breath or a click; the gain is 0 to -30 dB, the SNR 25 to 50 dB."""
    level = np.concatenate([samples for _, samples in words]).std()
    noise_level = level * 10 ** (-(snr_db or random.uniform(25, 50)) / 20)
    parts, placed, audible, time = [], [], [], 0.0
    for _, samples in words:
        pause = np.zeros(round(random.uniform(*pauses_s) * RATE))
        if len(pause) > RATE and random.random() < 0.4:
            is_breath = random.random() < 0.6
            extra = level * (0.1 * puff(0.35, random) if is_breath else puff(0.004, random))
            start = random.integers(round(0.3 * RATE), len(pause) - len(extra) - round(0.15 * RATE))
            pause[start : start + len(extra)] = extra
        time += len(pause) / RATE
        windows = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
        above = np.flatnonzero(windows > noise_level)
        placed.append((time, time + len(samples) / RATE))
        audible.append((time + above[0] / 100, time + (above[-1] + 1) / 100))
        parts += [pause, samples]
        time += len(samples) / RATE
    speech = np.concatenate([*parts, np.zeros(RATE // 2)])
    mixed = (speech + noise_level * room_noise(len(speech), random)) * 10 ** (
        random.uniform(-30, 0) / 20
    )
    return Page(np.round(mixed * 32768) / 32768, [word for word, _ in words], placed, audible)
