"""Phonetic features of letters and phones, from PanPhon."""

import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution

import polars as pl

from ..pipeline.job import Job
from .units import ARPABET, Alphabet

FEATURES = ("voicing", "place", "manner", "height", "backness")
# Symbols that PanPhon spells otherwise.
_RESPELLED = {
    "g": "ɡ", "ɝ": "ɜ˞", "ɚ": "ə˞", "ʧ": "t͡ʃ", "ʤ": "d͡ʒ",
    "tʃ": "t͡ʃ", "dʒ": "d͡ʒ", "ts": "t͡s", "dz": "d͡z", "pf": "p͡f",
}  # fmt: skip
_NOT_AS_IN_IPA = set("cjqxy")  # as letters, in most spellings

Segment = Mapping[str, int]


def unit_features(job: Job) -> pl.DataFrame:
    words = job.table("words").drop_nulls("units").select("alphabet", "units", "is_vowel")
    units = words.explode("units", "is_vowel").unique().sort("units").rows()
    rows = [[unit, *describe(unit, Alphabet(alphabet), vowel)] for alphabet, unit, vowel in units]
    return pl.DataFrame(rows, dict.fromkeys(("unit", "ipa", *FEATURES), pl.String), orient="row")


def describe(unit: str, alphabet: Alphabet, vowel: bool) -> tuple[str | None, ...]:
    """The IPA symbol and the FEATURES, None where one does not apply or is not known."""
    unknown = (None,) * (1 + len(FEATURES))
    if alphabet is Alphabet.LETTERS and unit[0] in _NOT_AS_IN_IPA:
        return unknown
    ipa = ARPABET.get(unit, "") if alphabet is Alphabet.ARPABET else unit
    segment = first_segment(_RESPELLED.get(ipa, ipa))  # a diphthong goes by its start
    if segment is None:
        return unknown
    if vowel:
        height = "high" if segment["hi"] > 0 else "low" if segment["lo"] > 0 else "mid"
        return ipa, None, None, None, height, "back" if segment["back"] > 0 else "front"
    glottal = ipa[0] in "hɦʔ"  # PanPhon's features do not set these apart from uvular sonorants
    place = "glottal" if glottal else _place(segment)
    voicing = "voiced" if segment["voi"] > 0 else "voiceless"
    return ipa, voicing, place, _manner(segment, glottal), None, None


def _place(segment: Segment) -> str:
    if segment["cor"] > 0:
        if segment["ant"] > 0:
            return "dental" if segment["distr"] > 0 else "alveolar"
        return "postalveolar" if segment["distr"] > 0 else "retroflex"
    if segment["ant"] > 0:
        return "labiodental" if segment["strid"] > 0 else "bilabial"
    if segment["hi"] > 0:
        return (
            "labial-velar" if segment["lab"] > 0 else "velar" if segment["back"] > 0 else "palatal"
        )
    return "pharyngeal" if segment["lo"] > 0 else "uvular"


def _manner(segment: Segment, glottal: bool) -> str:
    if segment["son"] < 0 or glottal:
        if segment["delrel"] > 0 and segment["cont"] < 0:
            return "affricate"
        return "fricative" if segment["cont"] > 0 else "stop"
    if segment["nas"] > 0:
        return "nasal"
    return (
        "trill or tap"
        if segment["delrel"] == 0
        else "lateral"
        if segment["lat"] > 0
        else "approximant"
    )


def first_segment(ipa: str) -> Segment | None:
    """The longest that PanPhon knows, at the first place where it knows any."""
    text = unicodedata.normalize("NFD", ipa)
    parts = (text[start:end] for start in range(len(text)) for end in range(len(text), start, -1))
    return next((_table()[part] for part in parts if part in _table()), None)


@cache
def _table() -> Mapping[str, Segment]:
    """From PanPhon's file, which its own class takes a hundred times as long to load."""
    source = str(distribution("panphon").locate_file("panphon/data/ipa_all.csv"))
    table = pl.read_csv(source, infer_schema=False, glob=False).select(
        pl.col("ipa").str.normalize("NFD"),
        pl.exclude("ipa").replace_strict({"+": 1, "0": 0, "-": -1}),
    )
    return table.rows_by_key("ipa", named=True, unique=True)
