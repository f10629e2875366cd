"""The real Dagster UI, in headless Chromium."""

import json
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlparse

import dagster as dg
import psutil
import pytest
from builders import COMMAND, configure, query, tones, write_audio
from playwright.sync_api import TimeoutError as BrowserTimeoutError
from playwright.sync_api import expect

from phonoscope.dagster_project import servers
from phonoscope.dagster_project.history import dagster_home
from phonoscope.dagster_project.runs import run_study
from phonoscope.errors import PhonoscopeError
from phonoscope.study.folder import Study

PATIENCE_S = 240
pytestmark = pytest.mark.timeout(1200)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except PhonoscopeError:  # no warehouse yet
            pass
        time.sleep(0.5)
    raise AssertionError("it never happened")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def command_lines(server):
    for process in psutil.Process(server.pid).children(recursive=True):
        with suppress(psutil.Error):
            yield " ".join(process.cmdline())


@contextmanager
def serving(root):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([COMMAND, "ui", root, "--port", str(port)]) as server:
        try:
            eventually(lambda: is_listening(port))
            family = psutil.Process(server.pid).children(recursive=True)
            hosts = {
                connection.laddr.ip.removeprefix("::ffff:")
                for process in family
                if process.is_running()
                for connection in process.net_connections()
                if connection.status == "LISTEN"
            }
            assert hosts == {"127.0.0.1"}
            yield f"http://127.0.0.1:{port}"
            eventually(lambda: not any("loky" in line for line in command_lines(server)))
            family = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.terminate()
    assert not is_listening(port)
    eventually(lambda: all(map(has_ended, family)))


def reveal(page, key):
    """The UI folds long Markdown away."""
    row = page.get_by_role("row").filter(has_text=key).last
    expect(row).to_be_visible()
    for link in row.get_by_text("Show Markdown").all():
        link.click()


def warehouse_is_unsynced(page, address, patience_s=15):
    page.goto(f"{address}/assets/warehouse")
    expect(page.get_by_text("Latest materialization").first).to_be_visible()
    with suppress(BrowserTimeoutError):  # the label comes later than the rest of the page
        page.get_by_text("Unsynced").first.wait_for(timeout=1000 * patience_s)
    return page.get_by_text("Unsynced").count() > 0


def test_materialize_by_clicking_then_let_the_sensor_run(study, tiny_model, browser):
    configure(study, [tiny_model], sensor={"enabled": False})
    expect.set_options(timeout=PATIENCE_S * 1000)
    page = browser.new_page(viewport={"width": 1600, "height": 1000})
    hosts = set()
    page.on("request", lambda request: hosts.add(urlparse(request.url).hostname))

    with serving(study) as address:
        page.goto(f"{address}/locations/phonoscope/jobs/update_study")
        page.get_by_role("button", name="Materialize all").click()
        eventually(lambda: query(study, "select bool_and(passed) from check_results") == [(True,)])
        page.goto(f"{address}/runs")
        expect(page.get_by_text("Success", exact=True)).to_be_visible()

        page.goto(f"{address}/assets/invariance?view=checks")
        expect(page.get_by_text("Passed").first).to_be_visible()

        page.goto(f"{address}/assets/pair_figures?view=events")
        row = page.get_by_role("row").filter(has_text="figure_1").last
        row.get_by_text("Show Markdown").click()
        picture = page.get_by_role("img", name="figure")
        expect(picture).to_be_visible()
        assert picture.evaluate("image => image.naturalWidth") > 500

        expect(page.get_by_text(re.compile(r"3 of \d+ are shown")).first).to_be_visible()

        page.goto(f"{address}/assets/report?view=events")
        expect(page.get_by_text("report/index.html").first).to_be_visible()
        reveal(page, "results")
        expect(page.get_by_role("columnheader", name="best layers")).to_be_visible()

        page.goto(f"{address}/assets/recordings?view=events")
        reveal(page, "preview")
        expect(page.get_by_text("These are the first 8 of 15 rows.")).to_be_visible()

        # With the sensor's runs still off, the UI shows what a new recording has left stale.
        assert not warehouse_is_unsynced(page, address, patience_s=3)
        write_audio(study / "recordings" / "ben" / "pin.wav", tones("pin"))
        eventually(lambda: warehouse_is_unsynced(page, address))
        page.goto("about:blank")  # an open page takes a core from the run
        (study / "sql").mkdir()
        (study / "sql" / "my_words.sql").write_text("select word from words")
        configure(study, [tiny_model], sensor={"settle_s": 1})
        eventually(lambda: ("ben", "pin") in query(study, "select speaker, word_b from alignments"))
        assert ("pin",) in query(study, "from my_words")
        page.goto(f"{address}/assets/my_words")
        expect(page.get_by_text("Defined by sql/my_words.sql").first).to_be_visible()
        page.goto(f"{address}/runs")
        expect(page.get_by_text("Success", exact=True)).to_have_count(2)
        expect(page.get_by_text("changed_inputs")).to_have_count(1)
        assert_only_its_own_pages_are_answered(page, address)
    assert hosts <= {"127.0.0.1", None}


def statuses(root):
    with (
        dagster_home(Study.at(root), repair=False) as home,
        dg.DagsterInstance.from_config(str(home)) as history,
    ):
        return [run.status.value for run in reversed(history.get_runs())]


def expect_the_sensor_to_say(page, address, reason):
    def says_it():
        page.goto(f"{address}/locations/phonoscope/sensors/changed_inputs")
        page.get_by_role("button", name="0 runs requested").first.click()
        page.wait_for_timeout(1000)
        return page.get_by_text(reason).count() > 0

    eventually(says_it)


def loaded_at(page, address):
    entries = "... on WorkspaceLocationStatusEntries { entries { loadStatus updateTimestamp } }"
    asked = {"query": f"{{ locationStatusesOrError {{ {entries} }} }}"}
    answer = page.request.post(f"{address}/graphql", data=asked).json()
    (entry,) = answer["data"]["locationStatusesOrError"]["entries"]
    return entry["updateTimestamp"] * (entry["loadStatus"] == "LOADED")


def open_last_run(page, address):
    page.goto(f"{address}/runs")
    page.get_by_role("link", name="View", exact=True).first.click()


@pytest.mark.release
def test_a_cancelled_run_stays_stopped_and_can_be_executed_again(tmp_path, browser):
    grid = {"rules": ["none"], "architectures": ["lstm"], "losses": ["ctc"], "seeds": [0]}
    configure(tmp_path, ["unused"], orthography={**grid, "steps": 6000}, sensor={"settle_s": 0})
    expect.set_options(timeout=PATIENCE_S * 1000)
    page = browser.new_page(viewport={"width": 1600, "height": 1400})

    def terminate():
        page.get_by_role("button", name="Terminate").click()
        page.get_by_role("button", name="Terminate 1 run").click()
        eventually(lambda: statuses(tmp_path)[-1] == "CANCELED")

    with serving(tmp_path) as address:
        eventually(lambda: statuses(tmp_path) == ["STARTED"])
        open_last_run(page, address)
        progress = re.compile(r"training_runs: [\d,]+ of 6,000, about \d:\d\d:\d\d left")
        expect(page.get_by_text(progress).first).to_be_visible()
        terminate()
        expect_the_sensor_to_say(page, address, "The last run was cancelled")
        assert statuses(tmp_path) == ["CANCELED"]

        open_last_run(page, address)
        page.get_by_role("button", name=re.compile("Re-execute")).click()
        eventually(lambda: statuses(tmp_path) == ["CANCELED", "STARTED"])
        expect(page.get_by_text(re.compile("Started execution of step")).first).to_be_visible()
        assert statuses(tmp_path) == ["CANCELED", "STARTED"]
        terminate()


@pytest.mark.release
def test_a_failed_check_is_shown_and_is_not_tried_again(built, tiny_model, browser, capfd):
    short = {
        "type": "expect_column_values_to_be_between",
        "kwargs": {"column": "s", "max_value": 0.6},
    }
    for folder in ("sql", "expectations"):
        (built / folder).mkdir()
    (built / "sql" / "mine.sql").write_text("select word, duration_s as s, path from recordings")
    (built / "expectations" / "mine.json").write_text(json.dumps({"expectations": [short]}))
    configure(built, [tiny_model], sensor={"enabled": False})
    run_study(Study.at(built))
    long = write_audio(built / "recordings" / "ben" / "patpatpatpat.wav", tones("patpatpatpat"))
    (built / "recordings" / "ben" / "empty.wav").write_bytes(b"")
    page = browser.new_page(viewport={"width": 1600, "height": 1400})
    expect.set_options(timeout=PATIENCE_S * 1000)

    with serving(built) as address:
        page.goto(f"{address}/assets/warehouse")
        page.get_by_role("button", name="Materialize").first.click()
        eventually(lambda: statuses(built)[2:] == ["FAILURE"])
        page.goto(f"{address}/assets/mine?view=checks")
        expect(page.get_by_text("Failed").first).to_be_visible()
        reveal(page, "failures")
        expect(page.get_by_role("cell", name="recordings/ben/patpatpatpat.wav")).to_be_visible()
        expect(page.get_by_text("max_value = 0.6")).to_be_visible()
        open_last_run(page, address)
        page.get_by_placeholder("Filter").fill("empty.wav")  # only the log's end is on the page
        page.keyboard.press("Enter")
        expect(page.get_by_text("empty.wav: empty: the file has 0 bytes").first).to_be_visible()

        changed = time.time()
        configure(built, [tiny_model], sensor={"settle_s": 0})
        expect_the_sensor_to_say(page, address, "found a fault in these inputs")
        # The sensor reads the settings itself, so it may speak while the graph is still loading.
        eventually(lambda: loaded_at(page, address) > changed)
        assert statuses(built)[2:] == ["FAILURE"]

        (built / "phonoscope.toml").write_text("modles = []")
        eventually(lambda: "nearest is 'models'" in capfd.readouterr().err)
        page.goto(f"{address}/assets")
        expect(page.get_by_text("One row for each").first).to_be_visible()
        assert "\\" not in page.inner_text("body")

        configure(built, [tiny_model], sensor={"enabled": False})
        page.goto(f"{address}/locations/phonoscope/jobs/update_study")
        page.get_by_role("button", name="Materialize all").click()
        eventually(lambda: statuses(built)[2:] == ["FAILURE", "FAILURE"])
        long.unlink()
        open_last_run(page, address)
        expect(page.get_by_role("button", name="Re-execute all")).to_be_visible()
        page.get_by_role("button", name="arrow_drop_down").last.click()
        page.get_by_text("From failure").click()
        eventually(lambda: statuses(built)[4:] == ["SUCCESS"])

        write_audio(built / "recordings" / "ben" / "pin.wav", tones("pin"))
        eventually(lambda: warehouse_is_unsynced(page, address))
        page.goto(f"{address}/locations/phonoscope/jobs/update_study")
        expect(page.get_by_role("button", name="Materialize all")).to_be_visible()
        page.get_by_role("button", name="arrow_drop_down").last.click()
        page.get_by_text("Materialize unsynced").click()
        page.get_by_role("button", name=re.compile(r"^Materialize \d+ assets")).click()
        eventually(lambda: ("ben", "pin") in query(built, "select speaker, word from recordings"))

        eventually(lambda: statuses(built)[-1] == "SUCCESS")
        (built / "warehouse.duckdb").rename(built / "moved.duckdb")
        configure(built, [tiny_model], sensor={"settle_s": 0})
        eventually(lambda: query(built, "from mine") and statuses(built)[-1] == "SUCCESS")


def test_it_stops_even_if_a_library_swallows_every_exception(study, monkeypatch):
    handlers, looks, popen = {}, [], subprocess.Popen

    def look(_study):
        looks.append(1)
        assert len(looks) < 4, "it went on"
        if len(looks) == 2:
            with suppress(BaseException):
                handlers[signal.SIGTERM](signal.SIGTERM, None)

    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: popen(["sleep", "60"]))
    monkeypatch.setattr(servers, "_state_of_definitions", look)
    monkeypatch.setattr(servers, "_is_listening", lambda port: port != 1)
    monkeypatch.setattr(servers, "_stop", lambda started: [(s.kill(), s.wait()) for s in started])
    servers.serve(Study.at(study), 1)
    assert len(looks) == 2


def assert_only_its_own_pages_are_answered(page, address):
    def status(**headers):
        mutation = {"query": "mutation { reloadWorkspace { __typename } }"}
        return page.request.post(f"{address}/graphql", data=mutation, headers=headers).status

    assert status(Origin=address) == 200
    assert status(Origin="http://site.example") == status(Host="site.example") == 403
    assert status(Origin="null") == status(Origin="http://127.0.0.1:1") == 403
    page.goto("about:blank")
    opens = """url => new Promise(done => {
        const socket = new WebSocket(url, "graphql-ws");
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    assert not page.evaluate(opens, f"{address.replace('http', 'ws')}/graphql")
    page.goto(address)
    assert page.evaluate(opens, f"{address.replace('http', 'ws')}/graphql")
