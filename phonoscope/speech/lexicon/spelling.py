"""Words without a lexicon, whose units are their letters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import regex

from .alphabets import Alphabet
from .letters import bare, is_alphabetic, is_vowel_letter, letters
from .pronunciation import IPA_TONE_ACCENTS, Notation

_TILDE = "\u0303"
# In Vietnamese the circumflex makes another vowel, and the hook and the dot below are tones.
_VIETNAMESE_TONES = "\u0301\u0300\u0309\u0323" + _TILDE
_VIETNAMESE = re.compile("[\u0309\u031b\u0306đ]|[ay]\u0323|\u0323\u0302|\u0302[\u0300\u0301\u0303]")
_NASAL_WITH_TONE = re.compile(f"{_TILDE}[{IPA_TONE_ACCENTS}]|[{IPA_TONE_ACCENTS}]{_TILDE}")
_NOT_THE_WORD = "give each file's word in recordings.csv, or each name's phones in a lexicon"


def notation_of(words: Collection[str], vowels: Sequence[str] | None, tones: bool) -> Notation:
    marks = unicodedata.normalize("NFD", " ".join(words))
    if _VIETNAMESE.search(marks):
        accents = _VIETNAMESE_TONES
    else:
        accents = IPA_TONE_ACCENTS + ("" if _NASAL_WITH_TONE.search(marks) else _TILDE)
    digits = all(map(_is_numbered_syllable, words)) and not any(map(str.isdigit, vowels or ()))
    return Notation(Alphabet.LETTERS, vowels, accents if tones else "", digits)


def vowel_flags(units: Sequence[str], notation: Notation) -> list[bool]:
    """Unless vowels are listed, y is one where it has no other beside it: gym, but not yam."""
    flags = [notation.is_vowel(unit) for unit in units]
    if notation.vowels is not None or notation.alphabet is not Alphabet.LETTERS:
        return flags
    return [
        flags[i] or (bare(unit).lower() == "y" and not any(flags[max(i - 1, 0) : i + 2]))
        for i, unit in enumerate(units)
    ]


def spelling_faults(
    takes: Iterable[tuple[str, str]], notation: Notation, case_sensitive: bool
) -> dict[str, str]:
    """Why the letters of some words are not their sounds. `takes` are speakers and words."""
    pairs = set(takes)
    words = {word for _, word in pairs}
    tags = _tags(words)
    # A few numbers among the words are words, but a study of numbers has only numbered its files.
    numbers = set(filter(str.isdigit, words))
    numbers = numbers if 2 * len(numbers) < len(words) else set()
    listed = "".join(notation.vowels or ())
    faults = {}
    for speaker, word in sorted(pairs):
        parts = re.split(r"[_-]", word.lower())
        # SAMPA writes some phones as single digits, and the glottal stop as a question mark.
        is_sampa = case_sensitive or (not listed.isalpha() and bool(listed))
        digits = r"\d\d|(^|_)\d(_|$)" if is_sampa else r"\d"
        if not is_alphabetic(word) and is_alphabetic(listed):
            faults[word] = "the letters of its script are not its sounds; add a lexicon"
        elif "?" in word and not is_sampa:
            faults[word] = "Excel puts ? for letters that it cannot save; use 'CSV UTF-8' or .xlsx"
        elif not notation.has_tone_digits and word not in numbers and re.search(digits, word):
            faults[word] = (
                "its digits are no letters, and are tones only if every word is a syllable and a "
                f"digit; {_NOT_THE_WORD}"
            )
        elif len(parts) > 1 and (extra := {*tags, speaker.lower()} & {*parts}):
            faults[word] = f"'{min(extra)}' seems to be no part of the word; {_NOT_THE_WORD}"
    return faults


def _tags(words: Collection[str]) -> set[str]:
    """Parts that recur where most names have several, such as the en of en-pat and en-bat."""
    split = [parts for word in words if len(parts := re.split(r"[_-]", word.lower())) > 1]
    counts = Counter(part for parts in split for part in {*parts} if part)
    if 2 * len(split) <= len(words):
        return set()
    return {part for part, count in counts.items() if count >= max(2, len(split) / 8)}


def _is_numbered_syllable(word: str) -> bool:
    if not regex.fullmatch(r"[\p{L}\p{M}:]{1,7}\d", word) or not is_alphabetic(word):
        return False
    pattern = "".join("V" if is_vowel_letter(unit) else "C" for unit in letters(word[:-1]))
    return bool(re.fullmatch("C{0,3}V*C{0,2}", pattern))
