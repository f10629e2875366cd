"""Finding the sounds in a reading, against its own noise floor.

Every limit here is relative to that floor, to the speaker's level, or to how long speech sounds
last, so that none depends on the gain or the room.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from ..arrays import Doubles, Flags, Floats

RATE_HZ = 16_000
HOP = 80
HOP_S = HOP / RATE_HZ
_WINDOW = 256
_BAND_EDGES_HZ = (100, 300, 550, 850, 1200, 1600, 2050, 2600, 3300, 4200, 5500, 7500)
_FLOOR_SPAN_S = 20  # the room may change over a page, though not within this
_SURE, _FAINT = 4.0, 2.0  # mean power over the floor that starts a sound, and that extends one
_RANGE_DB = 45  # what lies further under a word's peak is reverberation
_DIP_S = 0.03  # a shorter gap does not end a sound
_CLOSURE_S = 0.2  # the longest silence inside a word
_ONSET_GAP_S = 0.1  # the longest between an initial /f/ or /s/ and the rest
_RELEASE_S = 0.3  # the longest burst and frication after a closure
_VOWEL_S = 0.035  # the least voicing in a word
_CLICK_S = 0.05
_PERIODIC, _CREAKY = 0.6, 0.45  # autocorrelation of a clear vowel, and of a short or rough one
_BREATH_DB = 10  # how far under the words a breath lies; a cough does not
_BACKGROUND_DB = 15  # a step this large under the quietest word marks voices in the background


class Kind(StrEnum):
    WORD = "word"
    NOISE = "noise"  # loud and long but not voiced, like a cough
    IGNORED = "ignored"


@dataclass
class Sound:
    start: int  # in frames
    end: int
    level_db: float
    kind: Kind = Kind.IGNORED


@dataclass(frozen=True)
class Analysis:
    sounds: list[Sound]  # the words and noises
    bands: Floats  # (frame, band) power
    floor: Floats


def analyse(samples: Floats) -> Analysis:
    bands = _band_powers(samples)
    floor = _noise_floor(bands)
    power = _smoothed(np.maximum(bands - floor, 0).sum(axis=1))
    pieces = [
        Sound(start, end, _decibels(power[start:end].max()))
        for start, end in _runs(_audible(bands, floor, power))
    ]
    _mark_voiced(pieces, [_periodicity(samples, power, piece) for piece in pieces])
    _ignore_background([piece for piece in pieces if piece.kind is Kind.WORD])
    sounds = _joined(pieces)
    if words := [sound.level_db for sound in sounds if sound.kind is Kind.WORD]:
        loud = np.median(words) - _BREATH_DB
        for sound in (sound for sound in sounds if sound.kind is Kind.IGNORED):
            if (power[sound.start : sound.end] > 10 ** (loud / 10)).sum() * HOP_S > _CLICK_S:
                sound.kind = Kind.NOISE
    return Analysis([sound for sound in sounds if sound.kind is not Kind.IGNORED], bands, floor)


def _band_powers(samples: Floats) -> Floats:
    """Frame i is centred on sample i * HOP."""
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2, "reflect"), _WINDOW)[::HOP]
    taper = np.hanning(_WINDOW).astype(np.float32)
    edges = np.searchsorted(fft.rfftfreq(_WINDOW, 1 / RATE_HZ), _BAND_EDGES_HZ)
    blocks = (frames[start : start + 10_000] for start in range(0, len(frames), 10_000))
    spectra = (np.abs(fft.rfft((b - b.mean(1, keepdims=True)) * taper)) ** 2 for b in blocks)
    return np.concatenate([np.add.reduceat(each, edges, axis=1)[:, :-1] for each in spectra])


def _noise_floor(bands: Floats) -> Floats:
    """The mean of each band over the quietest stretches nearby."""
    total = bands.sum(axis=1)
    loudness = ndimage.maximum_filter1d(_smoothed(total), round(0.1 / HOP_S))
    floor = np.empty_like(bands)
    count = max(1, round(len(bands) * HOP_S / _FLOOR_SPAN_S))
    for part in np.array_split(np.arange(len(bands)), count):
        # Digital silence that an editor has added is not the room, unless the pauses hold no more.
        sounding = part[ndimage.minimum_filter1d(total[part], round(0.1 / HOP_S)) > 0]
        pool = sounding if len(sounding) > 0.75 * len(part) else part
        quiet = pool[loudness[pool] <= np.quantile(loudness[pool], 0.15)]
        floor[part] = bands[quiet].mean(axis=0)
    # Bands that a codec has emptied, or a noise gate, would make any trace a sound.
    lowest = max(float(np.quantile(total, 0.99)) * 1e-7, float(np.finfo(np.float32).tiny) * 1e6)
    least: Floats = np.maximum(floor.sum(axis=1, keepdims=True) * 1e-3, lowest)
    return np.maximum(floor, least)


def _audible(bands: Floats, floor: Floats, power: Floats) -> Flags:
    # By band, since a weak /f/ stands out only where rooms are quiet: high up.
    ratio = _smoothed((bands / floor).mean(axis=1))
    nearby_peak = ndimage.maximum_filter1d(power, round(1.0 / HOP_S))
    faint = (ratio > _FAINT) & (power > nearby_peak * 10 ** (-_RANGE_DB / 10))
    audible = ndimage.binary_propagation(faint & (ratio > _SURE), mask=faint)
    closed: Flags = audible | ndimage.binary_closing(audible, np.ones(round(_DIP_S / HOP_S)))
    return closed


def _mark_voiced(pieces: list[Sound], periodicities: list[Doubles]) -> None:
    """Weak evidence of voicing counts only in a piece that is as loud as the clear words."""
    lasting = [
        [(each > least).sum() * 2 * HOP_S for least in (_PERIODIC, _CREAKY)]
        for each in periodicities
    ]
    clear = [p.level_db for p, (s, _) in zip(pieces, lasting, strict=True) if s > 1.5 * _VOWEL_S]
    loud = np.median(clear) - _BREATH_DB if clear else np.inf
    for piece, (clear_s, rough_s) in zip(pieces, lasting, strict=True):
        if clear_s > _VOWEL_S or (rough_s > _VOWEL_S and piece.level_db > loud):
            piece.kind = Kind.WORD


def _periodicity(samples: Floats, power: Floats, piece: Sound) -> Doubles:
    """The autocorrelation at a voice's pitch, for every second frame of the piece's loud part."""
    size, frames = 640, np.arange(piece.start, piece.end, 2)
    frames = frames[power[frames] > 10 ** ((piece.level_db - 15) / 10)][:500]
    places = np.clip(frames[:, None] * HOP + np.arange(size) - size // 2, 0, len(samples) - 1)
    taper, hertz = np.hanning(size), fft.rfftfreq(2 * size, 1 / RATE_HZ)
    windows = samples[places] - samples[places].mean(axis=1, keepdims=True)
    # A flattened spectrum, or one resonance of a breath would pass for a pitch.
    spectrum = np.abs(fft.rfft(windows * taper, 2 * size)) ** 2
    envelope = ndimage.uniform_filter1d(spectrum, 41, axis=1) + np.finfo(float).tiny
    spectrum = spectrum / np.abs(envelope) ** 0.7 * ((hertz > 70) & (hertz < 2000))
    lags = slice(RATE_HZ // 500, RATE_HZ // 60)
    own = fft.irfft(np.abs(fft.rfft(taper, 2 * size)) ** 2)
    correlation = fft.irfft(spectrum)
    strength = (
        correlation[:, lags] / (correlation[:, :1] + np.finfo(float).tiny) / (own[lags] / own[0])
    )
    return np.asarray(strength.max(axis=1))


def _ignore_background(voiced: list[Sound]) -> None:
    loudest_first = sorted(voiced, key=lambda sound: -sound.level_db)
    steps = -np.diff([sound.level_db for sound in loudest_first])
    for index in np.flatnonzero(steps > _BACKGROUND_DB):
        if index + 1 >= len(voiced) / 2:  # not one shout above the words
            for sound in loudest_first[index + 1 :]:
                sound.kind = Kind.IGNORED
            return


def _joined(pieces: list[Sound]) -> list[Sound]:
    """Attach to each word its later syllables, its weak onset and its final burst."""
    sounds: list[Sound] = []
    voiced_end = -np.inf
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        last = sounds[-1] if sounds else None
        gap_s = (piece.start - last.end) * HOP_S if last else np.inf
        if piece.kind is Kind.WORD:
            if last and last.kind is Kind.WORD and gap_s < _CLOSURE_S:
                last.end, last.level_db = piece.end, max(last.level_db, piece.level_db)
            elif last and last.kind is not Kind.WORD and _is_onset(last, gap_s):
                piece.start, sounds[-1] = last.start, piece
            else:
                sounds.append(piece)
            voiced_end = piece.end
            continue
        ahead_s = (following.start - piece.end) * HOP_S if following else np.inf
        leads_a_word = following and following.kind is Kind.WORD and ahead_s < _CLOSURE_S
        is_release = (
            gap_s < _CLOSURE_S
            and (piece.end - piece.start) * HOP_S < _RELEASE_S
            and (piece.start - voiced_end) * HOP_S < _CLOSURE_S + _CLICK_S
            # Unless it would bridge a pause that is too long for one word.
            and not (leads_a_word and gap_s + ahead_s > _CLOSURE_S / 2 and ahead_s < gap_s)
        )
        if last and last.kind is Kind.WORD and is_release:
            last.end = piece.end
        else:
            sounds.append(piece)
    return sounds


def _is_onset(piece: Sound, gap_s: float) -> bool:
    return gap_s < _ONSET_GAP_S and _CLICK_S < (piece.end - piece.start) * HOP_S < _RELEASE_S


def _runs(flags: Flags) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]


def _smoothed(values: Floats) -> Floats:
    return np.convolve(values, np.full(3, 1 / 3, np.float32), "same")


def _decibels(power: float) -> float:
    return float(10 * np.log10(max(float(power), 1e-300)))


def profile(analysis: Analysis, sound: Sound) -> Doubles:
    """What a word sounds like, coarsely: the spectrum of its start, its vowel and its end."""
    bands = analysis.bands[sound.start : sound.end].astype(float)
    bands /= bands.sum(axis=1).max()
    loud = np.flatnonzero(bands[:, :7].sum(axis=1) > 0.1 * bands[:, :7].sum(axis=1).max())
    first, last = loud[0], loud[-1] + 1
    edge = round(0.04 / HOP_S)
    parts = [
        bands[:edge],
        bands[: first + 1],
        *np.array_split(bands[first:last], min(3, last - first)),
    ]
    parts = [*parts, *[parts[-1]] * (5 - len(parts)), bands[last - 1 :], bands[-2 * edge :]]
    spectra = np.log10(np.array([part.mean(axis=0) for part in parts]) + 1e-5)
    lengths = np.log([first + 2, last - first, len(bands) - last + 2])
    return np.concatenate([fft.dct(spectra)[:, :5].ravel(), lengths])
