"""The ways in which one IPA phone is typed, and IPA that has no spaces."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from .letters import IPA_VOWELS, bare, symbols

# Ligatures, look-alikes from other alphabets, and keyboard stand-ins.
_SAME = str.maketrans(
    {
        "g": "ɡ", "ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz", "ʨ": "tɕ", "ʥ": "dʑ", "ɚ": "ə˞",
        "ɝ": "ɜ˞", "ǝ": "ə", "ә": "ə", "ε": "ɛ", "ɩ": "ɪ", "ɷ": "ʊ", "ς": "σ", ":": "ː", "'": "ʼ",
        "’": "ʼ", "ˁ": "ˤ", "\u030a": "\u0325", "\u030d": "\u0329", "\u0311": "\u032f",
        "\u0361": None, "\u035c": None,
    }
)  # fmt: skip
_NON_SYLLABIC = "\u032f"
# Without a tie bar, ts and dz stay two phones, as in "cats".
_ONE_PHONE = {
    "tʃ", "dʒ", "tɕ", "dʑ", "tʂ", "dʐ", "ʈʂ", "ɖʐ",
    "aɪ", "ɑɪ", "eɪ", "ɔɪ", "oɪ", "aʊ", "ɑʊ", "oʊ", "əʊ", "ɔʏ",
}  # fmt: skip


def canonical(phone: str) -> str:
    """One form for all spellings of a phone, decomposed, with the modifiers in a fixed order."""
    # Before decomposing, since the ring of å is no sign of voicelessness.
    text = unicodedata.normalize("NFD", phone.translate(_SAME))
    return regex.sub(r"(?<=.)\p{Lm}{2,}", lambda run: "".join(sorted(run[0])), text)


def commonest_spellings(units: Iterable[str]) -> dict[str, str]:
    """For each unit, the spelling of the same phone that occurs most."""
    counts = Counter(units)
    usual = {canonical(unit): unit for unit in sorted(counts, key=lambda u: (counts[u], u))}
    return {unit: usual[canonical(unit)] for unit in counts}


def is_ipa_vowel(phone: str) -> bool:
    return bool(first := bare(canonical(phone))[:1]) and first in IPA_VOWELS


def is_run_together(text: str) -> bool:
    """Whether it holds a vowel and a consonant. The j and w of aj and ow count as neither."""
    parts = [part for part in symbols(text) if bare(part).isalpha()]
    return len({is_ipa_vowel(part) for part in parts if bare(part) not in "jw"}) > 1


def segmented(text: str) -> list[str]:
    """Phones, and the marks between them."""
    phones: list[str] = []
    for symbol in symbols(text):
        last = phones[-1] if phones else ""
        is_glide = _NON_SYLLABIC in canonical(symbol) and is_ipa_vowel(last)
        has_modifier = regex.search(r"\p{Lm}", last)
        is_ejective_mark = symbol in "'’" and bare(last) in set("ptkqcsʃ")
        if is_glide or is_ejective_mark or (not has_modifier and bare(last + symbol) in _ONE_PHONE):
            phones[-1] += symbol
        else:
            phones.append(symbol)
    return phones
