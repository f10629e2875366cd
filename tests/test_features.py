"""Phonetic features, against the IPA chart."""

from dataclasses import astuple

import pytest
from builders import configure, table, write_words

from phonoscope.speech.lexicon.alphabets import ARPABET, Alphabet
from phonoscope.speech.lexicon.features import Features, describe
from phonoscope.speech.lexicon.pronunciation import Notation

UNMARKED = {None, "unaspirated", "short", "oral", "plain", "unrounded"}
# The phone sets of the Montreal Forced Aligner's dictionaries (McAuliffe and Sonderegger, CC BY
# 4.0): English 3.1, Russian 3.1, Czech 3.3, and 3.0 of the others.
MFA = {
    "english": """a aj aw aː b bʲ c cʰ cʷ d dʒ dʲ d̪ e ej eː f fʲ h i iː j k kp kʰ kʷ l m mʲ m̩ n o
        ow oː p pʰ pʲ pʷ s t tʃ tʰ tʲ tʷ t̪ u uː v vʲ w z æ ç ð ŋ ɐ ɑ ɑː ɒ ɒː ɔ ɔj ɖ ə əw ɚ ɛ ɛː ɜ ɜː
        ɝ ɟ ɟʷ ɡ ɡʷ ɪ ɫ ɲ ɹ ɾ ʃ ʈ ʈʲ ʈʷ ʉ ʉː ʊ ʋ ʎ ʒ θ""",
    "mandarin": """a aj aw e ej f i j k kʰ kʷ l m mʲ m̩ n n̩ o ow p pʰ pʲ pʷ s t ts tsʰ tɕ tɕʰ tɕʷ tʰ
        tʲ tʷ u w x xʷ y z̩ ŋ ŋ̍ ɕ ɕʷ ə ɥ ɲ ɻ ʂ ʈʂ ʈʂʰ ʎ ʐ ʐ̩ ʔ""",
    "korean": """b bʲ bʷ c cʰ cʰː c͈ d dʑ dʑʷ dʲ dʷ e eː h i iː j k kʰ kʰː kʷ kʷː k̚ k͈ k͈ʷ k͈ː m mʲ
        mʲː mː n nː o oː p pʰ pʰː pʲ pʲː pʷ p̚ p͈ p͈ʲ s sʰ sʰː sʷ sː s͈ s͈ʷ t tɕ tɕʰ tɕʰː tɕʷ tɕʷː tɕː
        tɕ͈ tɕ͈ʷ tɕ͈ː tʰ tʰː tʲ tʷ tʷː t̚ t͈ t͈ʲ t͈ː u uː w x ç ŋ ɐ ɕʰ ɕ͈ ɛ ɛː ɟ ɡ ɡʷ ɣ ɥ ɦ ɨ ɨː ɭ ɭː ɰ ɲ
        ɸ ɸʷ ɾ ɾʲ ɾʷ ʌ ʌː ʎ ʎː ʝ β βʷ""",
    "japanese": """a aː b bʲ bʲː bː c cː d dz dzː dʑ dʑː dʲ dʲː dː e eː h hː i iː i̥ j k kː m mʲ mʲː
        mː n nː o oː p pʲ pʲː pː s sː t ts tsː tɕ tɕː tʲ tʲː tː v vʲ w wː z ç çː ŋ ɕ ɕː ɟ ɟː ɡ ɡː ɨ
        ɨː ɨ̥ ɯ ɯː ɯ̥ ɰ̃ ɲ ɲː ɴ ɴː ɸ ɸʲ ɸʲː ɸː ɾ ɾʲ ɾʲː ɾː ʑ ʔ""",
    "czech": """a aw aː b c d dz dʒ ew f iː j k l l̩ m m̩ n n̩ o ow oː p r r̝ r̝̊ r̩ s t ts tʃ u uː v x z
        ŋ ə ɛ ɛː ɟ ɡ ɦ ɪ ɲ ʃ ʒ ʔ""",
    "french": "a b c d dʒ e f i j k l m mʲ n o p s t ts tʃ u v w y z ø ŋ œ ɑ ɑ̃ ɔ ɔ̃ ə ɛ ɛ̃ ɟ ɡ ɥ ɲ ʁ "
    "ʃ ʎ ʒ",
    "russian": """a b bʲ bʲː bː c cː dzʲː dʐː dʲ dʲː d̪ d̪z̪ d̪z̪ː d̪ː e f fʲ fʲː fː i j jː k kː m mʲ mʲː
        mː n̪ n̪ː o p pʲ pʲː pː r rʲ rʲː rː sʲ sʲː s̪ s̪ː tsʲ tɕ tɕː tʂ tʂː tʲ tʲː t̪ t̪s̪ t̪s̪ː t̪ː u v vʲ
        vʲː vː x xː zʲ zʲː z̪ z̪ː æ ç ɐ ɕ ɕː ə ɛ ɟ ɟː ɡ ɡː ɣ ɨ ɪ ɫ ɫː ɲ ɲː ɵ ʂ ʂː ʉ ʊ ʎ ʎː ʐ ʐː ʑː""",
    "vietnamese": """a aː c e eː f h i iə iː j k kp k̚ l m n o oː p p̚ s t tɕ tʰ t̚ u uə uː v w x z ŋ
        ŋm ɓ ɔ ɔː ɗ ə əː ɛː ɣ ɨ ɨə ɨː ɲ ʔ""",
    "german": """a aj aw aː b c cʰ d eː f h iː j k kʰ l l̩ m m̩ n n̩ oː p pf pʰ s t ts tʃ tʰ uː v x yː
        z ç øː ŋ œ ɐ ɔ ɔʏ ə ɛ ɟ ɡ ɪ ɲ ʁ ʃ ʊ ʏ""",
}
TONES = [
    "˥",
    "˥˩",
    "˧",
    "˧˥",
    "˨˩˦",
    "˩",
    "˦˥",
    "˨ˀ˥",
    "˨˦",
    "˨˨",
    "˨˩",
    "˨˩ˀ",
    "˨˩˨",
]  # of its Mandarin and Vietnamese
# Written out by class, where the source goes by the chart's cells.
CLASSES = {
    "manner": {
        "stop": "p b t d ʈ ɖ c ɟ k ɡ kp ʔ ɓ ɗ",
        "affricate": "pf ts dz tʃ dʒ tɕ dʑ tʂ ʈʂ dʐ",
        "fricative": "ɸ β f v θ ð s z ʃ ʒ ʂ ʐ ɕ ʑ ç ʝ x ɣ ʁ h ɦ",
        "nasal": "m n ɲ ŋ ɴ ŋm",
        "lateral": "l ɫ ɭ ʎ",
        "trill or tap": "r ɾ",
        "approximant": "w j ɥ ɰ ʋ ɹ ɻ",
    },
    "place": {
        "bilabial": "p b m ɸ β ɓ",
        "labiodental": "f v pf ʋ",
        "dental": "θ ð",
        "alveolar": "t d n s z ts dz l ɫ r ɾ ɹ ɗ",
        "postalveolar": "ʃ ʒ tʃ dʒ",
        "retroflex": "ʈ ɖ ʂ ʐ tʂ ʈʂ dʐ ɭ ɻ",
        "alveolo-palatal": "ɕ ʑ tɕ dʑ",
        "palatal": "c ɟ ɲ ç ʝ j ʎ",
        "labial-palatal": "ɥ",
        "velar": "k ɡ ŋ x ɣ ɰ",
        "labial-velar": "w kp ŋm",
        "uvular": "ɴ ʁ",
        "glottal": "ʔ h ɦ",
    },
    "height": {"high": "i y ɪ ʏ ɨ ʉ ɯ u ʊ", "mid": "e ø ɛ œ ə ɚ ɜ ɝ ɵ o ɔ ʌ", "low": "a æ ɐ ɑ ɒ"},
    "backness": {
        "front": "i y ɪ ʏ e ø ɛ œ a æ",
        "central": "ɨ ʉ ə ɚ ɜ ɝ ɵ ɐ",
        "back": "ɯ u ʊ o ɔ ʌ ɑ ɒ",
    },
    "rounding": {"rounded": "y ʏ ʉ u ʊ ø œ ɵ o ɔ ɒ", "unrounded": "i ɪ ɨ ɯ e ɛ ə ɚ ɜ ɝ ʌ a æ ɐ ɑ"},
}
VOICELESS = [
    "p",
    "t",
    "ʈ",
    "c",
    "k",
    "kp",
    "ʔ",
    "pf",
    "ts",
    "tʃ",
    "tɕ",
    "tʂ",
    "ʈʂ",
    "ɸ",
    "f",
    "θ",
    "s",
    "ʃ",
    "ʂ",
    "ɕ",
    "ç",
    "x",
    "h",
]
MARKS = str.maketrans("", "", "ʰʲʷː\u0303\u030a\u030d\u031a\u031d\u0325\u0329\u032a\u0348")


@pytest.mark.parametrize("language", MFA)
def test_every_phone_of_the_aligners_dictionaries_has_its_features(language):
    notation = Notation(Alphabet.IPA)
    for phone in MFA[language].split():
        found, base = describe(phone), phone.translate(MARKS)
        is_vowel = notation.is_vowel(phone)
        base = base[0] if is_vowel else base
        expected = {
            feature: next(
                (name for name, members in classes.items() if base in members.split()), None
            )
            for feature, classes in CLASSES.items()
        }
        if "\u032a" in phone:
            expected["place"] = "dental"
        assert {feature: getattr(found, feature) for feature in CLASSES} == expected, phone
        assert bool(found.height) == is_vowel != bool(found.manner), phone
        assert (found.voicing == "voiceless") == (base in VOICELESS or "\u030a" in phone), phone
        assert (found.aspiration == "aspirated") == ("ʰ" in phone), phone
        assert (found.length == "long") == ("ː" in phone), phone
        assert (found.nasality == "nasalised") == ("\u0303" in phone), phone
        for tone in TONES if is_vowel or "syllabic" in found.secondary else ():
            form = notation.read([phone + tone])
            assert (form.units, form.tones) == ((phone,), (tone,))


@pytest.mark.parametrize(
    ("phone", "features"),
    [
        ("g", "voiced velar stop"),
        ("t͡ʃʰ", "voiceless postalveolar affricate aspirated"),
        ("ⁿd", "voiced alveolar stop prenasalised"),
        ("mb", "voiced bilabial stop prenasalised"),
        ("t̪ˠ", "voiceless dental stop velarised"),
        ("kʼ", "voiceless velar stop ejective"),
        ("β̞", "voiced bilabial approximant"),
        ("ǃ", "voiceless postalveolar click"),
        ("ä", "low central"),
        ("ɔ̃ː", "mid back long nasalised rounded"),
    ],
)
def test_features(phone, features):
    assert " ".join(each for each in astuple(describe(phone)) if each not in UNMARKED) == features


@pytest.mark.parametrize("phone", ["", "?", "ks", "st", "h̩͡ŋ", "an", "t̼", "k̪", "ʰ", "˥", "ɧ", "r\\"])
def test_a_phone_that_is_understood_only_in_part_has_none(phone):
    assert describe(phone) == Features()


def test_all_of_arpabet_has_features():
    assert all(describe(ipa) != Features() for ipa in ARPABET.values())


def test_letters_that_are_not_as_in_ipa_have_none(tmp_path):
    features = table(write_words(tmp_path, ["cä", "gñ"]), "unit_features")
    assert dict(features["unit", "manner"].rows()) == {"c": None, "g": "stop", "ä": None, "ñ": None}


def test_a_pair_differs_in_the_features_of_its_two_phones(tmp_path):
    phones = {"p": "p", "ph": "pʰ", "b": "b", "m": "m", "bj": "bʲ"}
    configure(write_words(tmp_path, phones), ["unused"])
    rows = (f"{word}\t{phone} a" for word, phone in phones.items())
    (tmp_path / "lexicon.dict").write_text("\n".join(rows), encoding="utf-8")
    alone = table(tmp_path, "stg_pair_features").filter("is_only_change")
    assert alone["word_a", "word_b", "feature"].rows() == [
        ("b", "bj", "secondary"),
        ("b", "m", "manner"),
        ("b", "p", "voicing"),
        ("p", "ph", "aspiration"),
    ]
