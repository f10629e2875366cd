"""Prompts, and readings put together from real words."""

import re
from collections import Counter

import numpy as np
import polars as pl
import pytest
import soxr
from builders import buzz, command, configure, make, query, table, write_audio
from pages import RATE, puff, read_aloud, talker, without_margins

from phonoscope.analyses.pairs.readings.annotation import as_textgrid
from phonoscope.analyses.pairs.readings.pages import groups_from, write_pages
from phonoscope.analyses.pairs.readings.prompts import read_pages
from phonoscope.analyses.pairs.readings.verdict import Cut
from phonoscope.errors import UsageError
from phonoscope.speech.audio.textgrids import TextGrid
from phonoscope.study.folder import Study

PATTERN = "{f,k,m,n,p,s,t}{a,e,i,o,u}{f,k,m,n,p,s,t}"


def prompts_of(root):
    return [prompt for page in read_pages(Study.at(root)).values() for prompt in page]


def test_prompts_from_a_pattern(tmp_path):
    assert command("prompts", tmp_path, PATTERN).returncode == 0
    prompts = prompts_of(tmp_path)
    assert [prompt.filler for prompt in prompts] == [False, False, False, False, True] * 245
    assert set(Counter(p.word for p in prompts if not p.filler).values()) == {4}
    assert [p.take for p in prompts if p.word == "nan" and not p.filler] == [1, 2, 3, 4]
    assert command("prompts", tmp_path, PATTERN).returncode == 0  # seeded, so nothing differs
    refused = command("prompts", tmp_path, PATTERN, "--seed", 1)
    assert (refused.returncode, "exists" in refused.stderr) == (2, True)
    assert prompts_of(tmp_path) == prompts


def test_prompts_from_a_list_stay_text(tmp_path):
    words = {"<b>a</b>", "=1+1", "-ing", "pɪt", "null"}
    (tmp_path / "list.txt").write_text("\n\n".join(words), encoding="utf-8")
    page, sheet = write_pages(
        Study.at(tmp_path), groups_from(str(tmp_path / "list.txt"), 2, 4, 0), 10, "page"
    )
    assert {prompt.word for prompt in prompts_of(tmp_path)} == words
    assert "\n=" not in page.read_text(encoding="utf-8")
    assert "&lt;b&gt;a" in sheet.read_text(encoding="utf-8")


@pytest.mark.parametrize("source", ["{a,b", "{a}", "no-such-file", "{a,b,c,d,e,f,g,h,i,j}" * 9])
def test_wrong_patterns_are_refused(source):
    with pytest.raises(UsageError):
        groups_from(source, 4, 4, 0)


def test_the_thesis_list_is_imported_as_it_stands(shared, tmp_path):
    source = shared / "thesis-results" / "all_words.csv"
    assert command("prompts", tmp_path, source).returncode == 0
    prompts = prompts_of(tmp_path)
    assert [p.word for p in prompts] == pl.read_csv(source, infer_schema=False)["Value"].to_list()
    assert [p.filler for p in prompts] == [False, False, False, False, True] * 245


@pytest.fixture(scope="module")
def pool(shared):
    words = talker(shared / "rhyme-test" / "recordings" / "M3")
    return [words[index] for index in np.random.default_rng(5).permutation(len(words))]


def record(root, name, prompted, spoken=None, seed=0, snr_db=None, pauses_s=(0.3, 2)):
    (root / "prompts").mkdir(exist_ok=True)
    rows = [f"{word},{'x' if n % 5 == 4 else ''}" for n, (word, _) in enumerate(prompted)]
    (root / "prompts" / f"{name}.csv").write_text("\n".join(["word,filler", *rows]))
    page = read_aloud(spoken or prompted, np.random.default_rng(seed), snr_db, pauses_s)
    write_audio(root / "readings" / "M3" / f"{name}.wav", page.samples)
    return page


@pytest.mark.parametrize("name", ["F1", "F3", "M3"])
def test_words_are_cut_whole(shared, tmp_path, name):
    words = talker(shared / "rhyme-test" / "recordings" / name)
    hard = [each for each in words if each[0].endswith(("k", "ke", "p")) or each[0].startswith("f")]
    page = record(tmp_path, "page", hard, snr_db=30)
    cuts = table(tmp_path, "reading_cuts")
    assert cuts["word"].to_list() == page.words
    found, placed, audible = (
        cuts["start_s", "end_s"].to_numpy(),
        np.array(page.placed),
        np.array(page.audible),
    )
    assert np.mean(np.abs(found - audible) <= 0.06) >= 0.95
    assert np.all(np.abs(found - np.clip(found, placed[:, :1], placed[:, 1:])) < 0.03)


def test_readings_become_takes_and_a_doubtful_page_is_left_out(pool, tmp_path, tiny_model):
    configure(tmp_path, [tiny_model])
    record(tmp_path, "page-1", pool[:50])
    record(tmp_path, "page-2", pool[50:100], pool[50:70] + pool[71:100])
    make(tmp_path)
    takes = query(tmp_path, "select word from recordings order by start_s")
    assert takes == [(word,) for n, (word, _) in enumerate(pool[:50]) if n % 5 != 4]
    ((path, reason),) = query(tmp_path, "from rejected_recordings")
    assert path == "readings/M3/page-2.wav"
    assert f"'{pool[70][0]}' (word 21) seems skipped" in reason
    assert not list((tmp_path / ".phonoscope").rglob("*.wav"))

    # The proposal counts only once its question marks are gone.
    proposed = tmp_path / "report" / "readings" / "M3" / "page-2.TextGrid"
    assert proposed.with_suffix(".png").exists()
    beside = tmp_path / "readings" / "M3" / "page-2.TextGrid"
    beside.write_text(proposed.read_text())
    assert "remove the question marks" in table(tmp_path, "rejected_recordings")["reason"][0]
    beside.write_text(beside.read_text().replace('?"', '"'), encoding="utf-16")
    second = table(tmp_path, "recordings").filter(path=path).sort("start_s")
    assert second["word"].to_list() == [
        w for n, (w, _) in enumerate(pool[50:100]) if n % 5 != 4 and n != 20
    ]


@pytest.mark.parametrize(
    ("slip", "doubt"),
    [
        (lambda words, cough: words[1:], "seems skipped"),
        (lambda words, cough: words[:-1], "seems skipped"),
        (lambda words, cough: words[:31] + words[30:], "seems extra"),
        (lambda words, cough: [*words[:9], cough, *words[9:]], "cough"),
        (lambda words, cough: [*words[:9], cough, *words[10:]], "49 words heard"),
        (lambda words, cough: words[:10] + words[11:31] + words[30:], "50 words heard for 50"),
        (lambda words, cough: words[::-1], "50 words heard for 50"),
    ],
)
def test_a_slip_never_labels_a_take(pool, tmp_path, slip, doubt):
    cough = ("cough", 0.04 * puff(0.3, np.random.default_rng(0)))
    record(tmp_path, "page", pool[:50], slip(pool[:50], cough))
    cuts = table(tmp_path, "reading_cuts")
    assert cuts["word"].to_list() == [None]
    assert doubt in cuts["reason"][0]


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.r_[np.zeros(3 * RATE), x, np.zeros(3 * RATE)],
        lambda x: x + x.std() * (0.3 + 0.1 * np.sin(np.arange(len(x)) * 2 * np.pi * 50 / RATE)),
        lambda x: np.c_[np.zeros(len(x)), x],
        lambda x: x * (np.convolve(np.abs(x), np.ones(800) / 800, "same") > 0.1 * x.std()),
    ],
    ids=["padded with digital silence", "hum and offset", "dead channel", "noise gate"],
)
def test_recordings_as_they_come_are_split(pool, tmp_path, change):
    page = record(tmp_path, "page", pool[:20], snr_db=40)
    write_audio(tmp_path / "readings" / "M3" / "page.wav", change(page.samples), subtype="FLOAT")
    assert table(tmp_path, "reading_cuts")["word"].to_list() == page.words


@pytest.mark.parametrize("rate", [RATE, 8_000])
def test_a_brisk_page_is_accepted(pool, tmp_path, rate):
    words = [(word, without_margins(samples)) for word, samples in pool[:50]]
    page = record(tmp_path, "page", words, pauses_s=(0.15, 0.25))
    path = tmp_path / "readings" / "M3" / "page.wav"
    write_audio(path, soxr.resample(page.samples, RATE, rate), rate)
    cuts = table(tmp_path, "reading_cuts")
    assert cuts["word"].to_list() == page.words
    assert np.abs(cuts["start_s", "end_s"].to_numpy() - page.placed).mean() < 0.02


def test_the_count_tells_a_long_closure_from_a_short_pause(tmp_path):
    geminate = np.r_[buzz(0.12), np.zeros(round(0.18 * RATE)), buzz(0.12)]
    words = [("atta", geminate) if n % 4 == 1 else ("man", buzz(0.35)) for n in range(12)]
    page = record(tmp_path, "page", words, snr_db=40, pauses_s=(0.15, 0.17))
    assert table(tmp_path, "reading_cuts")["start_s", "end_s"].to_numpy() == pytest.approx(
        np.array(page.placed), abs=0.02
    )


def test_a_refusal_gives_the_true_cause(pool, tmp_path):
    words = [(word, without_margins(samples)) for word, samples in pool[:40]]
    joined = ("two", np.r_[words[9][1], np.zeros(400), words[10][1]])
    page = record(tmp_path, "a", words, [*words[:9], joined, *words[11:]], snr_db=40)
    record(tmp_path, "b", words, snr_db=40, pauses_s=(0.01, 0.05))
    clean = record(tmp_path, "c", words, snr_db=40).samples
    noise = np.random.default_rng(0).normal(0, 8 * clean.std(), len(clean))
    write_audio(tmp_path / "readings" / "M3" / "c.wav", clean + noise, subtype="FLOAT")
    record(tmp_path, "d", words, words[:30], snr_db=40)
    one_pair, all_of_it, noisy, unfinished = table(tmp_path, "reading_cuts")["reason"]
    assert "run together" in one_pair
    place_s = float(re.search(r"([\d.]+) s", one_pair)[1])
    assert page.placed[9][0] - 0.1 < place_s < page.placed[9][1] + 0.1
    assert "run together" in all_of_it
    assert "above the noise" in noisy
    assert "10 words seem skipped" in unfinished
    assert not any("skipped" in reason for reason in (all_of_it, noisy))


def test_no_place_is_named_where_the_words_give_none_away(tmp_path):
    words = [("ma", buzz(0.3, seed=0))] * 20
    record(tmp_path, "page", words, words[1:], snr_db=40)
    assert (
        "a word seems skipped, but the place is not known"
        in table(tmp_path, "reading_cuts")["reason"].item()
    )
    proposal = TextGrid.open(tmp_path / "report" / "readings" / "M3" / "page.TextGrid")
    assert {each.label for each in proposal.words(None)} <= {"ma?", "(ma)?"}


def test_other_speakers_takes_show_that_a_page_is_another(shared, pool, tmp_path):
    record(tmp_path, "page", pool[:30], pool[30:60], snr_db=40)
    (tmp_path / "recordings").mkdir()
    for name in ("F1", "F3"):
        (tmp_path / "recordings" / name).symlink_to(shared / "rhyme-test" / "recordings" / name)
    assert "may be another page" in table(tmp_path, "reading_cuts")["reason"].item()
    page = record(tmp_path, "page", pool[:30], snr_db=40)
    assert table(tmp_path, "reading_cuts")["word"].to_list() == page.words


def test_a_users_textgrid_always_wins(pool, tmp_path):
    page = record(tmp_path, "Page-01", pool[:10])
    assert table(tmp_path, "reading_cuts")["cut_by"][0] == "splitter"
    cuts = [
        Cut(*page.placed[0], 'a "b"'),
        Cut(*page.placed[1], "sil"),
        Cut(*page.placed[2], "c", filler=True),
    ]
    grid = tmp_path / "readings" / "M3" / "page-1.textgrid"
    grid.write_bytes(as_textgrid(cuts, len(page.samples) / RATE))
    assert table(tmp_path, "recordings").select("word", "start_s", "end_s").rows() == [
        ('a "b"', pytest.approx(page.placed[0][0]), pytest.approx(page.placed[0][1]))
    ]
    for damaged, reason in [
        (b"not a grid", "unreadable"),
        (as_textgrid(cuts, 999), "another recording"),
    ]:
        grid.write_bytes(damaged)
        assert reason in table(tmp_path, "reading_cuts")["reason"].item()


def test_a_proposal_edited_in_place_is_not_lost(pool, tmp_path):
    record(tmp_path, "page", pool[:10])
    make(tmp_path, "reading_cuts")
    (tmp_path / "report" / "readings" / "M3" / "page.TextGrid").write_text("an hour's work")
    assert "kept as page.edited-" in make(tmp_path, "reading_cuts").announcements[0]
    assert [path.read_text() for path in tmp_path.glob("report/readings/M3/*.edited-*")] == [
        "an hour's work"
    ]


def test_silence_and_unprompted_readings_are_reported(pool, tmp_path):
    record(tmp_path, "page", pool[:5])
    write_audio(tmp_path / "readings" / "M3" / "page.wav", np.zeros(5 * RATE))
    write_audio(tmp_path / "readings" / "M3" / "other.wav", pool[0][1])
    first, second = table(tmp_path, "reading_cuts")["reason"]
    assert "prompts/other.csv" in first
    assert "no spoken word" in second


def test_public_textgrids_are_read(shared):
    for name in ("mary", "mary_longfile", "bobby_words", "mary_with_negative_zero"):
        grid = TextGrid.open(shared / "formats" / "praatio" / f"{name}.TextGrid")
        assert len(grid.words(None)) == 4
