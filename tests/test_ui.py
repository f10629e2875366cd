"""The real Dagster UI, in headless Chromium."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlparse

import psutil
from builders import COMMAND, configure, query, tones, write_audio
from playwright.sync_api import expect

from phonoscope.errors import PhonoscopeError

PATIENCE_S = 90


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
                connection.laddr.ip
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

        def shows_stale():
            page.goto(f"{address}/locations/phonoscope/asset-groups/inputs")
            expect(page.get_by_text("Materialized").first).to_be_visible()
            page.wait_for_timeout(1500)
            return page.get_by_text("Unsynced").count() > 0

        # With the sensor's runs still off, the UI shows what a new recording has left stale.
        assert not shows_stale()
        write_audio(study / "recordings" / "ben" / "pin.wav", tones("pin"))
        eventually(shows_stale)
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
    assert hosts <= {"127.0.0.1", None}
