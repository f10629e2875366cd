"""The letters of a written word, in the alphabetic scripts."""

import unicodedata

import regex

IPA_VOWELS = "iyɨʉɯuɪʏᵻᵿʊeøɘɵɤoəɚɛœɜɝɞʌɔæɐaɶɑɒ"
_VOWEL_LETTERS = {
    *IPA_VOWELS.replace("y", ""), *"ıǝɩɷ", *"аеиоуыэюяієѣъәөүұ", *"αεηιουω", *"աեէըիոօ", *"აეიოუ",
}  # fmt: skip
_SEMIVOWELS = "йў"  # which decompose into vowels
_ALPHABETS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian}\p{Hangul}]")

STRESS_MARKS = "ˈˌ"
# Marks of syllables, links and transcription brackets, none of which is a sound.
BOUNDARIES = ".‿-‐_/[]|‖#"
TONE_LETTERS = r"[˥-˩⁰¹²³⁴⁵][˥-˩⁰¹²³⁴⁵⁻ˀ]*"
_MODIFIER = r"[[\u02b0-\u02e4\u1d2c-\u1d6a\u1d9b-\u1dbf\u207f:]--[ˈˌ]]"
_GRAPHEME = r"(?:\X(?<=[\u035c\u0361]))*\X"
_PRENASAL = r"[ᵐⁿᵑᶮᶯ](?=[bdɡgɟɖptkczv])"
# A letter with its diacritics, its IPA modifiers (ʰ, ː) and what a tie bar joins to it. Russian's
# soft and hard signs only change a neighbour.
_SYMBOL = regex.compile(
    rf"(?V1)[{STRESS_MARKS}]|{TONE_LETTERS}|(?:{_PRENASAL})?{_GRAPHEME}"
    rf"(?:(?!{_PRENASAL}){_MODIFIER}\p{{M}}*|ь|ъ(?=[еёюя]))*"
)
_SILENT_JAMO = "\u110b"  # it fills the place of a Hangul syllable's first consonant


def symbols(text: str) -> list[str]:
    """Letters, and the marks of stress, tone and boundaries between them."""
    spelled_out = regex.sub(r"[\uac00-\ud7a3]", lambda syllable: _jamo(syllable[0]), text)
    return [symbol for part in spelled_out.split() for symbol in _SYMBOL.findall(part)]


def letters(word: str) -> list[str]:
    return [
        symbol
        for symbol in symbols(word)
        if symbol not in STRESS_MARKS + BOUNDARIES and not regex.fullmatch(TONE_LETTERS, symbol)
    ]


def graphemes(word: str) -> list[str]:
    """What a recogniser writes: here a Hangul syllable is one, and so is a soft sign."""
    return regex.findall(rf"(?V1){_GRAPHEME}(?:{_MODIFIER}\p{{M}}*)*", word)


def bare(unit: str) -> str:
    """Without diacritics and modifiers."""
    return regex.sub(r"[\p{M}\p{Lm}:]", "", unicodedata.normalize("NFD", unit))


def is_vowel_letter(unit: str) -> bool:
    first = bare(unit)[:1].lower()
    is_jamo_vowel = "\u314f" <= first <= "\u3163"
    return is_jamo_vowel or (first in _VOWEL_LETTERS and unit[0].lower() not in _SEMIVOWELS)


def is_alphabetic(text: str) -> bool:
    """Whether its letters stand for single sounds, unlike those of Thai, Arabic or kana."""
    return all(map(_ALPHABETS.match, regex.findall(r"(?V1)[\p{L}--\p{Common}]", text)))


def _jamo(syllable: str) -> str:
    """In the letters' free-standing forms, which are the same at a syllable's start and end."""
    parts = unicodedata.normalize("NFD", syllable).replace(_SILENT_JAMO, "")
    names = (name for part in parts for name in unicodedata.name(part).split()[-1].split("-"))
    return "".join(unicodedata.lookup(f"HANGUL LETTER {name}") for name in names)
