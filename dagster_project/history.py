"""Dagster's record of runs, kept inside the study."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from uuid import uuid4

import dagster as dg

from phonoscope.engine.build import Build
from phonoscope.engine.keys import key_of
from phonoscope.engine.posix_locks import has_locks
from phonoscope.errors import PhonoscopeError
from phonoscope.study.folder import Study

STUDY_VARIABLE = "PHONOSCOPE_STUDY"
INPUTS_TAG = "phonoscope/inputs"
# These two hold the run's own id, since a re-execution inherits the tags of its parent.
FINAL_TAG, _TURN_TAG = "phonoscope/failed_for_good", "phonoscope/took_turn"
INDEX_LOG = "index"  # of all runs
_TOUCH_EVERY_S = 0.5
_START_S = 300  # a run that has not taken its turn by then was killed on the way
_INSTANCE = """\
telemetry:
  enabled: false
nux:  # the welcome box, which loads from dagster.io
  enabled: false
# Runs take turns by the study's lock, which a killed run cannot keep as it could a queue's slot.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  sensor:
    purge_after_days:
      skipped: 1
"""


def history_folder(study: Study) -> Path:
    """In the study, unless its disk lacks the locks that SQLite needs, as Lustre may."""
    store = study.store
    store.mkdir(exist_ok=True)
    if not has_locks(store):
        store = Path.home() / ".cache" / "phonoscope" / key_of(str(study.root))
        store.mkdir(parents=True, exist_ok=True)
    return store / "dagster"


@contextmanager
def dagster_home(study: Study, repair: bool = True) -> Iterator[Path]:
    """The folder for DAGSTER_HOME. To `repair` it, hold the study's lock."""
    with ExitStack() as cleanup:
        store = history_folder(study).parent
        if set(str(store)) & set("[*%"):
            # Dagster reads its folder's name as a glob and as a URL. It would miss its settings,
            # and turn telemetry back on.
            link = Path(cleanup.enter_context(TemporaryDirectory())) / "store"
            link.symlink_to(store, target_is_directory=True)
            store = link
        home = store / "dagster"
        if repair and not (home.exists() and _is_whole(home)):
            _create(home)
        yield home


@contextmanager
def open_history(study: Study) -> Iterator[dg.DagsterInstance]:
    with (
        dagster_home(study) as home,
        dg.DagsterInstance.from_config(str(home)) as instance,
        kept_open(instance, INDEX_LOG),
    ):
        yield instance


@contextmanager
def kept_open(instance: dg.DagsterInstance, log: str) -> Iterator[None]:
    """Dagster connects for each event, and SQLite syncs a log when its last connection closes."""
    path = Path(instance.root_directory, "history", "runs", f"{log}.db")
    with ExitStack() as cleanup:
        if path.exists():  # another instance may keep its logs elsewhere
            connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
            cleanup.enter_context(closing(connection)).execute("pragma schema_version").fetchall()
            if log != INDEX_LOG:
                cleanup.enter_context(_touched(path))
        yield


@contextmanager
def _touched(path: Path) -> Iterator[None]:
    """The UI looks for new events when this file changes, but they wait in SQLite's second file."""
    done = Event()

    def touch() -> None:
        with suppress(OSError):  # the user may delete the history
            while not done.wait(_TOUCH_EVERY_S):
                os.utime(path)
            os.utime(path)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(touch)
        try:
            yield
        finally:
            done.set()


@contextmanager
def new_run_log(instance: dg.DagsterInstance) -> Iterator[str]:
    """The id for a run, whose log is open before Dagster notes in it each asset that it plans."""
    run_id = str(uuid4())
    instance.get_records_for_run(run_id)  # which makes the file
    with kept_open(instance, run_id):
        yield run_id


def _create(home: Path) -> None:
    """Under another name first, since Dagster cannot finish a setup that was killed."""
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


def begin_turn(context: dg.InitResourceContext, build: Build) -> None:
    """Record that this run has the study's lock, and which inputs it starts from."""
    if context.instance is None or context.run is None:
        return
    _close_abandoned_runs(context.instance)
    context.instance.add_run_tags(context.run.run_id, {_TURN_TAG: context.run.run_id})
    with suppress(PhonoscopeError):  # the first asset reports it
        context.instance.add_run_tags(context.run.run_id, {INPUTS_TAG: inputs_key(build)})
        for version in input_versions(build):
            context.instance.report_runless_asset_event(version)


def _close_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """While we hold the lock, any unfinished run that once had it was killed."""
    unfinished = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        if run.tags.get(_TURN_TAG) == run.run_id:
            instance.report_run_failed(run, "Its process ended before the run did.")


def is_run_starting(instance: dg.DagsterInstance, now: float) -> bool:
    """Whether a run has been launched that has yet to take the study's lock."""
    status = dg.DagsterRunStatus
    early = dg.RunsFilter(statuses=[status.NOT_STARTED, status.STARTING, status.STARTED])
    return any(
        each.dagster_run.tags.get(_TURN_TAG) != each.dagster_run.run_id
        and now - each.create_timestamp.timestamp() < _START_S
        for each in instance.get_run_records(early)
    )


def inputs_key(build: Build) -> str:
    return key_of(build.inputs.fingerprints, [step.version for step in build.steps.values()])


def reason_not_to_repeat(instance: dg.DagsterInstance, inputs: str) -> str | None:
    """Why the last run, if it was on these inputs, should not be tried again."""
    for run in instance.get_runs(limit=1):
        if run.tags.get(INPUTS_TAG) != inputs:
            break
        if run.status in (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED):
            return "The last run was cancelled; waiting until the inputs change."
        if run.tags.get(FINAL_TAG) == run.run_id:
            return "The last run found a fault in these inputs; waiting until they change."
    return None


def input_versions(build: Build) -> list[dg.AssetMaterialization]:
    """The state of the user's files, from which the UI tells which assets are stale.

    As materializations, because the UI ignores observations of an external asset.
    """
    return [
        dg.AssetMaterialization(name, tags={"dagster/data_version": fingerprint})
        for name, fingerprint in build.inputs.fingerprints.items()
    ]
