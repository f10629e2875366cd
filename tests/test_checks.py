"""Break the pipeline on purpose, and see the checks stop it."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from builders import all_tables, configure, make, query, save_checkpoint, table, tones, write_audio

from phonoscope.analyses.pairs import batches, comparison, invariance, stimuli
from phonoscope.assets.pipeline import pipeline_of
from phonoscope.dagster_project.runs import run_study
from phonoscope.errors import UsageError
from phonoscope.speech.encoders import proof
from phonoscope.speech.encoders.packed import PackedEncoder
from phonoscope.study.folder import Study
from phonoscope.warehouse.checker import FailedCheckError, outcomes_of


def failure_of(root):
    with pytest.raises(FailedCheckError) as caught:
        make(root)
    assert not (root / "warehouse.duckdb").exists()
    return str(caught.value)


@pytest.fixture
def unproved(monkeypatch):
    """The check against transformers would stop these runs before the check under test."""
    monkeypatch.setattr(proof, "_deviations", lambda *_: [0.0] * 3)


def test_padded_batches_fail_and_nothing_is_published(study, monkeypatch, unproved):
    encode = PackedEncoder.encode

    def padded(self, clips):
        longest = max(len(clip.samples) for clip in clips)
        found = encode(
            self,
            [replace(c, samples=np.pad(c.samples, (0, longest - len(c.samples)))) for c in clips],
        )
        frames = [(len(c.samples) - 400) // 320 + 1 - c.skip_frames for c in clips]
        return [
            replace(each, layers=each.layers[:, :n]) for each, n in zip(found, frames, strict=True)
        ]

    monkeypatch.setattr(PackedEncoder, "encode", padded)
    with pytest.raises(
        FailedCheckError, match=r"1 - cosine is under 1e-4(.|\n)*speaker=.*word=.*layer="
    ):
        run_study(Study.at(study))
    assert not (study / "warehouse.duckdb").exists()
    assert not (study / "report").exists()
    assert table(study, "invariance").filter(condition="identical")["deviation"].max() > 1e-3


def test_lost_levelling_fails_for_quiet_audio_and_for_carriers(study, monkeypatch):
    monkeypatch.setattr(stimuli, "at_level", lambda samples, traits: samples)
    assert "check invariance" in failure_of(study)
    failing = table(study, "invariance").filter(pl.col("deviation") > 1e-4)
    assert set(failing.select("carrier", "condition").rows()) == {
        ("none", "half amplitude, 80 dB quieter"),
        ("say", "half amplitude"),
        ("say", "half amplitude, 80 dB quieter"),
    }


def test_a_shifted_path_fails(study, monkeypatch):
    align = comparison.align

    def shifted(*arguments):
        path = align(*arguments)
        return replace(path, frames_b=np.minimum(path.frames_b + 1, path.frames_b[-1]))

    monkeypatch.setattr(comparison, "align", shifted)
    monkeypatch.setattr(batches, "align", shifted)
    message = failure_of(study)
    assert "check invariance" in message
    assert "The path starts at the first frames" in message


def test_invariance_runs_only_the_models_whose_sample_changed(built, monkeypatch):
    before, ran, deviations = table(built, "invariance"), [], invariance._deviations
    monkeypatch.setattr(
        invariance, "_deviations", lambda *a: ran.append(a[1]["model"]) or deviations(*a)
    )
    configure(built, [*before["model"].unique(maintain_order=True), "mfcc"])
    after = table(built, "invariance")
    assert ran == ["mfcc"]
    assert after.filter(pl.col("model") != "mfcc").equals(before)


def test_a_stored_file_with_the_wrong_numbers_fails(study, monkeypatch, unproved):
    """The check runs the model; it does not compare the store with itself."""
    encode = PackedEncoder.encode
    with monkeypatch.context() as patch:
        patch.setattr(
            PackedEncoder,
            "encode",
            lambda *a: [replace(e, layers=e.layers + 0.1) for e in encode(*a)],
        )
        make(study, "activations")
    assert "check invariance" in failure_of(study)


def setting(column, value):
    return lambda rows: rows.with_columns(
        pl.when(pl.int_range(pl.len()) == 1).then(value).otherwise(column).alias(column)
    )


def repeating(rows):
    return pl.concat([rows, rows[:1]])


@pytest.mark.parametrize(
    ("step", "damage", "suite", "expectation"),
    [
        ("selected_takes", lambda rows: rows[1:], "one_take_for_each_word", "One take is selected"),
        ("selected_takes", setting("take", 9), "one_take_for_each_word", "is a recording"),
        ("recordings", repeating, "one_take_for_each_word", "Take numbers are unique"),
        ("minimal_pairs", repeating, "valid_pairs", "One row for each"),
        ("minimal_pairs", setting("word_a", pl.lit("zzz")), "valid_pairs", "sorts before"),
        ("minimal_pairs", setting("different_at", 3), "valid_pairs", "inside the word"),
        ("minimal_pairs", setting("unit_a", "unit_b"), "valid_pairs", "units differ"),
        ("activations", repeating, "valid_activations", "One row for each"),
        ("activations", setting("frames", 1), "valid_activations", "two frames"),
        ("invariance", lambda rows: rows[:0], "invariance", "All three conditions"),
        ("invariance", setting("deviation", float("nan")), "invariance", "is a number"),
        ("alignments", setting("path_a", pl.col("path_a") * 2), "valid_paths", "continuous"),
        ("alignments", setting("path_b", pl.col("path_b").list.head(3)), "valid_paths", "ends at"),
        ("alignments", setting("cost", float("inf")), "valid_paths", "cost is finite"),
        ("pair_layer_metrics", setting("valley_position", 1.0), "valid_metrics", "[0, 1)"),
        (
            "pair_layer_metrics",
            setting("min_similarity", float("nan")),
            "valid_metrics",
            "a number",
        ),
        ("pair_layer_metrics", setting("similarity_std", float("inf")), "valid_metrics", "finite"),
        (
            "pair_layer_metrics",
            setting("min_similarity", 1.5),
            "every_pair_at_every_layer",
            "at most",
        ),
        ("pair_layer_metrics", lambda rows: rows[1:], "every_pair_at_every_layer", "missing"),
        ("pair_layer_metrics", lambda rows: rows[6:], "every_pair_at_every_layer", "missing"),
        ("pair_layer_metrics", repeating, "every_pair_at_every_layer", "repeated"),
        ("layer_correlations", setting("position_r", 1.2), "valid_correlations", "position_r"),
    ],
)
def test_each_expectation_can_fail(built, step, damage, suite, expectation):
    rows = damage(all_tables(built)[step])
    pipeline = pipeline_of(Study.at(built))
    build = pipeline.build()
    steps = build.steps
    steps[step] = replace(steps[step], make=lambda job, **_: rows, settings={"broken": True})
    (checked,) = [each for each in pipeline.suites if each.name == suite]
    assert any(
        expectation in each.expectation for each in outcomes_of(build, checked) if each.blocks
    )


@pytest.mark.parametrize("normalise", [True, False])
@pytest.mark.parametrize("keep_ratio", [True, False])
def test_very_quiet_recordings_pass(study, tmp_path, normalise, keep_ratio):
    model = save_checkpoint(tmp_path / "model", normalise=normalise)
    configure(study, [model], pairs={"keep_carrier_ratio": keep_ratio})
    for path in study.glob("recordings/*/*.wav"):
        write_audio(path, 1e-5 * tones(path.stem + path.parent.name), subtype="FLOAT")
    found = table(study, "invariance")
    assert set(found["carrier"]) == {"none", "say"}
    assert found["deviation"].max() < 1e-4


def add_suite(root, **changes):
    expectation = {
        "type": "expect_column_values_to_be_in_set",
        "kwargs": {"column": "speaker", "value_set": ["anna"]},
    }
    (root / "expectations").mkdir(exist_ok=True)
    (root / "expectations" / "recordings.json").write_text(
        json.dumps({"name": "mine", "expectations": [expectation | changes]})
    )


def test_a_users_suite_blocks_or_warns_like_ours(built):
    before = (built / "warehouse.duckdb").read_bytes()
    add_suite(built)
    with pytest.raises(FailedCheckError, match="in 5 rows: \n  speaker=ben, word=bat"):
        run_study(Study.at(built))
    assert (built / "warehouse.duckdb").read_bytes() == before

    add_suite(built, severity="warning")
    run_study(Study.at(built))
    failed = (
        "select severity, failing_rows from check_results where suite = 'recordings' and not passed"
    )
    assert query(built, failed) == [("warning", 5)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"type": "expect_column_values_to_be_in_sett"}, "is not valid"),
        ({"kwargs": {"column": "speeker", "value_set": []}}, "nearest is 'speaker'"),
        (
            {
                "type": "expect_column_mean_to_be_between",
                "kwargs": {"column": "word", "min_value": 0},
            },
            "could not be evaluated",
        ),
    ],
)
def test_a_wrong_suite_does_not_pass(built, changes, message):
    add_suite(built, severity="warning", **changes)
    with pytest.raises(UsageError, match=message):
        make(built)
