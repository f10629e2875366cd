"""Whatever Praat opens."""

import numpy as np
import parselmouth
import pytest
from builders import RATE, configure, table, write_audio, write_textgrid

from phonoscope.errors import UsageError


def tier(pause="", first="pæt", second="bit"):
    return [(0.25, pause), (0.5, first), (0.75, pause), (1, second)]


@pytest.fixture
def grid(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, RATE)
    return write_audio(tmp_path / "readings" / "anna" / "list.wav", noise).with_suffix(".TextGrid")


def takes(grid):
    cuts = table(grid.parents[2], "reading_cuts")
    return cuts["reason"][0] or cuts["word", "start_s", "end_s"].rows()


RIGHT = [("pæt", 0.25, 0.5), ("bit", 0.75, 1)]


@pytest.mark.parametrize(
    "tiers",
    [
        {"words": tier()},
        {"words": tier("xxx")},
        {"silences": tier("silent")},
        {"words": tier(first="p\\aet")},
        {"Mary": tier(), "John": [(1, "")]},
        {"ORT-MAU": tier(), "KAN-MAU": tier(first="p { t"), "MAU": tier("<p:>", "{", "I")},
        {"anna - words": tier(), "anna - phones": [(0.5, "p"), (0.5, "sp"), (1, "a")]},
        {"words": tier(), "notes": [(1, 'she said ""so""\nsee item [2]')]},
    ],
)
def test_the_word_tier_is_found(grid, tiers):
    write_textgrid(grid, 1, **tiers)
    assert takes(grid) == RIGHT


@pytest.mark.parametrize("form", ["text", "short text", "binary", "chronological text"])
def test_every_form_that_praat_saves_is_read(grid, form):
    original = parselmouth.read(str(write_textgrid(grid, 1, words=tier())))
    parselmouth.praat.call(original, f"Save as {form} file", str(grid))
    assert takes(grid) == RIGHT


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig"])
def test_encodings_and_exponents(grid, encoding):
    text = write_textgrid(grid, 1, words=tier()).read_text("utf-8")
    grid.write_bytes(text.replace("0.25", "2.5e-01").encode(encoding))
    assert takes(grid) == RIGHT


def test_silent_is_a_word_where_pauses_have_no_label(grid):
    write_textgrid(grid, 1, words=tier(first="silent"))
    assert takes(grid)[0] == ("silent", 0.25, 0.5)


def test_what_is_not_a_word_tier_is_refused(grid):
    write_textgrid(grid, 1, silences=tier("silent", "sounding", "sounding"))
    assert "no labelled word" in takes(grid)
    write_textgrid(grid, 1, phones=tier())
    assert "needs one interval tier" in takes(grid)
    grid.write_bytes(grid.with_suffix(".wav").read_bytes())
    assert "holds no TextGrid" in takes(grid)


def test_a_setting_names_an_unclear_tier(grid, tmp_path):
    write_textgrid(grid, 1, Mary=tier(), John=tier(first="no"))
    assert "name the right one as [pairs] word_tier" in takes(grid)
    configure(tmp_path, ["unused"], pairs={"word_tier": "mary"})
    assert takes(grid) == RIGHT
    configure(tmp_path, ["unused"], pairs={"word_tier": "Marie"})
    with pytest.raises(UsageError, match="nearest is 'Mary'"):
        takes(grid)
