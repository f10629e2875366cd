"""Other takes of a page's words, against which its labels are tested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .slips import Example

_TAKES_OF_A_WORD = 4  # from other speakers; more would add little and judge every page anew
_OWN_TAKES = 500
_TAKES_OF_A_VOICE = 10  # the least that tell a voice from its words


@dataclass(frozen=True)
class Heard:
    """A page or a one-word file. `words` is empty for a page whose count is wrong."""

    path: str
    speaker: str
    words: Sequence[str]
    profiles: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Evidence:
    profiles: list[list[float]]  # the page's own, standardised as the examples are
    examples: list[Example]


class Takes:
    """All that was heard in a study, standardised within each speaker."""

    def __init__(self, everything: Sequence[Heard]) -> None:
        self._by_speaker: dict[str, list[Heard]] = defaultdict(list)
        for heard in everything:
            self._by_speaker[heard.speaker.lower()].append(heard)
        self._profiles: dict[str, list[list[float]]] = {}
        self._by_word: dict[str, list[tuple[str, list[float]]]] = defaultdict(list)
        for speaker, own in self._by_speaker.items():
            voice = np.concatenate([heard.profiles for heard in own])
            mean, spread = voice.mean(axis=0), voice.std(axis=0) + 1e-9
            for heard in own:
                profiles = ((heard.profiles - mean) / spread).round(2).tolist()
                self._profiles[heard.path] = profiles
                words = heard.words if len(voice) >= _TAKES_OF_A_VOICE else ()
                for word, profile in zip(words, profiles, strict=False):
                    self._by_word[word.lower()].append((speaker, profile))

    def evidence_for(self, path: str, speaker: str, words: Sequence[str]) -> Evidence:
        wanted, speaker = dict.fromkeys(word.lower() for word in words), speaker.lower()
        own = [
            Example(word.lower(), profile, True)
            for heard in self._by_speaker[speaker]
            if heard.path != path
            for word, profile in zip(heard.words, self._profiles.get(heard.path, ()), strict=False)
        ]
        examples = sorted(own, key=lambda each: each.word not in wanted)[:_OWN_TAKES]
        for word in wanted:
            others = [profile for voice, profile in self._by_word[word] if voice != speaker]
            examples += [Example(word, profile, False) for profile in others[:_TAKES_OF_A_WORD]]
        return Evidence(self._profiles.get(path, []), examples)
