"""Rules that move a spelling away from its sounds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import TypeVar

from phonoscope.engine.keys import key_of
from phonoscope.speech.lexicon.letters import is_vowel_letter

from .language import SPACE

Item = TypeVar("Item")
Symbols = list[str]


@dataclass(frozen=True)
class Spelling:
    silent_after: Mapping[str, str]
    swapped: frozenset[tuple[str, str]]
    dropped: frozenset[str]
    combined: frozenset[tuple[str, str]]

    @classmethod
    def of(
        cls, rule: str, alphabet: Iterable[str], rates: Mapping[str, float], seed: int
    ) -> "Spelling":
        """`rule` is 'none', or names joined by '+'. A rate is the share of letters or pairs."""
        letters = sorted(letter for letter in set(alphabet) if letter[0].isalpha())
        vowels = list(filter(is_vowel_letter, letters))
        consonants = [letter for letter in letters if letter not in vowels]
        pairs = list(product(consonants, vowels))

        def some(name: str, items: Sequence[Item]) -> list[Item]:
            count = round(rates[name] * len(items)) if name in rule.split("+") else 0
            return sorted(items, key=lambda item: key_of(seed, name, item))[:count]

        def silent_one(letter: str) -> str:
            return min(
                letters,
                key=lambda other: (other == letter or other in vowels, key_of(seed, letter, other)),
            )

        return cls(
            {letter: silent_one(letter) for letter in some("silent_letters", consonants)},
            frozenset(some("out_of_order", pairs)),
            frozenset(some("dropped_vowels", vowels)),
            frozenset(some("letter_combinations", pairs)),
        )

    def spell(self, letters: Sequence[str]) -> Symbols:
        symbols = _by_pairs(letters, self.swapped, lambda consonant, vowel: [vowel, consonant])
        symbols = [each for each in symbols if each not in self.dropped]
        symbols = _by_pairs(
            symbols, self.combined, lambda consonant, vowel: [f"[{consonant}{vowel}]"]
        )
        spelled: Symbols = []
        for symbol in symbols:
            if symbol != SPACE or spelled[-1:] not in ([], [SPACE]):  # a word may have vanished
                spelled += (
                    [symbol, self.silent_after[symbol]] if symbol in self.silent_after else [symbol]
                )
        return spelled[:-1] if spelled[-1:] == [SPACE] else spelled


def _by_pairs(
    letters: Sequence[str],
    pairs: frozenset[tuple[str, str]],
    rewrite: Callable[[str, str], Symbols],
) -> Symbols:
    symbols, index = [], 0
    while index < len(letters):
        pair = tuple(letters[index : index + 2])
        symbols += rewrite(*pair) if pair in pairs else [letters[index]]
        index += 2 if pair in pairs else 1
    return symbols


def ctc_frames(target: Sequence[object]) -> int:
    """The fewest frames that can spell it: CTC needs a blank between two equal symbols."""
    return len(target) + sum(a == b for a, b in pairwise(target))
