"""The IPA chart: what each letter and diacritic says about a phone."""

# By manner and place: the voiceless letters, a slash, and the voiced ones.
_CONSONANTS = {
    "stop": {
        "bilabial": "p/bɓ", "alveolar": "t/dɗ", "retroflex": "ʈ/ɖᶑ", "alveolo-palatal": "ȶ/ȡ",
        "palatal": "c/ɟʄ", "velar": "k/ɡɠ", "uvular": "q/ɢʛ", "epiglottal": "ʡ/", "glottal": "ʔ/",
    },
    "nasal": {
        "bilabial": "/m", "labiodental": "/ɱ", "alveolar": "/n", "retroflex": "/ɳ",
        "alveolo-palatal": "/ȵ", "palatal": "/ɲ", "velar": "/ŋ", "uvular": "/ɴ",
    },
    "trill or tap": {
        "bilabial": "/ʙ", "labiodental": "/ⱱ", "alveolar": "/rɾɺ", "retroflex": "/ɽ",
        "uvular": "/ʀ",
    },
    "fricative": {
        "bilabial": "ɸ/β", "labiodental": "f/v", "dental": "θ/ð", "alveolar": "sɬ/zɮ",
        "postalveolar": "ʃ/ʒ", "retroflex": "ʂ/ʐ", "alveolo-palatal": "ɕ/ʑ", "palatal": "ç/ʝ",
        "velar": "x/ɣ", "labial-velar": "ʍ/", "uvular": "χ/ʁ", "pharyngeal": "ħ/ʕ",
        "epiglottal": "ʜ/ʢ", "glottal": "h/ɦ",
    },
    "approximant": {
        "labiodental": "/ʋ", "alveolar": "/ɹ", "retroflex": "/ɻ", "palatal": "/j", "velar": "/ɰ",
        "labial-palatal": "/ɥ", "labial-velar": "/w",
    },
    "lateral": {"alveolar": "/lɫ", "retroflex": "/ɭ", "palatal": "/ʎ", "velar": "/ʟ"},
    "click": {
        "bilabial": "ʘ/", "dental": "ǀ/", "alveolar": "ǁ/", "postalveolar": "ǃ/", "palatal": "ǂ/",
    },
}  # fmt: skip
# By height and backness: the unrounded letters, a slash, and the rounded ones.
_VOWELS = {
    "high": {"front": "iɪ/yʏ", "central": "ɨᵻ/ʉᵿ", "back": "ɯ/uʊ"},
    "mid": {"front": "eɛ/øœ", "central": "ɘəɜ/ɵɞ", "back": "ɤʌ/oɔ"},
    "low": {"front": "æa/ɶ", "central": "ɐ/", "back": "ɑ/ɒ"},
}


def _letters(
    chart: dict[str, dict[str, str]], names: tuple[str, str, str], sides: tuple[str, str]
) -> dict[str, dict[str, str]]:
    return {
        letter: dict(zip(names, (row, column, side), strict=True))
        for row, cells in chart.items()
        for column, cell in cells.items()
        for side, letters in zip(sides, cell.split("/"), strict=True)
        for letter in letters
    }


CONSONANTS = _letters(_CONSONANTS, ("manner", "place", "voicing"), ("voiceless", "voiced"))
VOWELS = _letters(_VOWELS, ("height", "backness", "rounding"), ("unrounded", "rounded"))
DOUBLE_STOPS = {"kp", "ɡb", "ŋm"}  # all labial-velar

# What a diacritic sets, whatever it stands on.
SETS = {
    "ʰ": ("aspiration", "aspirated"), "ʱ": ("aspiration", "aspirated"), "ː": ("length", "long"),
    "ˑ": ("length", "half-long"), "\u0306": ("length", "extra-short"),
    "\u0303": ("nasality", "nasalised"),
}  # fmt: skip
# What a diacritic or a letter adds to the main features.
SECONDARY = {
    "ʷ": "labialised", "ʲ": "palatalised", "ᶣ": "labial-palatalised", "ˠ": "velarised",
    "ɫ": "velarised", "\u0334": "velarised", "ˤ": "pharyngealised", "ˀ": "glottalised",
    "ʼ": "ejective", "˞": "rhotic", "ᵝ": "compressed", "ⁿ": "nasal release", "ˡ": "lateral release",
    "\u0348": "tense", "\u0329": "syllabic", "\u032f": "non-syllabic", "\u031a": "unreleased",
    "\u0324": "breathy", "\u0330": "creaky", "\u033a": "apical", "\u033b": "laminal",
    "\u031f": "advanced", "\u0320": "retracted", "\u031d": "raised", "\u031e": "lowered",
    "\u0318": "advanced tongue root", "\u0319": "retracted tongue root", "\u0325": "voiceless",
    **dict.fromkeys("ɓɗᶑʄɠʛ", "implosive"), **dict.fromkeys("ɬɮɺǁ", "lateral"),
}  # fmt: skip
