"""Nothing of the user's is passed over in silence."""

import pytest
import xlsxwriter
from builders import notes, table, tones, write_audio, write_words

from phonoscope.errors import UsageError

ROWS = [["word", "phones"], ["cat", "k æ t"], ["kit", "k ɪ t"], [True, "t ɹ u"]]
UNITS = [["k", "æ", "t"], ["k", "ɪ", "t"], ["t", "ɹ", "u"]]


@pytest.fixture
def spoken(tmp_path):
    return write_words(tmp_path, ["cat", "kit", "true"])


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["lexicon.tsv", "lexicon.txt"])
def test_text_is_read_by_its_byte_order_mark(spoken, name, encoding):
    text = "\r\n".join(f"{word}\t{phones}" for word, phones in ROWS)
    (spoken / name).write_bytes(f"\ufeff{text}".encode(encoding))
    assert table(spoken, "words")["units"].to_list() == UNITS


def test_workbooks_are_read(spoken):
    write_workbook(spoken / "Lexicon.xlsx", notes=[["by Anna"]], words=[["My words"], [], *ROWS])
    assert table(spoken, "words")["units"].to_list() == UNITS
    write_audio(spoken / "long.wav", tones("abcdefgh"))
    listing = [
        ["file", "speaker", "word", "take", "start_s", "end_s"],
        ["long.wav", 7, "cat", 2, 0, 0.3],
    ]
    write_workbook(spoken / "recordings.xlsx", takes=listing)
    assert table(spoken, "recordings")["speaker", "take", "end_s"].row(0) == ("7", 2, 0.3)
    write_workbook(spoken / "Lexicon.xlsx", old=ROWS, new=ROWS)
    with pytest.raises(UsageError, match="both 'new' and 'old'"):
        table(spoken, "words")
    (spoken / "Lexicon.xlsx").write_text("word,phones")
    with pytest.raises(UsageError, match="unreadable"):
        table(spoken, "words")


def test_a_line_in_latin_1_matters_only_if_its_word_was_recorded(spoken):
    (spoken / "lexicon.dict").write_bytes("CAT  K AE1 T\nDÉJÀ  D EY2 ZH AA1".encode("latin-1"))
    assert table(spoken, "words")["units"][0].to_list() == ["K", "AE", "T"]
    write_words(spoken, ["déjà"])
    with pytest.raises(UsageError, match="line 2, is not UTF-8"):
        table(spoken, "words")


@pytest.mark.parametrize(
    "name",
    [
        "lexicon.csv.txt",
        "lexicon.xls",
        "lexicon (1).csv",
        "my_lexicon.tsv",
        "english_us_arpa.dict",
        "cmudict-0.7b",
        "recordings/lexicon.csv",
        "phonoscope.toml.txt",
        "recordings.csv.txt",
        "recordings - Sheet1.csv",
        "recordings.ods",
        "sql/mine.sql.txt",
        "expectations/words.json.txt",
        "carrier/anna/say.wav",
    ],
)
def test_a_file_that_looks_meant_for_us_stops_the_run(spoken, name):
    (spoken / name).parent.mkdir(parents=True, exist_ok=True)
    (spoken / name).write_text("word,phones")
    with pytest.raises(UsageError, match="is not read under that name"):
        table(spoken, "words")


@pytest.mark.parametrize("name", ["lexicon.dict", "phonoscope.toml", "recordings.csv"])
def test_a_dangling_link_stops_the_run(spoken, name):
    (spoken / name).symlink_to("unmounted/file")
    with pytest.raises(UsageError, match="is a link to unmounted"):
        table(spoken, "words")


def test_it_is_only_named_once_its_kind_is_read(study):
    for name in ("lexicon_notes.txt", "make_lexicon.py", "recordings.zip", "phonoscope.log"):
        (study / name).write_text("")
    assert notes(study, "provenance") == ""
    (study / "lexicon.csv").write_text("word,phones\npat,p a t\npit,p i t")
    write_workbook(study / "lexicon.xlsx", words=ROWS)
    assert notes(study, "provenance").endswith("not read:\n  lexicon.xlsx (read: lexicon.csv)")


def test_a_column_of_consonants_is_no_column_of_times(spoken):
    (spoken / "recordings.csv").write_text(
        "file,speaker,word,onset,voice onset time,duration\nanna/cat.wav,anna,cat,k,0.06,0.4"
    )
    assert table(spoken, "recordings")["onset"].to_list() == ["k"]
