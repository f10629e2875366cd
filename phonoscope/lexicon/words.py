"""The table of words and their units."""

import re

import polars as pl

from ..errors import UsageError, first_offenders
from ..pipeline.job import Job
from ..study.text import label
from .reading import Lexicon, read_lexicon
from .units import ARPABET, Alphabet, is_vowel, letters

_SCHEMA = pl.Schema(
    {
        "word": pl.String(),
        "alphabet": pl.String(),
        "units": pl.List(pl.String),
        "is_vowel": pl.List(pl.Boolean),
        "reason": pl.String(),
    }
)


def words(job: Job, case_sensitive: bool, vowels: list[str] | None) -> pl.DataFrame:
    def fold(text: str) -> str:
        return text if case_sensitive else text.lower()

    spoken = job.table("recordings")["word"].unique().sort().to_list()
    lexicon = read_lexicon(job.study, {fold(word) for word in spoken}, fold)
    alphabet = lexicon.alphabet if lexicon else Alphabet.LETTERS
    if vowels is not None:
        spell = {Alphabet.ARPABET: str.upper, Alphabet.LETTERS: fold}.get(alphabet, str)
        vowels = [spell(label(vowel)) for vowel in vowels]
    elif lexicon:
        _require_known_vowels(lexicon)

    rows: list[tuple[object, ...]] = []
    variable = []
    for word in spoken:
        forms = lexicon.pronunciations.get(fold(word), []) if lexicon else [letters(fold(word))]
        units = list(forms[0]) if forms else []
        if reason := _fault(units, alphabet):
            rows.append((word, alphabet.value, None, None, reason))
            continue
        if len(forms) > 1:
            variable.append(f"{word}: {' '.join(units)}, not {' '.join(forms[1])}")
        flags = [is_vowel(unit, alphabet, vowels) for unit in units]
        rows.append((word, alphabet.value, units, flags, None))
    if variable:
        job.note(
            "The dictionary has several pronunciations of these words and its usual one is used "
            f"(a row in lexicon.csv overrides it):{first_offenders(variable)}"
        )
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _fault(units: list[str], alphabet: Alphabet) -> str | None:
    if not units:
        return "missing from the lexicon; add its phones"
    if alphabet is Alphabet.ARPABET and (odd := [unit for unit in units if unit not in ARPABET]):
        return f"'{odd[0]}' in the lexicon is not ARPAbet like the rest; correct it"
    return None


def _require_known_vowels(lexicon: Lexicon) -> None:
    """In SAMPA and the like, vowels cannot be told from consonants without being listed."""
    if lexicon.alphabet is Alphabet.IPA:
        for word, forms in lexicon.pronunciations.items():
            if odd := [unit for unit in forms[0] if re.match(r"[A-Z0-9@{}&]", unit)]:
                raise UsageError(
                    f"The lexicon's '{odd[0]}' (in '{word}') is neither IPA nor ARPAbet. Correct "
                    "it, or list that alphabet's vowels as [pairs] vowels in phonoscope.toml."
                )
