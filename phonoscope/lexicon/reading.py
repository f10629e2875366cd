"""lexicon.csv, and pronouncing dictionaries in the layout of CMUdict and the MFA."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from ..study.folder import Study
from ..study.spreadsheet import read_rows
from ..study.text import label, read_text
from .units import ARPABET, Alphabet, alphabet_of, is_vowel, letters, without_stress

_NAMES = ("lexicon.csv", "lexicon.tsv", "lexicon.dict", "lexicon.txt")
_ALIASES = dict.fromkeys(("phonemes", "pronunciation", "transcription"), "phones")


@dataclass(frozen=True)
class Lexicon:
    alphabet: Alphabet
    pronunciations: dict[str, list[tuple[str, ...]]]  # the usual one first


def lexicon_files(study: Study) -> list[Path]:
    return [path for path in map(study.entry, _NAMES) if path.exists()]


def read_lexicon(study: Study, words: set[str], fold: Callable[[str], str]) -> Lexicon | None:
    """The entries for these (folded) words. A table overrides a dictionary, word by word."""
    paths = lexicon_files(study)
    if not paths:
        return None
    pronunciations: dict[str, list[tuple[str, ...]]] = {}
    alphabets = {}
    for path in reversed(paths):
        is_table = path.suffix.lower() in {".csv", ".tsv"}
        entries = [
            (fold(label(word)), label(phones).split())
            for word, phones in (_table(path) if is_table else _dictionary(path))
            if fold(label(word)) in words
        ]
        if not entries:
            continue
        alphabet = alphabet_of(phone for _, phones in entries for phone in phones)
        alphabets[alphabet] = path
        found: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for word, phones in entries:
            if (units := without_stress(phones, alphabet)) and units not in found[word]:
                found[word].append(units)
        if is_table:
            _require_one_spaced_entry(path, found)
        pronunciations |= {word: forms for word, forms in found.items() if forms}
    if len(alphabets) > 1:
        both = " and ".join(f"{path} is in {name}" for name, path in alphabets.items())
        raise UsageError(f"{both}. Use one alphabet for both.")
    return Lexicon(next(iter(alphabets), Alphabet.IPA), pronunciations)


def _table(path: Path) -> Iterator[tuple[str, str]]:
    for row in read_rows(path, ("word", "phones"), _ALIASES):
        yield row.required("word"), row.get("phones")


def _dictionary(path: Path) -> Iterator[tuple[str, str]]:
    entries = []
    for line in read_text(path).splitlines():
        fields = re.sub(r"^;;;.*|\s#.*", "", line).split()
        # The MFA puts up to four probabilities between the word and its phones.
        numbers = [field for field in fields[1:5] if re.fullmatch(r"\d+\.\d+|[01]", field)]
        numbers = numbers if numbers == fields[1 : 1 + len(numbers)] else []
        if phones := fields[1 + len(numbers) :]:
            word = re.sub(r"\(\d+\)$", "", fields[0])
            entries.append((float(numbers[0]) if numbers else 1.0, word, " ".join(phones)))
    return ((word, phones) for _, word, phones in sorted(entries, key=lambda entry: -entry[0]))


def _require_one_spaced_entry(path: Path, found: dict[str, list[tuple[str, ...]]]) -> None:
    for word, forms in found.items():
        if len(forms) > 1:
            both = " and ".join(f"'{' '.join(form)}'" for form in forms)
            raise UsageError(
                f"{path} gives '{word}' as {both}. Keep the one that was spoken or, if letter "
                "case tells them apart, set [pairs] case_sensitive = true."
            )
        if forms and len(forms[0]) == 1 and _is_run_together(forms[0][0]):
            raise UsageError(
                f"{path} gives '{word}' as '{forms[0][0]}'. Put spaces between phones."
            )


def _is_run_together(unit: str) -> bool:
    """Whether a word's only phone is more than one letter, ARPAbet symbol or diphthong."""
    parts = letters(unit)
    diphthong = all(is_vowel(part, Alphabet.IPA, None) or part in "jw" for part in parts)
    return len(parts) > 1 and unit not in ARPABET and not diphthong
