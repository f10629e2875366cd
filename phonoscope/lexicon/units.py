"""Letters and phones, and which of them are vowels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum

import regex

ARPABET_VOWELS = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AX": "ə", "AXR": "ɚ", "AY": "aɪ",
    "EH": "ɛ", "ER": "ɝ", "EY": "eɪ", "IH": "ɪ", "IX": "ɨ", "IY": "i", "OW": "oʊ", "OY": "ɔɪ",
    "UH": "ʊ", "UW": "u", "UX": "ʉ",
}  # fmt: skip
ARPABET_CONSONANTS = {
    "B": "b", "CH": "t͡ʃ", "D": "d", "DH": "ð", "DX": "ɾ", "EL": "l̩", "EM": "m̩", "EN": "n̩",
    "F": "f", "G": "ɡ", "HH": "h", "JH": "d͡ʒ", "K": "k", "L": "l", "M": "m", "N": "n", "NG": "ŋ",
    "NX": "ɾ̃", "P": "p", "Q": "ʔ", "R": "ɹ", "S": "s", "SH": "ʃ", "T": "t", "TH": "θ", "V": "v",
    "W": "w", "WH": "ʍ", "Y": "j", "Z": "z", "ZH": "ʒ",
}  # fmt: skip
ARPABET = ARPABET_VOWELS | ARPABET_CONSONANTS
_VOWEL_LETTERS = set("aeiouæøœıɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻᵿ")
_STRESS = str.maketrans("", "", "ˈˌ")
# A letter with its diacritics and its IPA modifiers (ʰ, ː), and what a tie bar joins to it.
_LETTER = regex.compile(
    r"(?:\X(?<=[\u035c\u0361]))*\X(?:[\u02b0-\u02e4\u1d2c-\u1d6a\u207f]\p{M}*)*"
)


class Alphabet(StrEnum):
    LETTERS = "letters"
    ARPABET = "arpabet"
    IPA = "ipa"


def letters(word: str) -> list[str]:
    """A word's letters. Spaces and stress marks are not units."""
    return _LETTER.findall("".join(word.translate(_STRESS).split()))


def alphabet_of(phones: Iterable[str]) -> Alphabet:
    """ARPAbet if its vowels outnumber the symbols that it lacks."""
    symbols = [phone.upper().rstrip("012") for phone in phones]
    vowels = sum(symbol in ARPABET_VOWELS for symbol in symbols)
    foreign = sum(symbol not in ARPABET for symbol in symbols)
    return Alphabet.ARPABET if vowels > foreign else Alphabet.IPA


def without_stress(phones: Sequence[str], alphabet: Alphabet) -> tuple[str, ...]:
    if alphabet is Alphabet.ARPABET:
        bare = [phone.upper().rstrip("012") for phone in phones]
    else:  # an apostrophe ahead of a phone is a typed stress mark; after one, an ejective
        bare = [re.sub(r"^['’]", "", phone.translate(_STRESS).strip("./[]")) for phone in phones]
    return tuple(phone for phone in bare if phone)


def is_vowel(unit: str, alphabet: Alphabet, vowels: Sequence[str] | None) -> bool:
    """By the `vowels` setting if there is one. A vowel stays one under any diacritic."""
    decomposed = unicodedata.normalize("NFD", unit)
    bare = regex.sub(r"[\p{M}\p{Lm}]", "", decomposed)
    if vowels is not None:
        return unit in vowels or bare in vowels
    if alphabet is Alphabet.ARPABET:
        return unit in ARPABET_VOWELS
    first = bare[:1].lower()
    return first in _VOWEL_LETTERS or (first == "y" and alphabet is Alphabet.IPA)
