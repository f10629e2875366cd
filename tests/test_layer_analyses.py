"""Probes for other targets, PWCCA and phone ABX, on synthetic speech."""

import shutil
from itertools import permutations, product

import numpy as np
import polars as pl
import pytest
import soundfile
from builders import RATE, all_tables, buzz, configure, make, table, tones, write_audio
from scipy.linalg import eigh
from scipy.stats import t as student
from sklearn.linear_model import RidgeCV
from sklearn.metrics import accuracy_score, f1_score, r2_score
from sklearn.preprocessing import StandardScaler
from test_abx import slow_error
from test_encoders import hidden_states

import phonoscope
from phonoscope.analyses.probing import linear, prosody, targets
from phonoscope.analyses.probing.pwcca import FOLDS, RIDGES, pwcca
from phonoscope.analyses.probing.scores import Scores
from phonoscope.errors import UsageError
from phonoscope.speech.audio.textgrids import Interval, TextGrid, tiers_bytes
from phonoscope.speech.encoders import batches
from phonoscope.warehouse.checker import FailedCheckError

WORDS = [f"{c} AA{s} {m} IY{1 - s}" for c, m, s in product("BS", "MTK", (0, 1))]
TARGETS = ["phone", "speaker", "word", "stress", "f0", "tier:size", "tier:half"]


def write_corpus(root, speakers=10):
    """Consonants are chords, and vowels buzz at the speaker's pitch, higher when stressed."""
    for speaker, number in product(range(speakers), range(3)):
        random, parts = np.random.default_rng([speaker, number]), []
        tiers = {name: [] for name in ("words", "phones", "size", "half", "voice")}
        for word in np.roll(WORDS, -4 * number - speaker)[:5]:
            start = end = sum(map(len, parts)) / RATE
            for phone in word.split():
                pitch, seed = (100 + 8 * speaker) * 1.3 ** phone.endswith("1"), random.integers(1e6)
                is_vowel = phone[-1].isdigit()
                parts.append(buzz(0.1, pitch, seed) if is_vowel else tones(phone.lower(), seed))
                begin, end = end, sum(map(len, parts)) / RATE
                tiers["phones"].append(Interval(begin, end, phone))
                tiers["voice"].append(Interval(begin, end, "pbtdkfvmnl"[speaker]))
            size = f"{WORDS.index(word) / 4}" if random.random() > 0.1 else "--undefined--"
            labels = word.replace(" ", ""), size, "1" if word[0] == "B" else "2"
            for name, label in zip(("words", "size", "half"), labels, strict=True):
                tiers[name].append(Interval(start, end, label))
        path = root / "c" / f"s{speaker}" / f"s{speaker}u{number}.wav"
        write_audio(path, np.concatenate(parts))
        path.with_suffix(".TextGrid").write_bytes(tiers_bytes(tiers, end))
    return root


def configured(root, models=("log-mel",), **settings):
    own = {"corpus": "c", "probes": ["linear"], "test_share": 0.5}
    configure(root, models, probing=own | settings)
    return root


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def root(corpus, tmp_path):
    return shutil.copytree(corpus, tmp_path / "study")


@pytest.fixture(scope="module")
def study(corpus, tmp_path_factory, tiny_model):
    root = shutil.copytree(corpus, tmp_path_factory.mktemp("layers") / "study")
    configured(root, [tiny_model, "log-mel"], targets=TARGETS, cross_checks=["cca", "abx"])
    make(root, "report")
    return root


@pytest.fixture(scope="module")
def tables(study):
    return all_tables(study)


def test_everything_comes_from_one_pass(root, monkeypatch):
    heard, encode = [], batches._encode
    monkeypatch.setattr(batches, "_encode", lambda *a: heard.extend(a[3]) or encode(*a))
    configured(root, targets=TARGETS, cross_checks=["cca", "abx"])
    files = table(root, "phone_embeddings")
    assert len(heard) == len(files) == 30
    assert set(files["other_files"].list.len()) == {6}
    assert table(configured(root), "phone_embeddings")["file"].equals(files["file"])
    assert len(heard) == 30


def test_only_a_touched_utterance_is_read_again(root, tmp_path, monkeypatch):
    make(configured(root, targets=TARGETS), "target_examples")
    path = root / "c" / "s3" / "s3u1.wav"
    for suffix in (".wav", ".TextGrid"):
        shutil.copyfile(path.with_name(f"s3u2{suffix}"), path.with_suffix(suffix))
    write_audio(path, soundfile.read(path)[0][::-1])
    fresh = shutil.copytree(root, tmp_path / "fresh", ignore=shutil.ignore_patterns(".*"))
    expected = table(fresh, "target_examples")
    opened, heard, read, pitch = set(), [], TextGrid.open, prosody._pitch
    monkeypatch.setattr(TextGrid, "open", lambda path: opened.add(path.stem) or read(path))
    monkeypatch.setattr(prosody, "_pitch", lambda samples: heard.append(1) or pitch(samples))
    assert table(root, "target_examples").equals(expected)
    assert (opened, len(heard)) == ({"s3u1"}, 1)


def test_each_target_has_a_split_that_suits_it(tables):
    def shared(target, column):
        rows = tables["target_examples"].filter(target=target)
        train, test = (set(rows.filter(split=side)[column]) for side in ("train", "test"))
        assert train and test
        return train & test

    assert len(shared("speaker", "speaker")) == 10
    assert not shared("speaker", "path") and not shared("stress", "word")
    assert not any(shared(target, "speaker") for target in TARGETS[2:])


def test_a_word_on_both_sides_stops_publication(root, monkeypatch):
    monkeypatch.setattr(targets, "_drawn", lambda *_: pl.col("split"))
    with pytest.raises(FailedCheckError, match="unit=stress: baa"):
        make(configured(root, targets=["stress"]))


def test_labels_and_pitch_are_those_that_were_made(tables):
    examples = tables["target_examples"].join(
        tables["phone_segments"].select("path", "start_s", written="label"), ["path", "start_s"]
    )
    is_stressed = pl.col("written").str.ends_with("1")
    stress = examples.filter(target="stress")
    assert set(stress["phone"]) == {"aa", "iy"}
    assert stress.select((pl.col("label") == "stressed") == is_stressed).to_series().all()
    hertz = (100 + 8 * pl.col("speaker").str.slice(1).cast(int)) * 1.3 ** is_stressed.cast(int)
    vowels = examples.filter(pl.col("phone").is_in(["aa", "iy"]), target="f0")
    assert len(vowels) > 250
    wrong = vowels.select((12 * (hertz / 100).log(2) - pl.col("value")).abs()).to_series()
    assert wrong.quantile(0.95) < 0.2
    assert set(examples.filter(target="tier:half")["label"]) == {"1", "2"}
    assert set(examples.filter(target="tier:size")["value"]) == set(np.arange(12) / 4)


@pytest.mark.parametrize(
    ("read", "labels", "expected"),
    [
        (prosody.with_tone, "m a3 sh ang4", ["3", "4"]),
        (prosody.with_tone, "m a˥ p i˨˩", ["˥", "˨˩"]),
        (prosody.with_tone, "M AH0 SH IY1", []),
        (prosody.with_stress, "m ə ˈʃ iː", ["unstressed", "stressed"]),
        (prosody.with_stress, "ˈa ɪ l ə", ["stressed", "unstressed"]),
        (prosody.with_stress, "S IH1 K S", []),
    ],
)
def test_tone_and_stress_are_read_in_each_alphabet(read, labels, expected):
    times = {"path": "u", "start_s": [0.0, 1, 2, 3], "end_s": [1.0, 2, 3, 4]}
    word = pl.DataFrame({"path": "u", "start_s": 0.0, "end_s": 4.0, "label": "w"})
    assert (
        read(pl.DataFrame(times | {"label": labels.split()}), word)["label"].to_list() == expected
    )


def test_scores_match_scikit_learn(tables):
    rows = tables["probe_accuracy"].filter(pl.col("target").is_in(TARGETS[1:]))
    assert len(rows) == 4 * 6
    for row in rows.to_dicts():
        which = {name: row[name] for name in ("model", "probe", "layer", "target")}
        own = tables["target_predictions"].filter(**which, task="real")
        if row["probe"] == "ridge":
            assert row["r2"] == pytest.approx(r2_score(own["value"], own["estimated"]))
            assert row["r2_low"] < row["r2"] < row["r2_high"]
            numbers = pl.col("value", "estimated")
            within = own.select(numbers - numbers.mean().over("unit"))
            assert row["r2_within"] == pytest.approx(r2_score(*within))
        else:
            actual, predicted = own["actual"].to_list(), own["predicted"].to_list()
            assert row["accuracy"] == pytest.approx(accuracy_score(actual, predicted))
            f1 = f1_score(actual, predicted, labels=sorted(set(actual)), average="macro")
            assert row["macro_f1"] == pytest.approx(f1)
    word = rows.filter(model="log-mel", target="word").row(0, named=True)
    assert word["accuracy"] > 0.3 > 0.25 > word["random_features_accuracy"]
    assert len(tables["probe_best_layers"].filter(target="f0")) == 2


def test_the_f0_probe_is_scikit_learns_ridge_beside_its_baseline(study, tables, tiny_model):
    segments, vectors = phonoscope.phone_vectors(study, 1)
    rows = (
        tables["target_examples"]
        .filter(target="f0")
        .join(segments["path", "start_s", "segment"], ["path", "start_s"], maintain_order="left")
    )
    train, test = rows.filter(split="train"), rows.filter(split="test")
    seen, unseen = (vectors[each["segment"].to_numpy()].astype(float) for each in (train, test))
    scaler = StandardScaler().fit(seen)
    theirs = RidgeCV(linear.PENALTIES).fit(scaler.transform(seen), train["value"])
    ours = tables["target_probes"].filter(target="f0", model=str(tiny_model), layer=1, task="real")
    np.testing.assert_allclose(
        ours["estimated"][0], theirs.predict(scaler.transform(unseen)), 0, 0.01
    )
    means = dict(train.group_by("phone").agg(pl.mean("value")).rows())
    guesses = [means.get(phone, train["value"].mean()) for phone in test["phone"]]
    baseline = tables["probe_accuracy"].filter(target="f0")["phone_baseline"][0]
    assert baseline == pytest.approx(r2_score(test["value"], guesses))


def test_the_interval_of_r2_covers():
    """Synthetic: ten speakers who differ in their mean, and in the probe's bias."""
    random = np.random.default_rng(0)

    def scores(count):
        values = random.normal(0, 1, (count, 1)) + random.normal(0, 0.7, (count, 100))
        misses = random.normal(0, 0.3, (count, 1)) + random.normal(0, 0.5, (count, 100))
        sums = [values**0, values, values**2, misses**2]
        within = [100 * each.var(axis=1) for each in (values, misses)]
        return Scores.of_number(np.array([each.sum(axis=1) for each in sums] + within))

    truth, ends = scores(20_000).values, np.array([scores(10).interval() for _ in range(1000)])
    coverage = ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean(axis=0)
    print(coverage)
    assert 0.92 <= coverage.min() <= coverage.max() < 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tier": "words"}, 'set targets = \\["tier:words"\\]'),
        ({"tier": "voice"}, "'phone' cannot be learned"),
        ({"targets": ["tier:voice"]}, "'tier:voice' cannot be learned: 300 of 300"),
        ({"targets": ["tier:nope"]}, "needs tier:nope labels"),
        ({"targets": ["tone"]}, "'tone' needs phone labels that mark it"),
        ({"targets": ["speeker"]}, "The nearest is 'speaker'"),
        ({"cross_checks": ["abx"], "abx_items": "no.item"}, "no.item, which is not a file"),
    ],
)
def test_what_cannot_be_probed_is_an_error(root, settings, message):
    with pytest.raises(UsageError, match=message):
        make(configured(root, **settings))


def slow_pwcca(x, y, folds):
    """By the generalised eigenproblem, on the samples themselves."""

    def score(rows, a, b, weights):
        pairs = zip((xs[rows] @ a).T, (ys[rows] @ b).T, strict=True)
        return np.average([np.corrcoef(*pair)[0, 1] for pair in pairs], weights=weights)

    for fold in range(FOLDS):
        tuned = folds == (fold + 1) % FOLDS
        fit, fits = ~tuned & (folds != fold), []
        xs, ys = (StandardScaler().fit(each[fit]).transform(each) for each in (x, y))
        u, v = xs[fit], ys[fit]
        for ridge in RIDGES:
            onto = np.linalg.solve(u.T @ u + ridge * len(u) * np.eye(u.shape[1]), u.T @ v)
            b = eigh(v.T @ u @ onto, v.T @ v)[1][:, -min(x.shape[1], y.shape[1]) :]
            variates = v @ b / np.linalg.norm(v @ b, axis=0)
            fits.append((onto @ b, b, np.abs(variates.T @ v).sum(axis=1)))
        yield score(folds == fold, *max(fits, key=lambda each: score(tuned, *each)))


@pytest.mark.parametrize("width", [3, 40])
def test_pwcca_equals_a_slow_reference(width):
    random, folds = np.random.default_rng(0), np.arange(400) % FOLDS
    y = random.normal(size=(400, 6)) @ random.normal(size=(6, 6)) + 5
    x = (y[:, :4] @ random.normal(size=(4, width)) + 4 * random.normal(size=(400, width))) * 1e3
    found = [each.pwcca for each in pwcca(x, y, folds)]
    np.testing.assert_allclose(found, list(slow_pwcca(x, y, folds)), atol=1e-8)
    assert 0.2 < np.mean(found) < 0.9


def test_pwcca_is_one_for_a_rotated_copy():
    random = np.random.default_rng(0)
    y = (random.normal(size=(1000, 30)) * np.logspace(0, 2, 30)).astype("f")
    rotated = np.pad(y @ np.linalg.qr(random.normal(size=(30, 30)))[0], [(0, 0), (0, 5)])
    assert min(each.pwcca for each in pwcca(rotated.astype("f"), y, np.arange(1000) % 5)) > 0.999


@pytest.mark.parametrize("width", [4, 64, 700])
def test_pwcca_is_zero_for_noise_of_any_width(width):
    """The widest has more columns than the fit has rows."""
    random = np.random.default_rng(0)
    classes, noise = np.eye(20)[random.integers(20, size=1000)], random.normal(size=(1000, width))
    found = pwcca(noise, classes, np.arange(1000) % 5)
    assert abs(np.mean([each.pwcca for each in found])) < 0.04
    assert {each.directions for each in found} == {min(width, 19)}


def test_log_mel_frames_are_lined_up_with_themselves(tables, tiny_model):
    scores = tables["layer_cca"]
    assert len(scores) == 4 * 3
    assert set(scores["folds_by"]) == {"speaker"}
    assert scores.filter(model="log-mel", against="mel")["pwcca_min"][0] > 0.999
    assert scores.filter(model="log-mel", against="phone")["pwcca_min"][0] > 0.5


def test_phone_abx_matches_one_triple_at_a_time(study, tables, tiny_model):
    import soundfile

    cells = tables["phone_abx_cells"].filter(model=str(tiny_model), layer=1)
    states = {
        path: hidden_states(tiny_model, soundfile.read(study / path)[0])[1]
        for path in tables["utterances"]["path"]
    }
    groups = {}
    for (path,), rows in tables["phone_segments"].group_by("path"):
        centres, rows = 0.0125 + 0.02 * np.arange(len(states[path])), rows.to_dicts()
        for a, own, b in zip(rows, rows[1:], rows[2:], strict=False):
            inside = (a["start_s"] - 1e-9 <= centres) & (centres <= b["end_s"] + 1e-9)
            group = f"{a['phone']} _ {b['phone']}", own["speaker"], own["phone"]
            groups.setdefault(group, []).append(states[path][inside])
    within = [(a, b) for a, b in permutations(groups, 2) if a[:2] == b[:2] and len(groups[a]) > 1]
    assert len(cells.filter(condition="within")) == len(within) > 0
    assert cells.group_by("context", "speaker", "phone_a", "phone_b").len()["len"].max() == 1 + 5
    sample = cells.sample(25, seed=0).to_dicts()
    for cell in sample:
        a, b, x = (
            groups[cell["context"], cell[speaker], cell[f"phone_{side}"]]
            for speaker, side in (("speaker", "a"), ("speaker", "b"), ("speaker_x", "a"))
        )
        assert (cell["error"], cell["n_triples"]) == pytest.approx(slow_error(a, b, x))
    assert len({cell["error"] for cell in sample}) > 1


def test_the_abx_interval_leaves_out_each_speaker_in_every_role(tables, tiny_model):
    which = {"model": str(tiny_model), "layer": 2, "condition": "across"}
    cells, (row,) = (
        tables["phone_abx_cells"].filter(**which),
        tables["phone_abx"].filter(**which).to_dicts(),
    )

    def mean(rows):
        for level in (["speaker"], []):
            rows = rows.group_by("phone_a", "phone_b", *level).agg(pl.mean("error"))
        return rows["error"].mean()

    left = [mean(cells.remove(speaker=f"s{n}").remove(speaker_x=f"s{n}")) for n in range(10)]
    assert row["error"] == pytest.approx(mean(cells))
    assert row["error_high"] - row["error"] == pytest.approx(
        student.isf(0.025, 9) * 3 * np.std(left)
    )


def test_an_item_file_gives_what_the_same_boundaries_give(root, tables):
    lines = ["#file onset offset #phone prev-phone next-phone speaker"] + [
        f"{path[-8:-4]} {start} {end} {phone} {context.replace(' _', '')} {speaker}"
        for path, start, end, phone, context, speaker in tables["phone_abx_items"][:, :6].rows()
    ]
    (root / "a.item").write_text("\n".join(lines))
    configured(root, targets=[], cross_checks=["abx"], abx_items="a.item")
    make(root, "report")
    own = tables["phone_abx_cells"].filter(model="log-mel")
    assert table(root, "phone_abx_cells").equals(own)
    for line, message in (
        ("s0u0 2 1 a b c s", f"line {len(lines) + 1}:"),
        ("gone 0 1 a b c s", "gone"),
    ):
        (root / "a.item").write_text("\n".join([*lines, line]))
        with pytest.raises(UsageError, match=message):
            make(root, "phone_abx_items")


def test_the_frames_that_are_kept_have_a_limit(root, tables):
    build = make(configured(root, cross_checks=["abx"], abx_minutes=0.1), "phone_abx_items")
    assert "a seeded sample of" in build.ensure("phone_abx_items").notes[0]
    assert 0 < len(table(root, "phone_abx_items")) < len(tables["phone_abx_items"])


def test_the_report_has_every_curve_beside_the_baseline(study):
    page = (study / "report" / "index.html").read_text("utf-8")
    for title in ("Probes for stress", "PWCCA against word identity", "Phone ABX across speakers"):
        assert "log-mel" in page.split(f"{title} (")[1].split("</")[0]
    assert len(list(study.glob("report/figures/probing_*.png"))) == 6 + 2 + 3 + 2
