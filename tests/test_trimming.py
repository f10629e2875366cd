"""Finding the word in a one-word file."""

import numpy as np
import polars as pl
import pytest
from builders import RATE, buzz, configure, make, query, table, write_audio, write_textgrid
from pages import COLOURS, puff, room_noise, talker

from phonoscope.speech.audio.word_edges import find_word


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def in_noise(*parts, level=3e-4, seed=0):
    clean = np.concatenate(parts)
    return clean + level * room_noise(len(clean), np.random.default_rng(seed), "pink")


def faded(samples, seconds=0.15):
    time = np.arange(len(samples)) / RATE
    return samples * np.minimum(1, np.minimum(time, time[::-1]) / seconds)


CLICK = 0.05 * puff(0.004, np.random.default_rng(0))
BREATH = 0.003 * puff(0.35, np.random.default_rng(0))
SURROUNDINGS = {
    "room noise": in_noise(silence(0.6), buzz(), silence(0.5)),
    "digital silence": np.r_[silence(0.6), buzz(), silence(0.5)],
    "digital silence around noise": np.r_[
        silence(0.4), in_noise(silence(0.2), buzz(), silence(0.2)), silence(1)
    ],
    "fades": faded(in_noise(silence(0.6), buzz(), silence(0.5))),
    "clicks": in_noise(CLICK, silence(0.596), buzz(), silence(0.1), CLICK, silence(0.4), CLICK),
    "breaths": in_noise(BREATH, silence(0.25), buzz(), silence(0.4), BREATH, silence(0.2)),
    "a breath up to the word": in_noise(silence(0.25), BREATH, buzz(), silence(0.5)),
    "hum": in_noise(silence(0.6), buzz(), silence(0.5))
    + 1e-3 * np.sin(2 * np.pi * 120 * np.arange(round(1.4 * RATE)) / RATE),
}


@pytest.mark.parametrize("samples", SURROUNDINGS.values(), ids=SURROUNDINGS)
def test_the_cut_is_tight_whatever_surrounds_the_word(tmp_path, samples):
    write_audio(tmp_path / "recordings" / "anna" / "ma.wav", samples)
    start_s, end_s, trim = table(tmp_path, "recordings")["start_s", "end_s", "trim"].row(0)
    assert (start_s, end_s) == pytest.approx((0.6, 0.9), abs=0.015)
    assert trim == "trimmed"


@pytest.mark.parametrize("colour", COLOURS)
def test_real_words_in_noise_are_cut_where_they_were_placed(shared, colour):
    random, errors = np.random.default_rng(3), []
    for _, word in talker(shared / "rhyme-test" / "recordings" / "M3"):
        lead, tail = np.round(random.uniform(0.15, 1.2, 2) * RATE).astype(int)
        level = word.std() * 10 ** (-random.uniform(35, 50) / 20)
        noise = level * room_noise(lead + len(word) + tail, random, colour)
        edges = find_word((np.pad(word, (lead, tail)) + noise).astype(np.float32))
        assert edges.takes == 1
        errors.append((edges.start_s - lead / RATE, edges.end_s - (lead + len(word)) / RATE))
    assert np.mean(np.abs(errors) < 0.02) > 0.97
    assert np.abs(np.median(errors, axis=0)).max() < 0.003


def test_real_tight_files_stay_whole_and_real_raw_ones_do_not(shared, tmp_path):
    (tmp_path / "recordings").mkdir()
    for folder in [*shared.glob("rhyme-test/recordings/*"), shared / "mandarin/recordings/wang"]:
        (tmp_path / "recordings" / folder.name).symlink_to(folder)
    takes = table(tmp_path, "recordings")
    assert dict(takes["trim"].value_counts().rows()) == {"tight": 900, "trimmed": 112}
    raw = takes.filter(speaker="wang")
    assert raw["start_s"].is_between(0.17, 0.38).all()
    assert raw["duration_s"].is_between(0.15, 0.9).all()


def test_given_cuts_and_carriers_are_never_moved(tmp_path):
    raw = in_noise(silence(0.6), buzz(), silence(0.5))
    for name in ("raw/a.wav", "raw/b.wav", "carriers/anna/say.wav"):
        write_audio(tmp_path / name, raw)
    (tmp_path / "recordings.csv").write_text(
        "file,speaker,word,start_s,end_s\nraw/a.wav,anna,ma,0.1,1.3\nraw/b.wav,anna,na,,"
    )
    columns = ("start_s", "end_s", "trim")
    given, whole = table(tmp_path, "recordings")[columns].rows()
    assert given == (0.1, 1.3, None)
    assert whole[2] == "trimmed"
    assert table(tmp_path, "carriers")["duration_s"].item() == 1.4
    configure(tmp_path, ["unused"], pairs={"trim": False})
    assert table(tmp_path, "recordings")[columns].row(1) == (0, 1.4, None)


def test_a_short_tail_is_cut_only_where_the_speakers_files_are_raw(tmp_path):
    for speaker, tails_s in {"raw": (0.2, 0.2, 0), "cut": (0.2, 0.5, 0, 0, 0)}.items():
        for take, tail_s in enumerate(tails_s, start=1):
            samples = in_noise(buzz(), silence(tail_s), seed=take)
            write_audio(tmp_path / "recordings" / speaker / f"ma_{take}.wav", samples)
    trimmed = table(tmp_path, "recordings").filter(trim="trimmed")
    assert trimmed["speaker", "take"].rows() == [("cut", 2), ("raw", 1), ("raw", 2)]


def test_a_whisper_stays_whole_with_a_warning(study):
    whisper = in_noise(silence(0.5), 0.05 * puff(0.3, np.random.default_rng(1)), silence(0.5))
    write_audio(study / "recordings" / "ben" / "pat.wav", whisper)
    make(study)
    take = "select duration_s, trim from recordings where speaker = 'ben' and word = 'pat'"
    assert query(study, take) == [(1.3, "no word found")]
    ((failed, rows),) = query(
        study, "select expectation, detail from check_results where not passed"
    )
    assert ("voiced word is found" in failed, "word=pat" in rows) == (True, True)


def test_several_takes_and_sentences_are_left_out_but_closures_and_phrases_are_not(tmp_path):
    def spoken(count, pause_s):
        return in_noise(silence(0.3), *[np.r_[buzz(0.2), silence(pause_s)]] * count, silence(0.3))

    anna = tmp_path / "recordings" / "anna"
    files = {
        "twice": spoken(2, 0.6),
        "briskly": spoken(4, 0.2),
        "sentence": spoken(3, 0),
        "atta": spoken(2, 0.22),
        "ice cream": spoken(2, 0.4),
    }
    for name, samples in files.items():
        write_audio(anna / f"{name}.wav", samples)
    write_textgrid(anna / "sentence.TextGrid", 1.2, words=[(0.5, "say"), (0.7, "it"), (1.2, "now")])
    write_textgrid(
        anna / "ice cream.TextGrid", 1.8, words=[(0.6, "ice"), (0.9, "sp"), (1.8, "cream")]
    )
    kept = table(tmp_path, "recordings")
    assert dict(kept["word", "duration_s"].rows()) == pytest.approx(
        {"atta": 0.62, "ice cream": 0.8}, abs=0.02
    )
    left_out = table(tmp_path, "rejected_recordings")
    assert left_out["reason"].str.extract(r"(\d) (takes|words)").to_list() == ["4", "3", "2"]
    assert left_out.select(pl.col("reason").str.contains("readings/").all()).item()
    (anna / "sentence.TextGrid").unlink()
    assert "sentence" in table(tmp_path, "recordings")["word"]


def test_weak_steady_nasals_are_no_room_noise():
    nasal = 0.03 * buzz()[: round(0.15 * RATE)]
    margin = silence(0.02)
    assert find_word(in_noise(margin, nasal, buzz(), nasal, margin, level=1e-4).astype("f")) is None
