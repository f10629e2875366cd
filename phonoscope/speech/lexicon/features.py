"""Phonetic features of letters and phones. A phone that is understood only in part has none."""

import unicodedata
from dataclasses import astuple, dataclass, fields

import polars as pl
import regex

from .alphabets import ARPABET, Alphabet
from .chart import CONSONANTS, DOUBLE_STOPS, SECONDARY, SETS, VOWELS
from .ipa import canonical

_NOT_AS_IN_IPA = set("cjqxyç")  # as letters, in most spellings
_PRENASALS = "ᵐⁿᵑᶮᶯ"
_DENTAL, _VOICELESS, _VOICED = "\u032a", "\u0325", "\u032c"
_RAISED, _LOWERED, _CENTRALISED = "\u031d", "\u031e", "\u0308"
_TONGUE_TIP = {"dental", "alveolar", "postalveolar", "retroflex", "alveolo-palatal"}
_LIPS = {"bilabial", "labiodental"}


@dataclass(frozen=True)
class Features:
    """None where one does not apply or is not known."""

    voicing: str | None = None
    place: str | None = None
    manner: str | None = None
    height: str | None = None
    backness: str | None = None
    aspiration: str | None = None
    length: str | None = None
    nasality: str | None = None
    rounding: str | None = None
    secondary: str | None = None


def features_of_units(words: pl.DataFrame) -> pl.DataFrame:
    alphabet, words = Alphabet(words["alphabet"][0]), words.drop_nulls("units")
    units = words["units", "is_vowel"].explode("units", "is_vowel").unique().sort(pl.all())
    # The b and p of pinyin and its like differ in aspiration, and Greek's β is no IPA β.
    has_tone_digits = words["tones"].explode().str.contains(r"\d").any()
    is_greek = units["units"].str.contains("[αηιοω]").any()
    is_readable = alphabet is not Alphabet.LETTERS or not (has_tone_digits or is_greek)
    rows = []
    for unit, is_vowel in dict(units.rows()).items():
        ipa = _as_ipa(unit, alphabet) if is_readable else ""
        features = describe(ipa)
        # `vowels` may say that a symbol is not what it would be in IPA.
        is_known = features.height if is_vowel else features.manner
        rows.append(
            (unit, ipa, *astuple(features)) if is_known else (unit, None, *astuple(Features()))
        )
    columns = ("unit", "ipa", *(field.name for field in fields(Features)))
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")


def _as_ipa(unit: str, alphabet: Alphabet) -> str:
    if alphabet is Alphabet.LETTERS:
        # The accents of ä, ñ and š do not mean what they do in IPA.
        is_accented = len(unicodedata.normalize("NFD", unit[0])) > 1
        return "" if unit[0] in _NOT_AS_IN_IPA or is_accented else unit
    return {Alphabet.ARPABET: ARPABET.get(unit, ""), Alphabet.IPA: unit}.get(alphabet, "")


def describe(phone: str) -> Features:
    """The features of one IPA phone. A diphthong goes by its start."""
    text = canonical(phone).replace("c\u0327", "ç")
    body = text.lstrip(_PRENASALS)
    letters = regex.findall(r"(?V1)[\p{L}--\p{Lm}]", body)
    marks = {*body} - {*letters}
    if not letters or body[0] != letters[0]:
        return Features()
    found = _vowel(letters, marks) if letters[0] in VOWELS else _consonant(letters, marks)
    if not found or not marks <= {*SETS, *SECONDARY}:
        return Features()
    if body != text:
        found["nasality"] = "prenasalised"
    found |= dict(SETS[mark] for mark in sorted(marks & {*SETS}))
    secondary = sorted({SECONDARY[each] for each in {*marks, *letters} & {*SECONDARY}})
    return Features(**found, secondary=", ".join(secondary) or "plain")


def _vowel(letters: list[str], marks: set[str]) -> dict[str, str]:
    """It takes from `marks` those that it accounts for, as `_consonant` does."""
    if not all(letter in VOWELS or letter in "jwɥ" for letter in letters):
        return {}
    found = VOWELS[letters[0]] | {"nasality": "oral"}
    if len(set(letters)) == 1:
        found["length"] = "long" if len(letters) > 1 else "short"
    if _CENTRALISED in marks:
        found["backness"] = "central"
    marks -= {_CENTRALISED, "\u032f"} if len(letters) > 1 else {_CENTRALISED}
    return found


def _consonant(letters: list[str], marks: set[str]) -> dict[str, str]:
    if not all(letter in CONSONANTS for letter in letters) or len(letters) > 2:
        return {}
    first, last = CONSONANTS[letters[0]], CONSONANTS[letters[-1]]
    places = {first["place"], last["place"]}
    one_place = len(places) == 1 or places <= _TONGUE_TIP or places <= _LIPS
    found = last | {"aspiration": "unaspirated", "length": "short"}
    if len(letters) == 2:
        if letters[0] == letters[1]:
            found["length"] = "long"
        elif "".join(letters) in DOUBLE_STOPS:
            found["place"] = "labial-velar"
        elif (first["manner"], last["manner"], one_place) == ("stop", "fricative", True):
            found["manner"] = "affricate"
        elif (first["manner"], last["manner"], one_place) == ("nasal", "stop", True):
            found["nasality"] = "prenasalised"
        else:
            return {}
    found.setdefault("nasality", "nasal" if found["manner"] == "nasal" else "oral")
    if marks & {_VOICELESS, _VOICED}:
        found["voicing"] = "voiced" if _VOICED in marks else "voiceless"
    if _DENTAL in marks:
        if found["place"] not in {"alveolar", "dental", *_LIPS}:
            return {}
        found["place"] = "labiodental" if found["place"] in _LIPS else "dental"
    if _LOWERED in marks and found["manner"] == "fricative":
        found["manner"] = "approximant"
        marks.remove(_LOWERED)
    elif _RAISED in marks and found["manner"] in ("approximant", "lateral"):
        found["manner"] = "fricative"
        marks.remove(_RAISED)
    marks -= {_VOICELESS, _VOICED, _DENTAL}
    return found
