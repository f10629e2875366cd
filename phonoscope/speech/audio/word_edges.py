"""Finding the word in a file that should hold one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonoscope.arrays import Floats

from .bands import HOP_S, RATE_HZ, band_powers, bounded, frames
from .sounds import CLICK_S, LEAST_PAUSE_S, Kind, Sound, find_pieces, is_voiced, joined

_STEADY_S = 0.1
_BLOCK_S = 0.025
_ALIKE_DB = 2.0  # how far two stretches of one noise differ, as the mean over bands
_ROOM_S = 0.25  # a steady sound this long and this far under the word is no fricative
_ROOM_DB = 25
_UNSTEADY_S = 0.6  # more than the weak sounds at both ends of a word
_NOISE_DB = 15  # the least by which a word stands above its noise
_DIGITAL_DB = 75  # what lies further under the word is an editor's silence
_BETWEEN_TAKES_S = 0.3
_SHORTEST_TAKE_S = 0.12
_WEAK_DB = 20
_SMEAR_S = 0.007  # how far the analysis window carries a sound beyond its edges
_LONGEST_WEAK_ONSET_S = 0.25
_FRICATIVE_BANDS, _FRICATIVE_DB = 3, 7


@dataclass(frozen=True)
class Edges:
    """`takes` is 0 where no voiced word stands out from the noise; the times then mean nothing."""

    takes: int
    start_s: float = 0
    end_s: float = 0


def find_word(samples: Floats, words: int = 1, ends_in_vowel: bool = False) -> Edges | None:
    """None if the file has no steady noise anywhere. `words` are those that its entry spells."""
    bands = band_powers(samples)
    noise = _noise(bands)
    if noise is None or _is_nasal(samples, bands, noise):
        return None
    floor = np.broadcast_to(bounded(noise, bands), bands.shape)
    pieces = find_pieces(samples, bands, floor, is_one_word=True)
    if ends_in_vowel:
        pieces = _without_last_clicks(pieces)
    groups = _grouped(pieces, _BETWEEN_TAKES_S)
    if not groups:
        return Edges(0)
    # Three like sounds are takes even in quick succession; two may be the halves of a word.
    quick = [each.end - each.start for each in _grouped(pieces, LEAST_PAUSE_S)]
    takes = len(quick) if len(quick) > 2 and max(quick) < 1.5 * min(quick) else len(groups)
    return Edges(
        takes if takes > words else 1,
        _after_breath(bands, groups[0]) * HOP_S + _SMEAR_S,
        min(groups[-1].end * HOP_S - _SMEAR_S, len(samples) / RATE_HZ),
    )


def _noise(bands: Floats) -> Floats | None:
    """The spectrum of the room, which a fade or digital silence around it must not lower."""
    size, count = frames(_BLOCK_S), round(_STEADY_S / _BLOCK_S)
    if len(bands) < size * count:
        return None
    peak = bands.sum(axis=1).max()
    blocks = bands[: len(bands) // size * size].reshape(-1, size, bands.shape[1]).mean(axis=1)
    blocks = bounded(blocks, bands)
    windows = sliding_window_view(blocks, count, axis=0)
    means = windows.mean(axis=2)
    is_steady = np.abs(_db(windows / means[..., None]).mean(axis=1)).max(axis=1) < _ALIKE_DB
    under_db = _db(peak / means.sum(axis=1))
    emptiest = sliding_window_view(bands.sum(axis=1), size * count)[::size].min(axis=1)
    is_digital = emptiest[: len(means)] < peak * 10 ** (-_DIGITAL_DB / 10)
    steady = np.flatnonzero(is_steady & ~is_digital & (under_db > _NOISE_DB))
    quietest_first = steady[np.argsort(-under_db[steady])]

    def like(window: int) -> Floats:
        alike: Floats = blocks[np.abs(_db(blocks / means[window]).mean(axis=1)) < _ALIKE_DB]
        return alike

    for window in quietest_first[under_db[quietest_first] > _ROOM_DB]:
        if len(room := like(window)) * _BLOCK_S >= _ROOM_S:
            return np.asarray(np.median(room, axis=0))
    if is_digital.sum() * _BLOCK_S >= 2 * _STEADY_S:
        return np.zeros(bands.shape[1], np.float32)
    for window in quietest_first[:1]:
        # An /s/ or /f/ is steady too, but in its own bands other parts of the word are quieter.
        excess = np.sort(_db(means[window] / blocks[1:-1]), axis=1)[:, -_FRICATIVE_BANDS:]
        if excess.mean(axis=1).max() < _FRICATIVE_DB:
            return np.asarray(np.median(like(window), axis=0))
    # Noise that is never steady shows by its length alone.
    loud = np.flatnonzero(_db(peak / blocks.sum(axis=1)) < _ROOM_DB)
    margins = np.concatenate([blocks[: loud[0]], blocks[loud[-1] + 1 :]])
    mean: Floats | None = margins.mean(axis=0) if len(margins) * _BLOCK_S > _UNSTEADY_S else None
    return mean


def _is_nasal(samples: Floats, bands: Floats, noise: Floats) -> bool:
    """A nasal can be as weak and steady as a room. Unlike a hum, it is short and it stops."""
    power, level = bands.sum(axis=1), noise.sum()
    alike = (power > level / 2) & (power < level * 2)
    stops = power.min() < level * 10 ** (-_NOISE_DB / 10)
    return bool(stops and 0 < alike.sum() * HOP_S < _UNSTEADY_S and is_voiced(samples, alike))


def _grouped(pieces: Sequence[Sound], pause_s: float) -> list[Sound]:
    """The words, with those that no pause of this length parts as one."""
    words = [sound for sound in joined(pieces, LEAST_PAUSE_S) if sound.kind is Kind.WORD]
    groups = words[:1]
    for before, word in pairwise(words):
        if (word.start - before.end) * HOP_S < pause_s:
            groups[-1] = replace(groups[-1], end=word.end)
        else:
            groups.append(word)
    # A smack or a grunt well away from the word is no take.
    return [
        each for each in groups if (each.end - each.start) * HOP_S >= _SHORTEST_TAKE_S
    ] or groups


def _without_last_clicks(pieces: Sequence[Sound]) -> list[Sound]:
    """After a final vowel a click or a faint breath cannot be the burst of a stop."""
    voiced = [piece for piece in pieces if piece.kind is Kind.WORD]
    loudest = max((piece.level_db for piece in voiced), default=0)
    return [
        piece
        for piece in pieces
        if not voiced
        or piece.start <= voiced[-1].start
        or ((piece.end - piece.start) * HOP_S > CLICK_S and piece.level_db > loudest - _WEAK_DB)
    ]


def _after_breath(bands: Floats, word: Sound) -> int:
    """The word's first frame, less an intake of breath that runs into it."""
    level_db = _db(bounded(bands[word.start : word.end], bands).sum(axis=1))
    loud = int(np.argmax(level_db > level_db.max() - _WEAK_DB))
    longest = frames(_LONGEST_WEAK_ONSET_S)
    if loud <= longest:
        return word.start
    return word.start + loud - int(level_db[loud : loud - longest // 2 : -1].argmin())


def _db(ratio: Floats) -> Floats:
    return np.asarray(10 * np.log10(ratio))
