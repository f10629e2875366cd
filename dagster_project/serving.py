"""`phonoscope ui`: Dagster's webserver and daemon, reloaded when the study's definitions change."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.pipeline.lock import is_busy, taking_turn
from phonoscope.storage.keys import signature
from phonoscope.study.folder import SETTINGS_FILE, Study

from .definitions import definitions_of
from .history import STUDY_VARIABLE, dagster_home

HOST = "127.0.0.1"
_LOCATION = "phonoscope"
_WORKSPACE = f"""\
load_from:
  - python_module:
      module_name: phonoscope.dagster_project.workspace
      location_name: {_LOCATION}
"""
_POLL_S = 1


def serve(study: Study, port: int) -> None:
    definitions_of(study)  # a wrong setting is one message here, not a page of log
    with socket.socket() as probe:
        if probe.connect_ex((HOST, port)) == 0:
            raise UsageError(f"Port {port} is in use. Choose another with --port.")
    if not (study.store / "dagster").exists() or not is_busy(study):
        with taking_turn(study, lambda: None), dagster_home(study):
            pass
    with dagster_home(study, repair=False) as home:
        _supervise(study, home, port)


def _supervise(study: Study, home: Path, port: int) -> None:
    (home / "workspace.yaml").write_text(_WORKSPACE)

    # A process started in the background inherits "ignore Ctrl-C", and Dagster stops by Ctrl-C.
    for stop in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if stop in (signal.SIGINT, signal.SIGTERM) or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    command = ["dev", "-w", "workspace.yaml", "--host", HOST, "--port", str(port)]
    log = study.store / "ui.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [sys.executable, "-m", "dagster", *command, "--log-level", "warning"],
            stdout=output,
            stderr=output,
            cwd=home,  # not the study, where Dagster would read a .env and import any Python file
            env=os.environ | {"DAGSTER_HOME": str(home), STUDY_VARIABLE: str(study.root)},
        ) as server,
    ):
        print(f"The UI is starting at http://{HOST}:{port}. Ctrl-C stops it.", flush=True)
        try:
            _reload_on_change(study, server, port)
        except KeyboardInterrupt:
            _stop(server)
            return
    raise PhonoscopeError(
        f"Dagster stopped by itself (exit status {server.returncode}). See {log}."
    )


def _stop(server: "subprocess.Popen[bytes]") -> None:
    """With all that it started, since Dagster's code servers may outlive it."""
    family = psutil.Process(server.pid).children(recursive=True)
    server.terminate()
    server.wait()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _reload_on_change(study: Study, server: "subprocess.Popen[bytes]", port: int) -> None:
    from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

    def definition_files() -> object:
        own = import_module("phonoscope.assets.discovery").own_files(study)
        files = [(path, signature(path)) for path in (study.entry(SETTINGS_FILE), *own)]
        with suppress(PhonoscopeError):
            return files, import_module("phonoscope.assets.pipeline").has_pair_study(
                Study(study.root)
            )
        return files

    os.environ["no_proxy"] = HOST
    loaded = definition_files()
    while server.poll() is None:
        time.sleep(_POLL_S)
        if (now := definition_files()) != loaded:
            with suppress(DagsterGraphQLClientError):  # not up yet: try again
                DagsterGraphQLClient(HOST, port).reload_repository_location(_LOCATION)
                loaded = now
