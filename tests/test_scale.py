"""A large study is worked in parts and on all cores, with the results of a small one."""

import json
import os
import shutil

import duckdb
import numpy as np
import polars as pl
import psutil
import pytest
from builders import all_tables, assert_equal_warehouses, make, table

import phonoscope
from phonoscope import resampling
from phonoscope.analyses.pairs import batches, contrasts, controls, explorer, parts, search
from phonoscope.assets.pipeline import pipeline_of
from phonoscope.engine import cache, processes, workers
from phonoscope.engine.row_cache import RowCache
from phonoscope.engine.tables import write_table
from phonoscope.errors import PhonoscopeError
from phonoscope.report import exports
from phonoscope.resampling import PairSums, draw_counts
from phonoscope.study.folder import Study
from phonoscope.warehouse import sql_parts, validation
from phonoscope.warehouse.databases import add_view
from phonoscope.warehouse.suites import Suite


def test_small_parts_give_the_same_warehouse_and_exports(
    analysed_study, analysed, tmp_path, monkeypatch
):
    root = shutil.copytree(analysed_study, tmp_path / "study")
    for folder in (
        "receipts",
        "cache/alignments",
        "cache/similarity_curves",
        "cache/placebo_metrics",
    ):
        shutil.rmtree(root / ".phonoscope" / folder)
    for module, name, size in (
        (parts, "_ROWS_IN_A_PART", 150),
        (batches, "_PAIRS_IN_A_PART", 12),
        (batches, "_WORDS_MAPPED", 6),
        (controls, "_WORDS_IN_A_PART", 7),
        (resampling, "PAIRS_HELD", 5),
        (contrasts, "_PAIRS_IN_A_PASS", 100),
        (sql_parts, "_ROWS_IN_A_PART", 200),
        (exports, "_ROWS_AT_ONCE", 400),
    ):
        monkeypatch.setattr(module, name, size)
    make(root, "report")
    found, expected = all_tables(root), dict(analysed)
    for tables in (found, expected):  # its order is that of the parts
        tables["reference_metrics"] = tables["reference_metrics"].sort(pl.nth(range(10)))
    assert_equal_warehouses(found, expected)
    exported = root / "report" / "tables" / "pair_results"
    assert pl.read_parquet(exported.with_suffix(".parquet")).shape == found["pair_results"].shape
    assert pl.read_csv(exported.with_suffix(".csv"))["layer"].equals(found["pair_results"]["layer"])


def test_processes_give_what_one_thread_does(study, finished, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "_S_FOR_A_PROCESS", 1e-6)
    monkeypatch.setattr(workers, "_S_IN_A_TASK", 2e-3)
    for name in ("recordings", "alignments"):
        found, expected = table(study, name), table(finished, name)
        assert found.drop("cost", strict=False).equals(expected.drop("cost", strict=False))
    staying = set(psutil.Process().children())
    processes.stop(workers.PYTHON_LANE)
    assert len(staying - set(psutil.Process().children())) == 2


def test_a_run_from_python_leaves_no_comparison_processes(built):
    worker = processes.process_pool(workers.PYTHON_LANE, 2).submit(os.getpid).result()
    phonoscope.run(built, quiet=True).close()
    assert not psutil.pid_exists(worker)


def test_the_placebo_reads_each_file_once(built, monkeypatch):
    read, paths = batches.read_encoding, []
    monkeypatch.setattr(batches, "_WORDS_MAPPED", 4)
    monkeypatch.setattr(batches, "read_encoding", lambda path: paths.append(path) or read(path))
    build = pipeline_of(Study(built)).build()
    build.forced = ["placebo_metrics"]
    build.ensure("placebo_metrics")
    compared = table(built, "placebo_metrics").n_unique(["model", "speaker", "carrier", "word_a"])
    assert 0 < len(paths) <= 2 * compared


def test_a_step_indexes_its_stored_rows_once(tmp_path, monkeypatch):
    indexed = []
    monkeypatch.setattr(cache, "RowCache", lambda *given: indexed.append(1) or RowCache(*given))
    own = cache.Cache(tmp_path, "step")
    for numbers in ([1, 2], [3, 2]):
        rows = own.row_of_each([(n, n) for n in numbers], lambda n: {"n": n}, {"n": pl.Int64}, 1e-3)
        assert rows["n"].to_list() == numbers
    assert len(indexed) == 1


@pytest.mark.parametrize("seed", range(3))
def test_sums_in_any_parts_equal_those_of_all_pairs(seed, monkeypatch):
    random, (a, b) = np.random.default_rng(seed), np.triu_indices(14, 1)
    x, y = random.normal(size=len(a)), random.normal(1e4, 1, (len(a), 3))
    y[:40, 0], y[:, 1], x[::7] = np.nan, 0.1, np.nan
    counts = draw_counts(14, 30, seed)
    whole = [PairSums(counts).add(a, b, y, each).estimates() for each in (None, x)]
    monkeypatch.setattr(resampling, "PAIRS_HELD", 9)
    means, correlations = PairSums(counts), PairSums(counts)
    for rows in np.split(np.arange(len(a)), np.sort(random.integers(0, len(a), 12))):
        means.add(a[rows], b[rows], y[rows])
        correlations.add(a[rows], b[rows], y[rows], x[rows])
    for found, expected in zip((means.estimates(), correlations.estimates()), whole, strict=True):
        np.testing.assert_allclose(found.draws, expected.draws)
        assert found.words == expected.words
    assert np.isnan(whole[1].values).tolist() == [False, True, False]


@pytest.mark.parametrize("more", [{}, {"mostly": 0.9}])
def test_a_check_in_parts_finds_the_same_rows(tmp_path, monkeypatch, more):
    values = [0.5] * 100
    values[3], values[57], values[58], values[99] = 2.0, None, 3.0, float("nan")
    pl.DataFrame({"row": range(100), "x": values}).write_parquet(path := tmp_path / "t.parquet")
    within = {"column": "x", "max_value": 1, **more}
    expectations = [{"type": "expect_column_values_to_be_between", "kwargs": within}]
    suite = Suite("mine", "t", "", expectations, "mine.json")
    (whole,) = validation.validate(suite, path)
    monkeypatch.setattr(validation, "_ROWS_AT_ONCE", 10)
    assert validation.validate(suite, path) == [whole]
    assert (whole.passed, whole.failing_rows) == ((True, 0) if more else (False, 4))
    assert more or "row=58, x=3" in whole.detail


def test_the_coverage_of_pairs_does_not_set_every_two_words_side_by_side(tmp_path):
    query = pipeline_of(Study(tmp_path)).steps["stg_pair_coverage"].settings["query"]
    with duckdb.connect() as connection:
        connection.execute("""
            create table selected_takes as select 's' as speaker, range::text word from range(5000);
            create table minimal_pairs as select a.word word_a, (a.word::int + range)::text word_b
                from selected_takes a, range(1, 16) where word_b::int < 5000;
            create table carriers (speaker text, carrier text);
            create table models as select 'm' as model, 1 as layers, 'wav2vec2' as architecture;
            create table pair_layer_metrics as select 'm' as model, 's' as speaker, 'none' carrier,
                'cosine' as measure, 0 as layer, 0.5 as min_similarity, * from minimal_pairs
        """)
        for (name,) in connection.sql("show tables").fetchall():  # as a run has them
            write_table(path := tmp_path / f"{name}.parquet", connection.table(name).pl())
            add_view(connection, name, path)
        ((_, profile),) = connection.sql(f"explain (analyze, format json) {query}").fetchall()

    def most_rows(node):
        own = [value for key, value in node.items() if key.endswith(("cardinality", "_rows"))]
        below = (each for name in ("children", "operator") for each in node.get(name, ()))
        return max([0, *own, *map(most_rows, below)])

    assert 70_000 < most_rows(json.loads(profile)) < 1_000_000


def test_the_explorer_says_when_it_shows_a_sample(built, monkeypatch):
    page = built / "report" / "index.html"
    assert "random sample of at most" not in page.read_text("utf-8")
    monkeypatch.setattr(explorer, "_MOST_PAIRS", 2)
    page.unlink()
    make(built, "report")
    assert "random sample of at most 2 pairs" in " ".join(page.read_text("utf-8").split())
    for script in built.glob("report/data/series-*.js"):
        content = json.loads(script.read_text("utf-8").partition(", ")[2].rstrip(");\n"))
        assert len(content["pairs"]["word_a"]) == 2


def test_too_many_pairs_are_refused_whether_found_or_listed(study, monkeypatch):
    monkeypatch.setattr(search, "MAX_PAIRS", 1)
    for _ in range(2):
        with pytest.raises(PhonoscopeError, match="over 1 pairs, the limit"):
            table(study, "minimal_pairs")
        (study / "pairs.csv").write_text("word_a,word_b\npat,pit\nbat,bit")
