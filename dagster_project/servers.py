"""`phonoscope ui`: Dagster's three servers, reloaded when the study's definitions change."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from phonoscope.assets.discovery import own_files
from phonoscope.assets.pipeline import analyses_of, pipeline_of, settings_of
from phonoscope.engine.keys import signature
from phonoscope.engine.lock import is_busy, taking_turn
from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.study.folder import SETTINGS_FILE, Study

from .definitions import JOB_NAME, definitions_of
from .history import STUDY_VARIABLE, dagster_home, history_folder

HOST = "127.0.0.1"
_LOCATION = "phonoscope"
_WORKSPACE = "load_from:\n  - grpc_server: {{host: {}, port: {}, location_name: {}}}\n"
_POLL_S, _STOP_S = 1, 10

Server = subprocess.Popen[bytes]


def serve(study: Study, port: int) -> None:
    definitions_of(pipeline_of(study))  # a wrong setting is one message here, not a page of log
    if _is_listening(port):
        raise UsageError(f"Port {port} is in use. Choose another with --port.")
    if not history_folder(study).exists() or not is_busy(study):
        with taking_turn(study, lambda: None), dagster_home(study):
            pass
    with dagster_home(study, repair=False) as home:
        _supervise(study, home, port, _signals_to_stop())


def _signals_to_stop() -> list[int]:
    """Those received from now on. They raise nothing, since libraries may swallow an exception."""
    received: list[int] = []
    # A process started in the background inherits "ignore Ctrl-C", and Dagster stops by Ctrl-C.
    for stop in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if stop in (signal.SIGINT, signal.SIGTERM) or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: received.append(number))
    return received


def _supervise(study: Study, home: Path, port: int, stops: list[int]) -> None:
    with socket.create_server((HOST, 0)) as free:
        code_port = free.getsockname()[1]
    (home / "workspace.yaml").write_text(_WORKSPACE.format(HOST, code_port, _LOCATION))
    log, servers = study.store / "ui.log", list[Server]()
    with ExitStack() as cleanup:
        output = cleanup.enter_context(log.open("wb"))
        cleanup.callback(_stop, servers)

        def start(command: str) -> None:
            servers.append(
                subprocess.Popen(
                    [sys.executable, "-m", *command.split(), "--log-level", "warning"],
                    stdout=output,
                    stderr=output,
                    cwd=home,  # in the study, Dagster would read a .env and import any Python file
                    env=os.environ | {"DAGSTER_HOME": str(home), STUDY_VARIABLE: str(study.root)},
                )
            )

        def goes_on() -> bool:
            return not stops and all(server.poll() is None for server in servers)

        print(
            f"The UI is starting at http://{HOST}:{port}/locations/{_LOCATION}/jobs/{JOB_NAME}\n"
            f"After a run, the report is at {study.report / 'index.html'}\nCtrl-C stops it.",
            flush=True,
        )
        loaded = _state_of_definitions(study)
        start(f"dagster code-server start -m {__package__}.workspace -h {HOST} -p {code_port}")
        while goes_on() and not _is_listening(code_port):
            time.sleep(0.1)
        start(f"{__package__}.webserver -w workspace.yaml --host {HOST} --port {port}")
        start(f"{__package__}.daemon run -w workspace.yaml")
        while goes_on():
            if (now := _state_of_definitions(study)) != loaded and _reload(study, port):
                loaded = now
            time.sleep(_POLL_S)
    if not stops:
        raise PhonoscopeError(f"Dagster stopped by itself. See {log}.")


def _stop(servers: Sequence[Server]) -> None:
    """With all that they started, since Dagster's own servers may outlive them."""
    family = psutil.Process().children(recursive=True)
    for server in reversed(servers):
        server.terminate()
    deadline = time.monotonic() + _STOP_S
    for server in servers:
        with suppress(subprocess.TimeoutExpired):
            server.wait(max(0, deadline - time.monotonic()))
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _state_of_definitions(study: Study) -> object:
    try:
        files = [
            (path, signature(path)) for path in (study.entry(SETTINGS_FILE), *own_files(study))
        ]
        return files, analyses_of(study, settings_of(study))
    except (PhonoscopeError, OSError) as error:
        return str(error)


def _reload(study: Study, port: int) -> bool:
    """Whether the change is dealt with. Broken definitions leave the last whole ones on show."""
    from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

    try:
        definitions_of(pipeline_of(study))
    except (PhonoscopeError, OSError) as error:
        print(f"Error: {error}\nNothing runs until that is mended.", file=sys.stderr, flush=True)
        return True
    os.environ["no_proxy"] = HOST
    with suppress(DagsterGraphQLClientError):  # the webserver is not up yet
        DagsterGraphQLClient(HOST, port).reload_repository_location(_LOCATION)
        return True
    return False
