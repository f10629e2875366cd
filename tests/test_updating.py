"""Re-runs pay only for what changed, and give what a fresh run would."""

import random
import shutil
import subprocess
import sys

import dagster as dg
import numpy as np
import pytest
from builders import (
    all_tables,
    assert_equal_warehouses,
    command,
    configure,
    make,
    query,
    save_checkpoint,
    tones,
    write_audio,
)

import phonoscope
from phonoscope.assets.pipeline import pipeline_of
from phonoscope.dagster_project.definitions import definitions_of
from phonoscope.dagster_project.history import open_history
from phonoscope.dagster_project.runs import run_study
from phonoscope.errors import PhonoscopeError
from phonoscope.study.folder import Study

MORE_WORDS = ["pat", "pit", "bat", "bit", "pan", "pin", "ban", "at", "it"]


def computed(build):
    """How many clips, alignments and curves were really computed."""
    names = ("activations", "alignments", "similarity_curves")
    return tuple(build.ensure(n).facts["computed"] if n in build.made else 0 for n in names)


def fresh_tables(root, tmp_path):
    copy = tmp_path / "fresh"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns(".*", "warehouse*", "report"))
    make(copy)
    return all_tables(copy)


class Editor:
    """Random edits that leave Anna's first takes of pat and pit, so that there is always a pair."""

    def __init__(self, root, models, seed):
        self.root, self.models, self.random = root, models, random.Random(seed)
        self.chosen, self.settings, self.lexicon, self.undo = models[:1], {}, {}, []

    def a_take(self):
        kept = {self.root / "recordings" / "anna" / f"{word}_1.wav" for word in ("pat", "pit")}
        return self.random.choice(sorted(set(self.root.glob("recordings/*/*")) - kept))

    def a_new_name(self):
        speaker, word = self.random.choice(["anna", "ben", "cy"]), self.random.choice(MORE_WORDS)
        (self.root / "recordings" / speaker).mkdir(exist_ok=True)
        return self.root / "recordings" / speaker / f"{word}_{self.random.randint(2, 4)}.wav"

    def audio(self):
        return tones(self.random.choice(MORE_WORDS), self.random.randrange(10**6))

    def add_take(self):
        write_audio(self.a_new_name(), self.audio())

    def replace_take(self):
        path = self.a_take()
        self.undo = [(path, path.read_bytes())]
        write_audio(path, self.audio())

    def restore_take(self):
        for path, data in self.undo:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)

    def rename_take(self):
        self.a_take().replace(self.a_new_name())

    def swap_takes(self):
        a, b = self.a_take(), self.a_take()
        first, second = a.read_bytes(), b.read_bytes()
        a.write_bytes(second)
        b.write_bytes(first)

    def delete_take(self):
        self.a_take().unlink()

    def spoil_take(self):
        self.a_take().write_bytes(b"")

    def rename_speaker(self):
        for folder in self.root.glob("*/ben"):
            folder.rename(folder.with_name(f"ben{self.random.randrange(1000)}"))

    def write_carrier(self):
        speaker, name = self.random.choice(["anna", "ben"]), self.random.choice(["say", "now"])
        write_audio(self.root / "carriers" / speaker / f"{name}.wav", self.audio())

    def delete_carrier(self):
        for path in sorted(self.root.glob("carriers/*/*"))[:1]:
            path.unlink()

    def change_models(self):
        self.chosen = self.random.choice([self.models[1:], self.models, self.models[:1]])

    def retrain_model(self):
        self.chosen = self.models
        save_checkpoint(self.models[1], seed=self.random.randrange(100))

    def change_setting(self):
        key, value = self.random.choice([("keep_carrier_ratio", True), ("vowels", "aib")])
        if self.settings.pop(key, None) is None:
            self.settings[key] = value

    def change_lexicon(self):
        self.lexicon = self.lexicon or {word: " ".join(word) for word in MORE_WORDS}
        self.lexicon[self.random.choice(MORE_WORDS[2:])] = self.random.choice(
            ["", "p a t", "k i t"]
        )
        rows = [f"{word},{phones}" for word, phones in self.lexicon.items()]
        (self.root / "lexicon.csv").write_text("\n".join(["word,phones", *rows]))

    def change_sql(self):
        path = self.root / "sql" / "mine.sql"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            f"select count(*) + {self.random.randrange(9)} as n from pair_layer_metrics"
        )

    def delete_sql(self):
        shutil.rmtree(self.root / "sql", ignore_errors=True)

    def edits(self):
        """Every kind of edit once, in a random order."""
        helpers = {"a_take", "a_new_name", "audio", "edits"}
        names = sorted(name for name in vars(Editor) if name[0] != "_" and name not in helpers)
        for name in self.random.sample(names, len(names)):
            getattr(self, name)()
            configure(self.root, self.chosen, pairs=self.settings)
            for folder in self.root.glob("[rc]*/*/"):  # an emptied one would stop the run
                if not any(folder.iterdir()):
                    folder.rmdir()
            if not any(self.root.glob("carriers/*")):
                shutil.rmtree(self.root / "carriers", ignore_errors=True)
            yield name


@pytest.mark.release
@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_the_warehouse_equals_a_fresh_one(built, tiny_model, tmp_path, seed):
    editor = Editor(built, [tiny_model, save_checkpoint(tmp_path / "second", seed=1)], seed)
    for number, _ in enumerate(editor.edits(), start=1):
        # Sometimes only a part is brought up to date, as from the UI.
        make(built, editor.random.choice(["warehouse", "warehouse", "alignments", "words"]))
        if number % 4 == 0:
            make(built)
            assert_equal_warehouses(all_tables(built), fresh_tables(built, tmp_path))


def test_each_edit_costs_only_what_depends_on_it(built, tiny_model, tmp_path):
    assert computed(make(built)) == (0, 0, 0)  # the study was copied here

    ben = built / "recordings" / "ben"
    write_audio(ben / "pat.wav", tones("pat", 9))
    assert computed(make(built)) == (1, 3, 3)  # with pit, bat and pan
    write_audio(ben / "pat.wav", tones("pat", 3))
    assert computed(make(built)) == (0, 0, 0)  # as it was

    ben.rename(ben.with_name("bob"))
    assert computed(make(built)) == (0, 0, 0)
    assert query(built, "select distinct speaker from layer_summary order by 1") == [
        ("anna",),
        ("bob",),
    ]

    write_audio(built / "recordings" / "anna" / "pat_2.wav", tones("pat", 9))  # not selected
    assert "activations" not in make(built).made

    write_audio(built / "carriers" / "bob" / "now.wav", tones("now"))
    assert computed(make(built)) == (5, 5, 5)

    (built / "lexicon.csv").write_text(
        "word,phones\npat,p a t\npit,p i t\nbat,b a t\nbit,b i t\npan,p a t s"
    )
    assert computed(make(built)) == (0, 0, 0)

    configure(built, [tiny_model], pairs={"keep_carrier_ratio": True})
    assert computed(make(built)) == (10, 8, 8)  # the series with a carrier

    (built / "sql").mkdir()
    (built / "sql" / "mine.sql").write_text("from words")
    assert make(built).made == ["mine", "warehouse"]


def test_an_idle_run_imports_nothing_heavy(built):
    run_study(Study.at(built))
    script = (
        "import sys; from phonoscope.dagster_project.cli import app;"
        "app(['run', sys.argv[1]], standalone_mode=False);"
        "assert not {'torch', 'great_expectations', 'dagster', 'loky'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script, built], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Nothing changed" in result.stdout


def test_figures_of_a_deleted_speaker_go_and_a_users_files_stay(built):
    mine = built / "report" / "figures" / "mine.png"
    mine.write_bytes(b"mine")
    shutil.rmtree(built / "recordings" / "ben")
    run_study(Study.at(built))
    assert not list(built.glob("report/figures/*_ben_*"))
    assert list(built.glob("report/figures/*_anna_*"))
    assert mine.read_bytes() == b"mine"


def test_any_selection_can_be_materialized(study):
    job = definitions_of(pipeline_of(Study.at(study))).resolve_job_def("update_study")
    with open_history(Study.at(study)) as instance:
        assert not instance.telemetry_enabled  # although the path reads as a glob
        for name in ("layer_summary", "warehouse"):
            assert job.execute_in_process(
                instance=instance, asset_selection=[dg.AssetKey(name)]
            ).success
        assert instance.get_latest_materialization_event(dg.AssetKey("activations"))
    assert query(study, "select bool_and(passed) from check_results") == [(True,)]


@pytest.mark.parametrize("pattern", ["activations/*/*", "cache/[!l]*/*", "tables/*", "receipts/*"])
def test_damaged_files_are_rebuilt(built, finished, pattern):
    make(built)
    random = np.random.default_rng(0)
    for number, path in enumerate(sorted((built / ".phonoscope").glob(pattern))):
        data = bytearray(path.read_bytes())
        data[random.integers(len(data) // 3, len(data) // 2)] ^= 0x55
        path.write_bytes([data, data[: len(data) // 2], b""][number % 3])
    assert make(built).made
    assert_equal_warehouses(all_tables(built), all_tables(finished))
    assert make(built).made == []


def test_damage_that_leaves_no_trace_on_the_file_is_noticed_on_reading(
    built, monkeypatch, tmp_path
):
    monkeypatch.setattr(
        "phonoscope.engine.cache.signature", unchanging := lambda path: path.exists()
    )
    monkeypatch.setattr("phonoscope.engine.receipt.signature", unchanging)
    make(built)
    ((path,),) = query(built, "select path from activations where speaker = 'ben' and word = 'pit'")
    data = bytearray((built / path).read_bytes())
    data[len(data) // 2] ^= 0x55
    (built / path).write_bytes(data)
    write_audio(built / "recordings" / "ben" / "pat.wav", tones("pat", 9))
    make(built)
    assert (built / path).read_bytes() != data
    assert_equal_warehouses(all_tables(built), fresh_tables(built, tmp_path))


def test_a_damaged_history_is_started_anew(built):
    (built / ".phonoscope" / "dagster" / "history" / "runs.db").write_bytes(b"rubbish" * 1000)
    assert run_study(Study.at(built))[1].made


def test_a_file_that_changes_during_a_run_is_not_stored_under_its_old_key(study):
    build = make(study, "selected_takes")
    write_audio(study / "recordings" / "ben" / "pat.wav", tones("pat", 9))
    with pytest.raises(PhonoscopeError, match=r"pat\.wav has changed"):
        build.ensure("activations")
    make(study)


def test_clean_frees_only_what_nothing_uses(built):
    shutil.rmtree(built / "carriers")
    build = make(built, "activations")
    for name in build.steps.keys() & set(build.steps["warehouse"].needs):
        build.ensure(name)
    assert command("clean", built).returncode == 0
    # The warehouse names them. Each take is also stored delayed, for the noise floor.
    assert len(list(built.glob(".phonoscope/activations/*/*"))) == 2 * 15
    make(built)
    before = sum(path.stat().st_size for path in built.rglob("*") if path.is_file())
    printed = command("clean", built).stdout
    after = sum(path.stat().st_size for path in built.rglob("*") if path.is_file())
    assert f"freed {(before - after) / 1e6:.1f} MB" in printed
    assert len(list(built.glob(".phonoscope/activations/*/*"))) == 2 * 10
    assert make(built).made == []


def test_provenance(finished, tiny_model):
    facts = dict(query(finished, "select name, value from provenance"))
    assert facts["format_version"] == "1"
    assert facts["torch"].startswith("2.")
    assert [(facts[str(tiny_model)],)] == query(finished, "select revision from models")
    assert '"keep_carrier_ratio": false' in facts["settings"]
    assert query(finished, "select count(distinct audio_hash) from recordings") == [(15,)]
    with phonoscope.connect(finished) as warehouse:
        tags = warehouse.sql(
            "select tags from duckdb_databases() where database_name = 'warehouse'"
        )
        assert tags.fetchall()[0][0]["storage_version"].startswith("v1.0.0")
