"""Units, tones and stress in other languages and scripts."""

import polars as pl
import pytest
from builders import configure, make, notes, query, table, write_words

from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.speech.lexicon.alphabets import alphabet_of


def pairs_of(root, words, lexicon=None, **settings):
    write_words(root, words.split("|") if "|" in words else words.split())
    configure(root, ["log-mel"], pairs=settings)
    if lexicon:
        (root / "lexicon.dict").write_text(lexicon, encoding="utf-8")
    rows = table(root, "minimal_pairs")["word_a", "word_b", "change", "different_at"].rows()
    return {f"{a}/{b} {change} {at}".removesuffix(" None") for a, b, change, at in rows}


@pytest.mark.parametrize(
    ("words", "tones", "pairs"),
    [
        ("ma1 ma2 mi2 ba1", False, {"ma1/ma2 tone", "ma2/mi2 vowel 1", "ba1/ma1 consonant 0"}),
        ("pâte pate", False, {"pate/pâte vowel 1"}),
        ("má mà mí", False, {"mà/má vowel 1", "má/mí vowel 1", "mà/mí vowel 1"}),
        ("má mà mí", True, {"mà/má tone", "má/mí vowel 1"}),
        ("tô tố to tả", True, {"tô/tố tone", "to/tô vowel 1"}),
        ("hoà hòa hóa", True, {"hoà/hóa tone", "hòa/hóa tone"}),
        ("mâa màa", True, {"màa/mâa tone"}),
        ("háshi hashí", True, {"hashí/háshi tone"}),
        ("ma˥ ma˧˥ mi˥", False, {"ma˥/ma˧˥ tone", "ma˥/mi˥ vowel 1"}),
        ("дом дым том", False, {"дом/дым vowel 1", "дом/том consonant 0"}),
        ("мат мать мой мол", False, {"мат/мать consonant 2", "мой/мол consonant 2"}),
        ("πόνος πένος μόνος", False, {"πένος/πόνος vowel 1", "μόνος/πόνος consonant 0"}),
        ("불 풀 산 발 알", False, {"불/풀 consonant 0", "발/불 vowel 1"}),
        ("byt bit yam jam", False, {"bit/byt vowel 1", "jam/yam consonant 0"}),
        ("İki iki eki Işık ışık aşık", False, {"eki/iki vowel 0", "aşık/ışık vowel 0"}),
    ],
)
def test_pairs_by_spelling(tmp_path, words, tones, pairs):
    assert pairs_of(tmp_path, words, tones=tones) == pairs


@pytest.mark.parametrize(
    ("lexicon", "pairs"),
    [
        ("a\t/bɛ̃/\nb\t/pɛ̃/\nc\t/ʃɔkɔla/\nd\t/wi/, /ui/", {"a/b consonant 0"}),
        ("a\t/ˈtʃɪp/\nb\t/ˈʃɪp/\nc\t/ˈtʃaɪp/\nd\t/ˈtsɪp/", {"a/b consonant 0", "a/c vowel 1"}),
        ("a\tm aː ˧\nb\tm aː ˦˥\nc\tpʰ aː ˧\nd\tm iː ˩", {"a/b tone", "a/c consonant 0"}),
        ("a\tm a˥ n\nb\tm a˧˥ n\nc\tm a˥ ŋ\nd\tʂ ʐ̩˥", {"a/b tone", "a/c consonant 2"}),
        ("a\tb á\nb\tb à\nc\tɡ á\nd\tɡ ɔ̀", {"a/b tone", "a/c consonant 0"}),
        ("a m ao1\nb m ao2\nc b ao1\nd p ao2", {"a/b tone", "a/c consonant 0", "b/d consonant 0"}),
        ("a zhong1\nb zhong4\nc song1\nd ni3 hao3", {"a/b tone", "a/c consonant 0"}),
        ("a m a 1\nb m a 3\nc m i 3\nd n i 3 h ao 3", {"a/b tone", "b/c vowel 1"}),
        ("a\tˈp a . p a\nb\tp a . ˈp a\nc\tˈp a . t a\nd\ti", {"a/b stress", "a/c consonant 2"}),
        ("a IH1 N S ER0 T\nb IH2 N S ER1 T\nc IH1 N S ER2 T\nd AY1", {"a/b stress", "b/c stress"}),
        ("a\tɡ u t\nb\tg u t\nc\tg u ‿ d\nd\ti", {"a/c consonant 2", "b/c consonant 2"}),
        ("a\tt͡ʃ iː\nb\ttʃ i:\nc\tʧ u\nd\ti", {"a/c vowel 1", "b/c vowel 1"}),
    ],
)
def test_pairs_by_a_dictionary(tmp_path, lexicon, pairs):
    assert pairs_of(tmp_path, "a b c d", lexicon) == pairs


def test_a_headword_may_hold_a_space(tmp_path):
    lexicon = "con cá\t0.9\tk ɔ n k aː\ncon\t1\tk ɔ n\nson\t1.0\t0.1\t1\t1.0\ts ɔ n"
    assert pairs_of(tmp_path, "con cá|con|son", lexicon) == {"con/son consonant 0"}
    assert table(tmp_path, "words")["units"].list.len().to_list() == [3, 5, 3]


def test_a_digit_may_be_a_phone(tmp_path):
    lexicon = "eun\t1 n\nan\ta n\ngeun\tk 1 n"
    assert pairs_of(tmp_path, "eun an geun", lexicon, vowels=["a", "1"]) == {"an/eun vowel 0"}
    (tmp_path / "lexicon.dict").write_text("eun\t1n\nan\tan\ngeun\tk1n")
    with pytest.raises(UsageError, match="Put spaces between phones"):
        table(tmp_path, "words")


@pytest.mark.parametrize(
    ("entries", "alphabet"),
    [
        ("m ao1|m ao2", "pinyin"),
        ("M AO1|M AO2|M AO3", "pinyin"),
        ("m ao1|b ao1|er2", "pinyin"),
        ("zh ōng|zh òng", "pinyin"),
        ("k ao1 t|b ao1 t", "arpabet"),
        ("L AO1|S AO1", "arpabet"),
        ("b iy1|s iy1", "arpabet"),
        ("pʰ a1|p a1", "ipa"),
    ],
)
def test_pinyin_is_told_from_arpabet(entries, alphabet):
    assert alphabet_of(entry.split() for entry in entries.split("|")) == alphabet


@pytest.mark.parametrize("words", ["कल खल", "มา มี", "سار صار", "かき かぎ", "妈 马"])
def test_a_script_that_is_no_alphabet_needs_a_lexicon(tmp_path, words):
    with pytest.raises(PhonoscopeError, match="not its sounds; add a lexicon"):
        pairs_of(tmp_path, words)


@pytest.mark.parametrize(
    "names",
    [
        "0_theo_0 1_theo_0",
        "cmn-ma1 cmn-ma2",
        "arctic_a0001 arctic_a0002",
        "001 002",
        "sa1 sx13 sx14",
        "en-pat en-bat en-pit",
        "pat_anna bat_anna",
        "pat_loud bat_loud pat_soft bat_soft",
    ],
)
def test_names_that_carry_more_than_the_word_make_no_pairs(tmp_path, names):
    with pytest.raises(PhonoscopeError, match=r"recordings\.csv"):
        pairs_of(tmp_path, names)


def test_a_few_compounds_are_words(tmp_path):
    pairs = pairs_of(tmp_path, "pat bat pit ice_cream ice-dream p?t")
    assert pairs == {"bat/pat consonant 0", "pat/pit vowel 1", "ice-dream/ice_cream consonant 3"}


def test_each_run_says_what_the_units_are(tmp_path):
    pairs_of(tmp_path, "ma1 ma2")
    assert "Units are letters, as there is no lexicon. Final digits" in notes(tmp_path, "words")
    pairs_of(tmp_path, "ma1 ma2", "ma1 m a1\nma2 m a2")
    assert notes(tmp_path, "words") == "Units are phones, from lexicon.dict (pinyin)."


def test_tone_pairs_are_measured_and_reported_but_are_in_no_correlation(tmp_path):
    pairs_of(tmp_path, "ma1 ma2 mi1 mi2 ba1 ba2 bi1")
    make(tmp_path, "report")
    kinds = "select change, n_pairs from change_summary where measure = 'cosine'"
    assert dict(query(tmp_path, kinds)) == {"consonant": 3, "vowel": 3, "tone": 3}
    counts = "select distinct n_pairs, n_position_pairs, n_consonant_pairs from layer_correlations"
    assert query(tmp_path, counts) == [(9, 6, 6)]
    assert query(tmp_path, "from check_results where not passed") == []
    assert table(tmp_path, "unit_features").select(pl.col("voicing").is_null().all()).item()
    assert "3 consonant, 3 tone, 3 vowel" in (tmp_path / "report" / "index.html").read_text("utf-8")
    assert list(tmp_path.glob("report/figures/kinds-of-change*.png"))
