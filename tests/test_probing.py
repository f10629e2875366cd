import shutil

import numpy as np
import polars as pl
import pytest
from builders import RATE, all_tables, command, configure, make, query, table, tones, write_audio
from scipy.cluster.hierarchy import linkage
from scipy.special import expit
from scipy.stats import ttest_rel
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from test_encoders import hidden_states

from phonoscope.analyses.probing import classifier, probes
from phonoscope.analyses.probing.embeddings import pooled
from phonoscope.analyses.probing.score_tables import differences
from phonoscope.analyses.probing.scores import Scores
from phonoscope.analyses.probing.section import SUMMARY
from phonoscope.errors import PhonoscopeError
from phonoscope.speech.audio.textgrids import Interval, textgrid_bytes
from phonoscope.speech.encoders.arrow_files import read_encoding
from phonoscope.warehouse.checker import FailedCheckError

PHONES = ["h#", "pcl", "p", "s", "z", "ch", "ix", "ih", "aa", "q", "m"]


def utterance(seed, count=12):
    """Synthetic audio with a chord for each phone, and (start, end, phone) in samples."""
    random = np.random.default_rng(seed)
    phones = ["h#", *random.choice(PHONES[1:], count, p=[0.28] + [0.08] * 9), "h#"]
    parts = [tones(chr(97 + PHONES.index(phone)), random.integers(10**6)) for phone in phones]
    ends = np.cumsum([len(part) for part in parts]).tolist()
    return np.concatenate(parts), list(zip([0, *ends], ends, phones, strict=False))


def write_timit(stem, seed, suffixes=(".WAV", ".PHN"), count=12):
    samples, phones = utterance(seed, count)
    write_audio(stem.with_suffix(suffixes[0]), samples, format="NIST")
    stem.with_suffix(suffixes[1]).write_text("".join(f"{a} {b} {p}\n" for a, b, p in phones))


def write_grid(path, phones, end, tier="phones"):
    path.parent.mkdir(parents=True, exist_ok=True)
    intervals = [Interval(a / RATE, b / RATE, phone) for a, b, phone in phones]
    path.write_bytes(textgrid_bytes(tier, intervals, end / RATE))


def timit_study(root, models, **settings):
    configure(root, models, probing={"corpus": "TIMIT", **settings})
    for speaker in range(12):
        folder = root / "TIMIT" / ("TRAIN", "test")[speaker % 2] / "DR1" / f"FAB{speaker}"
        for number, name in enumerate(["SA1", "SX10", "si200"]):
            write_timit(
                folder / name,
                3 * speaker + number,
                (".WAV", ".PHN") if number < 2 else (".wav", ".phn"),
            )
    return root


@pytest.fixture(scope="module")
def probed(tmp_path_factory, tiny_model):
    root = timit_study(tmp_path_factory.mktemp("probed"), [tiny_model, "mfcc"])
    result = command("run", root)
    assert result.returncode == 0, result.stderr
    assert "Phone probes at their best layers" in result.stdout
    assert "6 speakers" in result.stdout
    return root


def test_scores_match_scikit_learn(probed):
    tables = all_tables(probed)
    assert "minimal_pairs" not in tables
    classes = tables["phone_classes"]
    assert len(tables["probe_accuracy"]) == (3 + 1) * 2 * 3
    trained = tables["phone_segments"].filter(split="train")["phone"]
    for row in tables["probe_accuracy"].to_dicts():
        which = {name: row[name] for name in ("model", "probe", "layer")}
        answers = tables["probe_predictions"].filter(**which)
        mapping = dict(zip(classes["phone"], classes[row["target"]], strict=True))
        actual, predicted = (
            answers.filter(task="phone")[c].replace_strict(mapping).to_list()
            for c in ("actual", "predicted")
        )
        assert row["accuracy"] == pytest.approx(accuracy_score(actual, predicted))
        assert row["macro_f1"] == pytest.approx(
            f1_score(actual, predicted, labels=sorted(set(actual)), average="macro")
        )
        assert row["macro_f1_low"] <= row["macro_f1"] + 1e-9 <= row["macro_f1_high"] + 2e-9
        commonest = trained.replace_strict(mapping).mode().min()
        assert row["majority_accuracy"] == pytest.approx(actual.count(commonest) / len(actual))
        if row["target"] == "phone":
            control = answers.filter(task="control_task")
            assert row["selectivity"] == pytest.approx(
                row["accuracy"] - (control["actual"] == control["predicted"]).mean()
            )
    best = (
        tables["probe_accuracy"]
        .filter(model="mfcc", probe="mlp", target="phone")
        .row(0, named=True)
    )
    assert best["accuracy"] > 0.9 > 0.4 > best["random_features_accuracy"]
    assert best["selectivity"] > 0.3


def test_differences_and_best_layers_follow_the_scores(probed, tiny_model):
    tables, which = all_tables(probed), ["model", "probe", "layer", "target"]
    scores = {tuple(row[k] for k in which): row for row in tables["probe_accuracy"].to_dicts()}
    assert len(tables["probe_differences"]) == 4 * 3 * 2 * 3 * 2
    for row in tables["probe_differences"].to_dicts():
        one = scores[tuple(row[k] for k in which)]
        other = scores[row["other_model"], row["probe"], row["other_layer"], row["target"]]
        assert row["difference"] == pytest.approx(one[row["score"]] - other[row["score"]], abs=1e-9)
    for best in tables["probe_best_layers"].to_dicts():
        own = {name: best[name] for name in ("model", "probe", "target")}
        layers = tables["probe_accuracy"].filter(**own)
        assert layers["accuracy"][best["layer"]] == pytest.approx(layers["accuracy"].max())
        worse = tables["probe_differences"].filter(
            pl.col("corrected_p") < 0.05,
            **own,
            layer=best["layer"],
            other_model=best["model"],
            score="accuracy",
        )
        assert best["best_layers"] == sorted(set(layers["layer"]) - set(worse["other_layer"]))
    assert "of 6 test speakers. Allowing for" in (probed / "report/index.html").read_text("utf-8")


def test_too_few_test_speakers_name_no_best_layer(tmp_path, tiny_model):
    timit_study(tmp_path, [tiny_model, "mfcc"], probes=["linear"])
    for speaker in (1, 3):
        shutil.rmtree(tmp_path / "TIMIT" / "test" / "DR1" / f"FAB{speaker}")
    make(tmp_path, "report")
    assert query(tmp_path, "select max(len(best_layers)) from probe_best_layers") == [(3,)]
    assert [row[2] for row in query(tmp_path, SUMMARY.query)] == ["undetermined", "0"]
    page = (tmp_path / "report" / "index.html").read_text("utf-8")
    assert "With 4 test speakers there are no intervals" in page
    assert "accurate." not in page


def class_counts(correct):
    """From (layer, speaker): how many of 300 segments are right. The last layer is a baseline."""
    rows = [
        ("base" if layer == len(correct) - 1 else "net", layer, speaker, label, *counts)
        for (layer, speaker), right in np.ndenumerate(correct)
        for label, counts in enumerate([(int(right), 300, int(right)), (0, 0, 300 - int(right))])
    ]
    names = ["model", "layer", "unit", "class", "n_correct", "n_actual", "n_predicted"]
    table = pl.DataFrame(rows, names, orient="row")
    return table.with_columns(probe=pl.lit("mlp"), target=pl.lit("phone"))


def test_with_equal_speakers_a_difference_is_the_paired_t_test():
    correct = np.random.default_rng(0).integers(200, 230, (5, 7)) + np.c_[[60, 40, 55, 0, 35]]
    found = differences(class_counts(correct)).filter(score="accuracy")
    assert found["corrected_p"].min() < 0.05 < found["corrected_p"].max()
    for row in found.to_dicts():
        a, b = correct[[row["layer"], row["other_layer"]]] / 300
        test, pairs = ttest_rel(a, b), 6 if row["model"] == row["other_model"] else 4
        ends = row["difference_low"], row["difference_high"]
        assert ends == pytest.approx(test.confidence_interval())
        assert row["corrected_p"] == pytest.approx(min(1, pairs * test.pvalue))
        assert row["n_agree"] == (np.sign(a - b) == np.sign(row["difference"])).sum()


@pytest.mark.parametrize("speakers", [5, 7, 10])
@pytest.mark.parametrize(("skill", "spread"), [(1.5, 0.4), (3.5, 0.7)])
def test_intervals_over_few_speakers_cover(speakers, skill, spread):
    """Synthetic counts: 39 phones by Zipf's law, speakers who differ in skill and in amount."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, 40) / np.sum(1 / np.arange(1, 40))

    def two_layers(count):
        actual = random.multinomial((300 * random.lognormal(0, 0.5, count)).astype(int), shares)
        ease = skill + np.linspace(0.7, -0.7, 39) + random.normal(0, spread, (count, 1))
        for shift in (0, -0.3):
            correct = random.binomial(actual, expit(ease + random.normal(shift, 0.2, (count, 1))))
            predicted = correct + random.multinomial((actual - correct).sum(axis=1), shares)
            yield Scores.of(np.array([correct, actual, predicted], float))

    first, second = (each.values for each in two_layers(20_000))
    truth, covered = np.array([first, first - second]), []
    for _ in range(1000):
        one, other = two_layers(speakers)
        (low, high), paired = one.interval(), one.less([other])
        low, high = [low, *paired["difference_low"]], [high, *paired["difference_high"]]
        covered.append((low <= truth) & (truth <= high))
    coverage = np.mean(covered, axis=0)
    print(coverage.ravel())
    assert coverage.min() >= 0.92
    assert coverage.max() < 0.99  # nor are they needlessly wide


def test_a_baseline_is_standardised_on_the_training_side(tmp_path, monkeypatch):
    timit_study(tmp_path, ["log-mel"], probes=["linear"])
    given, fit, predict = [], classifier.fit, classifier.Probe.predict
    monkeypatch.setattr(classifier, "fit", lambda x, *rest: given.append(x.copy()) or fit(x, *rest))
    monkeypatch.setattr(
        classifier.Probe, "predict", lambda self, x: given.append(x.copy()) or predict(self, x)
    )
    make(tmp_path, "probes")
    rows = table(tmp_path, "phone_segments").join(
        table(tmp_path, "phone_embeddings"), ["path", "window"], maintain_order="left"
    )
    raw = np.array(
        [read_encoding(tmp_path / f).layers[0, v] for f, v in rows["file", "vector"].rows()]
    )
    trained = (rows["split"] == "train").to_numpy()
    expected = StandardScaler().fit(raw[trained].astype(float)).transform(raw.astype(float))
    np.testing.assert_allclose(given[0], expected[trained], atol=1e-4)
    np.testing.assert_allclose(given[1], expected[~trained], atol=1e-4)


def test_the_linkage_is_wards_on_the_obstruents_confusions(probed, tiny_model):
    tables, which = all_tables(probed), {"model": str(tiny_model), "probe": "linear", "layer": 1}
    answers = tables["probe_predictions"].filter(**which, task="phone")
    phones = tables["phone_classes"]["phone"].to_list()
    assert phones[:6] == ["p", "q", "pcl", "s", "z", "ch"]
    matrix = confusion_matrix(
        answers["actual"], answers["predicted"], labels=phones, normalize="true"
    )
    found = tables["probe_linkage"].filter(**which)["left_node", "right_node", "distance"]
    np.testing.assert_allclose(found, linkage(matrix[:6, :6], "ward")[:, :3])
    names = {path.stem.split("_")[0] for path in probed.glob("report/figures/*.pdf")}
    assert names >= {"phone-confusions", "phone-clusters"}
    assert names >= {f"{target}-accuracy" for target in ("phone", "manner", "place")}
    assert "Phone probing" in (probed / "report" / "index.html").read_text("utf-8")


def test_timit_as_distributed(probed, tmp_path, tiny_model):
    assert query(
        probed, "select count(*), count(distinct speaker), count_if(split = 'test') from utterances"
    ) == [(24, 12, 12)]
    types = (
        "select max(n) from "
        "(select count(distinct control_phone) as n from phone_segments group by triphone)"
    )
    assert query(probed, types) == [(1,)]
    assert query(
        probed, "select count(distinct control_phone) > 3 from phone_segments where phone = 's'"
    ) == [(True,)]

    root = shutil.copytree(probed, tmp_path / "copy")
    configure(root, [tiny_model, "mfcc"], probing={"corpus": "TIMIT", "fold": True})
    assert "phone_embeddings" not in make(root, "phone_embeddings").made
    assert set(table(root, "phone_segments")["phone"]) == {"p", "s", "z", "ch", "ih", "aa", "m"}
    configure(root, ["mfcc"], probing={"corpus": "TIMIT", "include_sa": True, "silences": True})
    assert len(table(root, "utterances")) == 36
    assert set(table(root, "phone_segments")["phone"]) == {"sil", *PHONES[1:]}


def test_a_new_model_trains_only_its_own_probes(probed, tmp_path, tiny_model):
    root = shutil.copytree(probed, tmp_path / "copy")
    configure(root, [tiny_model, "mfcc", "log-mel"], probing={"corpus": "TIMIT"})
    build = make(root, "probes")
    assert build.ensure("phone_embeddings").facts["computed"] == 24
    assert build.ensure("probes").facts["trained"] == 2 * 3


def test_textgrids_in_a_parallel_folder_and_bad_labels(tmp_path):
    configure(tmp_path, ["mfcc"], probing={"corpus": "c", "mapping": "map.csv"})
    (tmp_path / "map.csv").write_text("Phone;Manner;Place\nAA1;open;far\n")
    for seed, speaker in enumerate("abcde"):
        samples, phones = utterance(seed, 4)
        names = ["sil", "AA1", "T", "AA0", "IY2", "" if seed else "XX"]
        phones = [(a, b, name) for (a, b, _), name in zip(phones, names, strict=True)]
        write_audio(tmp_path / "c" / "audio" / speaker / "u.flac", samples)
        (tmp_path / "c" / "audio" / speaker / "u.lab").write_text("a transcript")
        write_grid(tmp_path / "c" / "aligned" / speaker / "u.TextGrid", phones, len(samples))
    folder = tmp_path / "c" / "audio" / "a"
    for name in ("missing", "past", "words", "transcript"):
        write_audio(folder / f"{name}.wav", samples[:-4000] if name == "past" else samples)
    write_grid(folder / "past.TextGrid", phones, len(samples))
    write_grid(folder / "words.TextGrid", phones, len(samples), tier="words")
    (folder / "transcript.lab").write_text("just words")

    reasons = table(tmp_path, "rejected_utterances")["reason"]
    for reason, part in zip(
        reasons,
        ["no TextGrid", "past the audio's end", "does not have lines", "named 'phones'"],
        strict=True,
    ):
        assert part in reason
    assert table(tmp_path, "utterances").filter(split="test")["speaker"].n_unique() == 1
    assert table(tmp_path, "phone_classes")[:, :3].rows() == [
        ("t", "stop", "alveolar"),
        ("iy", "vowel", "front vowel"),
        ("xx", "(xx)", "(xx)"),
        ("aa", "open", "far"),
    ]


def test_one_speaker_with_festival_labels_and_a_long_utterance(tmp_path, tiny_model):
    configure(tmp_path, [tiny_model], probing={"corpus": "slt"})
    (tmp_path / "slt" / "lab").mkdir(parents=True)
    for seed, count in enumerate([5, 6, 7, 8, 450]):
        samples, phones = utterance(seed, count)
        write_audio(tmp_path / "slt" / "wav" / f"a{seed}.wav", samples)
        lines = [
            f"{end / RATE} 125 {'ʃ' if phone == 's' else 'pau' if phone == 'h#' else 'aː'}"
            for _, end, phone in phones
        ]
        (tmp_path / "slt" / "lab" / f"a{seed}.lab").write_text("\n".join(["#", *lines]), "utf-8")
    build = make(tmp_path, "phone_embeddings")
    assert "one speaker, so utterances are held out" in build.ensure("utterances").notes[0]
    assert table(tmp_path, "phone_classes")[:, :3].rows() == [
        ("ʃ", "fricative", "postalveolar"),
        ("aː", "vowel", "front vowel"),
    ]
    assert len(table(tmp_path, "phone_segments")) == 5 + 6 + 7 + 8 + 450
    windows = table(tmp_path, "utterance_windows").filter(path="slt/wav/a4.wav")
    assert (windows["end_sample"] - windows["start_sample"]).to_list()[:2] == [22 * RATE, 24 * RATE]

    # The second window's vectors are those of its own stretch of audio, at the right offset.
    window = windows.row(1, named=True)
    clip = samples[window["start_sample"] : window["end_sample"]]
    frames = hidden_states(tiny_model, np.round(clip * 32768) / 32768)
    centres = 18 + 0.0125 + 0.02 * np.arange(frames.shape[1])
    inside = (window["starts_s"][3] <= centres) & (centres < window["ends_s"][3])
    file = table(tmp_path, "phone_embeddings").filter(path="slt/wav/a4.wav")["file"][1]
    np.testing.assert_allclose(
        read_encoding(tmp_path / file).layers[:, 3], frames[:, inside].mean(1), atol=2e-3
    )


def test_frames_go_by_their_centres():
    frames = np.arange(5, dtype=np.float32).reshape(1, 5, 1)
    centres = np.array([0.0125, 0.0325, 0.0525, 0.0725, 0.0925])
    starts, ends = (
        np.array([0, 0.0525, 0.06, 0.064, 0.2]),
        np.array([0.0525, 0.06, 0.064, 0.2, 0.3]),
    )
    assert pooled(frames, centres, starts, ends).ravel().tolist() == [0.5, 2, 2, 3.5, 4]


@pytest.mark.parametrize("hidden", [(200,), ()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_training_follows_scikit_learn_step_for_step(hidden, monkeypatch):
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, 150)  # one batch, so that its order does not matter
    features = (random.normal(size=(4, 20))[labels] + random.normal(size=(150, 20))).astype("f")
    start = classifier.fit(features, labels, hidden, seed=0, epochs=0)
    theirs = MLPClassifier(hidden)
    layers = iter(zip(start.weights, start.biases, strict=True))
    monkeypatch.setattr(theirs, "_init_coef", lambda *_: [each.T.copy() for each in next(layers)])
    theirs.fit(features, labels)
    ours = classifier.fit(features, labels, hidden, seed=0)
    assert len(ours.losses) == theirs.n_iter_
    np.testing.assert_allclose(ours.losses, theirs.loss_curve_, rtol=0.02)
    assert ours.predict(features).tolist() == theirs.predict(features).tolist()


def test_balancing_helps_the_rare_class():
    random = np.random.default_rng(0)
    labels = (random.random(4000) < 0.03).astype(int)
    features = (labels[:, None] + random.normal(size=(4000, 2))).astype("f")
    plain, balanced = (
        classifier.fit(features, labels, (), 0, each).predict(features)[labels == 1].mean()
        for each in (False, True)
    )
    assert plain < 0.3 < 0.6 < balanced


def test_a_speaker_on_both_sides_stops_publication(tmp_path):
    timit_study(tmp_path, ["mfcc"], probes=["linear"])
    write_timit(tmp_path / "TIMIT" / "test" / "DR1" / "FAB0" / "SX11", seed=99)
    with pytest.raises(FailedCheckError, match="unit=FAB0, sides=2"):
        make(tmp_path)


def test_a_control_that_sees_the_data_stops_publication(tmp_path, monkeypatch):
    class Inert:
        def random(self, out, dtype):
            out -= out.min(axis=0)
            out /= out.max(axis=0)

    timit_study(tmp_path, ["mfcc"], probes=["mlp"])
    make(tmp_path, "phone_embeddings")
    monkeypatch.setattr(probes.np.random, "default_rng", lambda seed: Inert())
    make(tmp_path, "probes")
    monkeypatch.undo()
    with pytest.raises(FailedCheckError, match="control is near chance"):
        make(tmp_path)


def test_an_empty_corpus_is_one_message(tmp_path):
    configure(tmp_path, ["mfcc"], probing={"corpus": "nowhere"})
    with pytest.raises(PhonoscopeError, match="'nowhere' is not a folder"):
        make(tmp_path, "utterances")
