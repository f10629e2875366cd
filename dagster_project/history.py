"""Dagster's record of runs, kept inside the study."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
from dagster._core.instance import InstanceRef
from sqlalchemy import Engine, event

from phonoscope.pipeline.build import Build
from phonoscope.study.folder import Study

STUDY_VARIABLE = "PHONOSCOPE_STUDY"
_TURN_TAG = "phonoscope/took_turn"
_INSTANCE = """\
telemetry:
  enabled: false
nux:  # the welcome box, which loads from dagster.io
  enabled: false
# Runs take turns by the study's lock, which a killed run cannot keep as it could a queue's slot.
run_coordinator:
  module: dagster._core.run_coordinator
  class: DefaultRunCoordinator
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  sensor:
    purge_after_days:
      skipped: 1
"""


@event.listens_for(Engine, "connect")
def _skip_disk_syncs(connection: Any, _record: object) -> None:
    """One sync for each event is most of a short run, and a damaged history is started anew."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("pragma synchronous = off")


@contextmanager
def dagster_home(study: Study, repair: bool = True) -> Iterator[Path]:
    """The folder for DAGSTER_HOME. To `repair` it, hold the study's lock."""
    with ExitStack() as cleanup:
        store = study.store
        if set(str(store)) & set("[*%"):
            # Dagster reads its folder's name as a glob and as a URL. It would miss its settings,
            # and turn telemetry back on.
            store = Path(cleanup.enter_context(TemporaryDirectory())) / "store"
            study.store.mkdir(exist_ok=True)
            store.symlink_to(study.store, target_is_directory=True)
        home = store / "dagster"
        if repair and not (home.exists() and _is_whole(home)):
            _create(home)
        yield home


@contextmanager
def open_history(study: Study) -> Iterator[dg.DagsterInstance]:
    with dagster_home(study) as home:
        event_log = {
            "module": f"{__package__}.event_log",
            "class": "PooledEventLog",
            "config": {"base_dir": str(home / "history" / "runs")},
        }
        reference = InstanceRef.from_dir(str(home), overrides={"event_log_storage": event_log})
        with dg.DagsterInstance.from_ref(reference) as instance:
            yield instance


def _create(home: Path) -> None:
    """Aside, since Dagster cannot finish setting up databases that a killed run began."""
    draft = home.with_name("dagster-draft")
    for folder in (home, draft):
        shutil.rmtree(folder, ignore_errors=True)
    draft.mkdir(parents=True)
    (draft / "dagster.yaml").write_bytes(_INSTANCE.encode())
    with dg.DagsterInstance.from_config(str(draft)) as instance:
        _ = instance.schedule_storage, instance.get_runs_count(), instance.all_asset_keys()
    draft.rename(home)


def _is_whole(home: Path) -> bool:
    settings = home / "dagster.yaml"
    if not settings.exists() or settings.read_bytes() != _INSTANCE.encode():
        settings.write_bytes(_INSTANCE.encode())
    for name, table in (
        ("history/runs.db", "runs"),
        ("history/runs/index.db", "asset_keys"),
        ("schedules/schedules.db", "jobs"),
    ):
        try:
            with closing(sqlite3.connect(home / name, timeout=30)) as connection:
                connection.execute(f"select count(*) from {table}").fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR")):
                raise
            return False
    return True


def begin_turn(context: dg.InitResourceContext, build: Build) -> Build:
    """Record that this run has the study's lock, and which inputs it starts from."""
    if context.instance is not None and context.run is not None:
        close_abandoned_runs(context.instance)
        context.instance.add_run_tags(context.run.run_id, {_TURN_TAG: "yes"})
        for version in input_versions(build):
            context.instance.report_runless_asset_event(version)
    return build


def close_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """While we hold the lock, any unfinished run that once had it was killed."""
    unfinished = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished, tags={_TURN_TAG: "yes"})):
        instance.report_run_failed(run, "Its process ended before the run did.")


def input_versions(build: Build) -> list[dg.AssetMaterialization]:
    """The state of the user's files, from which the UI tells which assets are stale.

    As materializations, because the UI ignores observations of an external asset.
    """
    return [
        dg.AssetMaterialization(name, tags={"dagster/data_version": fingerprint})
        for name, fingerprint in build.fingerprints.items()
    ]
