"""Readers never block a run, and nothing that a user made in the warehouse is lost."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
from builders import make, query

import phonoscope
from phonoscope.study.folder import Study
from phonoscope.warehouse.publication import can_take_its_name

SPEAKERS = "select count(distinct speaker) from recordings"
SHELL = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
for line in sys.stdin:
    print(connection.execute(line).fetchall(), flush=True)
"""


@contextmanager
def shell(path, read_only):
    """Another process with the file open, and a function that sends it a statement."""
    arguments = [sys.executable, "-c", SHELL, path, str(read_only)]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def send(statement):
            print(statement, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        send.kill = process.kill
        assert send("select 1") == "[(1,)]"
        yield send


def update(root):
    shutil.rmtree(root / "recordings" / "ben")
    return make(root)


def kept(root, sql):
    (path,) = root.glob("warehouse-kept-*.duckdb")
    copy = Path(shutil.copytree(root, root.with_name("plain name"))) / path.name
    with duckdb.connect(copy) as connection:
        return connection.sql(sql).fetchall()


def test_readers_keep_their_snapshot_and_new_ones_see_the_update(built):
    with (
        shell(built / "warehouse.duckdb", read_only=True) as send,
        phonoscope.connect(built) as old,
    ):
        assert update(built).announcements == []
        assert send(SPEAKERS) == "[(2,)]"
        assert old.sql(SPEAKERS).fetchall() == [(2,)]
        assert query(built, SPEAKERS) == [(1,)]
    assert [path.name for path in built.glob("warehouse*.duckdb*")] == ["warehouse.duckdb"]


@pytest.mark.parametrize(
    ("change", "proof"),
    [
        ("create table mine as select 7", "from mine"),
        ("create macro seven() as 7", "select seven()"),
        ("update recordings set take = 7", "select max(take) from recordings"),
    ],
)
def test_a_changed_warehouse_is_kept_and_named(built, change, proof):
    with shell(built / "warehouse.duckdb", read_only=False) as send:
        send(change)
    assert "warehouse-kept-" in update(built).announcements[0]
    assert kept(built, proof) == [(7,)]
    assert query(built, SPEAKERS) == [(1,)]


def test_the_log_of_a_killed_writer_is_kept(built):
    with shell(built / "warehouse.duckdb", read_only=False) as send:
        send("create table mine as select 7")
        send.kill()
    assert (built / "warehouse.duckdb.wal").exists()
    update(built)
    assert kept(built, "from mine") == [(7,)]
    assert query(built, SPEAKERS) == [(1,)]


def test_a_writer_may_go_on_after_a_run(built):
    with shell(built / "warehouse.duckdb", read_only=False) as send:
        assert "warehouse.v000001.duckdb" in update(built).announcements[0]
        send("create table mine as select 7")
        assert query(built, SPEAKERS) == [(1,)]
        assert not can_take_its_name(Study.at(built))
    assert can_take_its_name(Study.at(built))
    make(built)
    assert not list(built.glob("warehouse.v*"))
    assert kept(built, "from mine") == [(7,)]
    assert query(built, SPEAKERS) == [(1,)]


def test_an_idle_writer_leaves_nothing_to_keep(built):
    with shell(built / "warehouse.duckdb", read_only=False) as send:
        send(SPEAKERS)
    assert update(built).announcements == []


def test_a_refused_rename_publishes_a_version(built, monkeypatch):
    replace = Path.replace

    def as_on_windows(self, target):
        if target.name == "warehouse.duckdb":
            raise PermissionError
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    update(built)
    assert query(built, SPEAKERS) == [(1,)]
    shutil.rmtree(built / "carriers")
    make(built)
    assert [path.name for path in built.glob("warehouse.v*")] == ["warehouse.v000002.duckdb"]
    assert query(built, "from carriers") == []


def test_a_held_old_version_never_passes_for_the_newest(built):
    with shell(built / "warehouse.duckdb", read_only=False):
        update(built)
    with shell(built / "warehouse.v000001.duckdb", read_only=False):
        shutil.rmtree(built / "carriers")
        make(built)
        assert query(built, "from carriers") == []


def test_deleting_the_store_is_safe(built):
    shutil.rmtree(built / ".phonoscope")
    assert query(built, SPEAKERS) == [(2,)]
    assert phonoscope.activations(built, "anna", "pat").ndim == 3
    assert make(built).announcements == []
