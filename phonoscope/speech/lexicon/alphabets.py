"""The alphabets in which phones are written, and which one a lexicon or corpus uses."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum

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
PINYIN_INITIAL = r"[zcs]h|[bpmfdtnlgkhjqxrzcsyw]"
# With the doubled vowels and ix, iy and iz of the THCHS-30 and AISHELL lexicons.
_PINYIN_FINAL = r"[iuvü]?(a[io]?|ei?|ou?|[iuvü])(ng?)?r?|aa|ee|oo|i[xyz]|iii|ng"
_PINYIN = re.compile(rf"({PINYIN_INITIAL})?({_PINYIN_FINAL})?[0-5]?")
_ONLY_IN_PINYIN = re.compile(r"zh|ao|[aeio]ng|^q$")
_PINYIN_ACCENTS = re.compile("[\u0300\u0301\u0304\u030c]")


class Alphabet(StrEnum):
    LETTERS = "letters"
    ARPABET = "arpabet"
    IPA = "ipa"  # also SAMPA and the like, once their vowels are listed
    PINYIN = "pinyin"


def alphabet_of(entries: Iterable[Sequence[str]]) -> Alphabet:
    """Each entry is a word's phones. ARPAbet if its vowels outnumber the symbols that it lacks."""
    words = [entry for entry in entries if entry]
    phones = [phone for word in words for phone in word]
    symbols = [phone.upper().rstrip("012") for phone in phones]
    vowels = [symbol for symbol in symbols if symbol in ARPABET_VOWELS]
    like_arpabet = len(vowels) > sum(symbol not in ARPABET for symbol in symbols)
    if not _is_like_pinyin(phones):
        return Alphabet.ARPABET if like_arpabet else Alphabet.IPA
    # ao1 and er2 are both, but ARPAbet has no third tone, and English words end in consonants too.
    tones = {phone[-1] for phone in phones} & set("12345")
    open_syllables = set(vowels) <= {"AO", "ER"} and all(word[-1][-1] in tones for word in words)
    is_pinyin = tones & set("345") or (open_syllables and (len(tones) > 1 or phones[0].islower()))
    return Alphabet.ARPABET if like_arpabet and not is_pinyin else Alphabet.PINYIN


def _is_like_pinyin(phones: Sequence[str]) -> bool:
    lowered = [unicodedata.normalize("NFD", phone.lower()) for phone in phones]
    plain = [unicodedata.normalize("NFC", _PINYIN_ACCENTS.sub("", phone)) for phone in lowered]
    has_tones = any(phone[-1:] in set("12345") for phone in plain) or (
        any(map(_PINYIN_ACCENTS.search, lowered)) and any(map(_ONLY_IN_PINYIN.search, plain))
    )
    return (
        has_tones
        and "".join(plain).replace("ü", "").isascii()
        and sum(bool(_PINYIN.fullmatch(phone)) for phone in plain) > 0.98 * len(plain)
    )
