"""Telling a reading's pauses from the closures inside its words.

A silence of over 0.2 s is a pause, and one of under 0.15 s is not. In between, it is a pause if
the sounds on both sides would make one word far longer than the others. The number of prompts
settles the cases that are close.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from phonoscope.speech.audio.bands import HOP_S
from phonoscope.speech.audio.sounds import CLOSURE_S, LEAST_PAUSE_S, Kind, Sound, joined

# Lengths are in units of the page's median word.
_TWO_WORDS = 1.6
_MAYBE_TWO_WORDS, _MAYBE_ONE_WORD = 1.25, 1.8
_FRAGMENT = 0.35
_UNLIKE_A_PAUSE = 0.35  # as a share of the page's median pause


def sounds_of(pieces: Sequence[Sound], count: int) -> list[Sound]:
    """The words and the noises. There are `count` words if the silences allow it."""
    sounds = [each for each in joined(pieces, LEAST_PAUSE_S) if each.kind is not Kind.IGNORED]
    words = [each for each in sounds if each.kind is Kind.WORD]
    closures = _closures(words, count)
    whole = words[:1]
    for index, word in enumerate(words[1:]):
        if index in closures:
            whole[-1] = replace(whole[-1], end=word.end)
        else:
            whole.append(word)
    noises = [each for each in sounds if each.kind is Kind.NOISE]
    return whole + [n for n in noises if not any(w.start < n.start < w.end for w in whole)]


def _closures(words: Sequence[Sound], count: int) -> set[int]:
    """Which of the silences between these sounds lie inside a word."""
    if len(words) < 2:
        return set()
    lengths = np.array([each.end - each.start for each in words], float)
    gaps = np.array([after.start - before.end for before, after in pairwise(words)], float)
    usual = np.median(np.sort(lengths)[-max(count, 1) :])
    together = (lengths[:-1] + gaps + lengths[1:]) / usual
    together[np.minimum(lengths[:-1], lengths[1:]) < _FRAGMENT * usual] = 0
    short = np.flatnonzero(gaps * HOP_S < CLOSURE_S)
    likeliest_first = short[np.argsort(together[short], kind="stable")]

    closures, pauses = np.split(likeliest_first, [max(len(words) - count, 0)])
    may_close = (together < _MAYBE_ONE_WORD) | (gaps < _UNLIKE_A_PAUSE * np.median(gaps))
    if (
        len(words) - len(closures) == count
        and may_close[closures].all()
        and (together[pauses] > _MAYBE_TWO_WORDS).all()
    ):
        return set(closures.tolist())
    return set(short[together[short] < _TWO_WORDS].tolist())
