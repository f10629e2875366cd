"""Labelling a reading's words, or saying why that would be a guess."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .listening import Contents
from .matching import Heard, Step, match
from .prompts import Prompt

_TOO_LONG = 2.2  # times the page's usual duration for that many letters
_DOUBTS_NAMED = 3
_NEIGHBOURS = 2  # how far off the place of a slip can be


@dataclass(frozen=True)
class Cut:
    start_s: float
    end_s: float
    word: str | None
    filler: bool = False
    take: int | None = None
    doubtful: bool = False


@dataclass(frozen=True)
class Verdict:
    cuts: list[Cut]
    reason: str | None = None  # why the whole page is left out


def heard(contents: Contents, prompts: Sequence[Prompt]) -> Heard:
    return Heard(np.array(contents["profiles"]), [prompt.word for prompt in prompts])


def judge(contents: Contents, prompts: Sequence[Prompt], others: Sequence[Heard]) -> Verdict:
    times = contents["words"]
    if not times:
        return Verdict([], "no spoken word was found in it; record it again")
    steps = match(heard(contents, prompts), others)
    doubts = {
        **_overlong(steps, times, prompts),
        **_slips(steps, times, prompts),
    }
    for start_s, _ in contents["noises"]:
        if times[0][0] < start_s < times[-1][1]:  # outside the words it is the recorder's handling
            after = max(
                i for i, (s, _) in enumerate(steps) if s is not None and times[s][0] < start_s
            )
            doubts.setdefault(after, f"there is a cough or other noise at {start_s:.1f} s")

    cuts = []
    for index, (sound, number) in enumerate(steps):
        if sound is not None:
            near = any(abs(index - place) <= _NEIGHBOURS for place in doubts)
            prompt = {"word": None} if number is None else vars(prompts[number])
            cuts.append(Cut(*times[sound], **prompt, doubtful=near))
    if not doubts:
        return Verdict(cuts)
    named = [doubts[place] for place in sorted(doubts)]
    more = f" and {len(named) - _DOUBTS_NAMED} more doubts" if len(named) > _DOUBTS_NAMED else ""
    count = f"{len(times)} words heard for {len(prompts)} prompts"
    return Verdict(cuts, f"{count}: {', '.join(named[:_DOUBTS_NAMED])}{more}")


def _slips(
    steps: list[Step], times: list[tuple[float, float]], prompts: Sequence[Prompt]
) -> dict[int, str]:
    doubts, now = {}, 0.0
    for index, (sound, number) in enumerate(steps):
        if sound is not None:
            now = times[sound][1]
            if number is None:
                doubts[index] = f"the word at {times[sound][0]:.1f} s seems extra"
        elif number is not None:
            doubts[index] = (
                f"'{prompts[number].word}' (word {number + 1}) seems skipped near {now:.1f} s"
            )
    return doubts


def _overlong(
    steps: list[Step], times: list[tuple[float, float]], prompts: Sequence[Prompt]
) -> dict[int, str]:
    paired = {
        i: (times[s], prompts[p].word)
        for i, (s, p) in enumerate(steps)
        if s is not None and p is not None
    }
    paces = {i: (end - start) / (len(word) + 2) for i, ((start, end), word) in paired.items()}
    usual = np.median(list(paces.values()) or [0])
    return {
        i: f"'{word}' at {start:.1f} s is too long for one word"
        for i, ((start, _), word) in paired.items()
        if paces[i] > _TOO_LONG * usual
    }
