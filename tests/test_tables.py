"""recordings.csv and lexicons, as people save them."""

import numpy as np
import pytest
from builders import RATE, configure, make, query, table, tones, write_audio

from phonoscope.errors import UsageError

LISTING = """file,speaker,word,take,start_s,end_s,dialect
long.wav,anna,NA,1,0,0.25,north
long.wav,anna,ma,2,0.5,0.75,007
"""


@pytest.fixture
def listed(tmp_path):
    write_audio(tmp_path / "long.wav", tones("abcdefghijkl"))
    return tmp_path


def takes(root, text):
    (root / "recordings.csv").write_bytes(text.encode())
    columns = ("speaker", "word", "take", "start_sample", "end_sample", "dialect")
    return table(root, "recordings").select(columns).rows()


@pytest.mark.parametrize(
    "text",
    [
        LISTING,
        "\ufeff" + LISTING.replace("\n", "\r\n"),
        LISTING.replace(",", ";").replace("0.", "0,"),
        LISTING.replace(",", "\t"),
        "```csv\n" + LISTING.replace("anna,ma", "Anna,m\u200ba") + "```",
        LISTING.replace(",", " , "),
        "Session 1, north,,\n\n" + LISTING.replace("\n", ",,\n,,,\n"),
        LISTING.replace(
            "file,speaker,word,take,start_s,end_s,dialect",
            "File,SPEAKER,Word,Take,Start (s),End,Dialect",
        ),
        LISTING.replace("start_s,end_s", "Begin Time - ss.msec,End Time - ss.msec"),
        LISTING.replace(",1,", ",1.0,").replace("0.75", "0:00.75").replace("long", ".\\long"),
    ],
)
def test_a_listing_reads_the_same_however_it_is_saved(listed, text):
    assert takes(listed, text) == [
        ("anna", "NA", 1, 0, 4000, "north"),
        ("anna", "ma", 2, 8000, 12000, "007"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("speaker", "talker", "needs a header row"),
        ("0.25", "0,25", "line 2: there are more cells"),
        ("0.75", "soon", "line 3: end_s 'soon'"),
        ("0.75", "0.4", "not after start_s"),
        (",2,", ",two,", "take 'two'"),
        ("anna,ma", ",ma", "line 3: 'speaker' is empty"),
        ("start_s", "start_ms", "column 'start_ms'"),
        ("start_s,end_s", "Onset (sec),Offset (sec)", "column 'offset_sec'"),
        ("start_s,end_s", "word_start,word_end", "column 'word_end'"),
        ("end_s", "Duration", "column 'duration'"),
        ("start_s,end_s", "Anfang,Ende", "cannot be both 'na' and 'ma'"),
        ("dialect", "word", "two columns"),
        ("NA", '"NA', "unclosed quote"),
    ],
)
def test_a_wrong_listing_is_named(listed, old, new, message):
    with pytest.raises(UsageError, match=message):
        takes(listed, LISTING.replace(old, new))


def test_a_cut_gives_what_its_own_file_would(study):
    samples = np.round(tones("pat", 3) * 32768) / 32768
    write_audio(study / "recordings" / "ben" / "pat.wav", samples)
    write_audio(
        study / "recordings" / "raw" / "a.flac", np.r_[np.zeros(RATE), samples, np.zeros(99)]
    )
    write_audio(study / "recordings" / "raw" / "b.flac", samples)
    (study / "recordings.csv").write_text(
        "file,speaker,word,start_s,end_s,sex,path length\n"
        f"raw/a.flac,cy,pat,1,{1 + len(samples) / RATE},f,3\n"
        "raw/a.flac,cy,pit,1,9,f\nc.wav,cy,bat\n"
    )
    make(study)
    assert query(
        study, "select sex, path_length, same_audio_as from recordings where speaker = 'cy'"
    ) == [("f", "3", "ben/pat_1")]
    why = [reason for (reason,) in query(study, "select reason from rejected_recordings")]
    assert [reason[:22] for reason in why] == [
        "unreadable: No such fi",
        "cy/pit_1: the cut runs",
        "not in recordings.csv,",
    ]


@pytest.fixture
def spoken(tmp_path):
    for word in ("cat", "Kit", "kid", "read"):
        write_audio(tmp_path / "recordings" / "anna" / f"{word}.wav", tones(word))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lexicon.csv", "word,phones\ncat,K AE1 T\nkit,K IH2 T\nkid,K IH1 D\nread,R IY1 D"),
        (
            "Lexicon.CSV",
            "Phones;Word\nk ae t;CAT\nk ih t;KIT\nk  ih d;KID\nr iy d;READ\nr iy d;read",
        ),
        ("lexicon.csv", "word,phones\ncat,kæt\nkit,[ˈkɪt]\nkid,k ɪ d\nread,ɹiːd"),
        ("lexicon.txt", "Word\tPhones\tGloss\ncat\tk æ t\tpet\nkit\tk ɪ t\tset\nkid\tk ɪ d\tchild"),
        ("lexicon.txt", '"cat"\t"9E-01"\t"k æ t"\nkit\t1e-05\tk ɪ t\nkid\t0,5\tk ɪ d'),
        ("lexicon.csv", "word,phones\ncat,/ˈk æ t/\nkit,ˈ k ɪ t\nkid,k ˈɪ d\nread,ɹ iː d"),
        (
            "lexicon.dict",
            ";;; CMUdict\nCAT  K AE1 T\nKIT  K IH1 T # a set\n"
            "KID  K IH1 D\nREAD  R IY1 D\nREAD(2)  K EH1 D",
        ),
        (
            "lexicon.txt",
            "cat\tkʰ æ t\nkit\t1\t0.2\t1.0\t1.0\tkʰ ɪ t\nkid\t0.99\tkʰ ɪ d\n"
            "read\t0.1\tkʰ ɛ d\nread\t0.9\tɹ iː d",
        ),
    ],
)
def test_every_kind_of_lexicon_gives_the_same_pairs(spoken, name, text):
    (spoken / name).write_text(text, encoding="utf-8")
    assert table(spoken, "minimal_pairs").drop("unit_a", "unit_b").rows() == [
        ("Kit", "cat", 1, 3, "vowel"),
        ("Kit", "kid", 2, 3, "consonant"),
    ]


def test_a_dictionary_with_commas_is_named(spoken):
    (spoken / "lexicon.txt").write_text("cat,k a t\nkit,k i t")
    with pytest.raises(UsageError, match="has commas or semicolons"):
        table(spoken, "words")


def test_a_table_overrides_a_dictionary(spoken):
    (spoken / "lexicon.dict").write_text("KID K IH1 D\nREAD R IY1 D\nREAD(2) R EH1 D")
    assert "read: R IY D, not R EH D" in make(spoken, "words").ensure("words").notes[0]
    (spoken / "lexicon.csv").write_text("word,phones\nread,R EH D")
    assert table(spoken, "words").filter(word="read")["units"].to_list() == [["R", "EH", "D"]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cat,k ? t\nkit,k ? t", "which Excel writes for IPA letters"),
        ("cat,к а т\nkit,к и т", "neither IPA nor ARPAbet"),
        ("cat,1 n\nkit,k 1 n", "neither IPA nor ARPAbet"),
        ("cat,k æ t\ncat,k a t", "Keep the one that was spoken"),
        ("cat,k { t\nkit,k I t", "neither IPA nor ARPAbet"),
    ],
)
def test_an_ambiguous_lexicon_is_refused(spoken, rows, message):
    (spoken / "lexicon.csv").write_text(f"word,phones\n{rows}", encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        table(spoken, "words")


def test_another_alphabet_works_once_its_vowels_are_listed(spoken):
    (spoken / "lexicon.csv").write_text("word,phones\ncat,k { t\nKit,k I t")
    configure(spoken, ["unused"], pairs={"vowels": ["{", "I"]})
    assert table(spoken, "minimal_pairs")["change"].to_list() == ["vowel"]
