"""The process in which the command line and the UI run a model."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest
from builders import all_tables, assert_equal_warehouses, make

from phonoscope.assets.models import will_load_a_checkpoint
from phonoscope.assets.pipeline import pipeline_of
from phonoscope.dagster_project import helpers
from phonoscope.engine.model_process import ModelProcess
from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.study.folder import Study

RUN_WITHOUT_TORCH = """
import sys
from phonoscope.dagster_project import cli
cli.run(sys.argv[1])
assert "torch" not in sys.modules
"""


@pytest.fixture
def process():
    started = ModelProcess(2, int)
    yield started
    started.stop()


def test_its_threads_work_side_by_side_and_each_caller_gets_its_own_answer(process):
    process.call(lambda: setattr(sys, "meeting", threading.Barrier(2, timeout=30)))

    def meet(number):
        return process.call(lambda: (sys.meeting.wait(), number, os.getpid())[1:])

    with ThreadPoolExecutor(4) as pool:
        numbers, ids = zip(*pool.map(meet, range(20)), strict=True)
    assert numbers == tuple(range(20))
    assert len({*ids, os.getpid()}) == 2


def test_errors_keep_their_type_and_only_a_bug_has_a_traceback(process):
    def refuse():
        raise UsageError("Mend it.")

    with pytest.raises(UsageError, match="Mend it") as refused:
        process.call(refuse)
    assert not hasattr(refused.value, "__notes__")
    with pytest.raises(ZeroDivisionError) as bug:
        process.call(lambda: 1 / 0)
    assert "<lambda>" in bug.value.__notes__[0]


def test_a_process_that_the_system_ends_gives_a_message(process):
    with pytest.raises(PhonoscopeError, match="memory ran out"):
        process.call(partial(os._exit, 9))
    with pytest.raises(PhonoscopeError, match="memory ran out"):
        process.call(os.getpid)


def test_stopping_leaves_nothing_running(process):
    number = process.call(os.getpid)
    process.stop()
    assert not psutil.pid_exists(number)


@pytest.mark.timeout(60)
def test_it_stops_though_it_ignores_a_request_to_end():
    process = ModelProcess(1, partial(signal.signal, signal.SIGTERM, signal.SIG_IGN))
    number = process.call(os.getpid)
    process.stop()
    assert not psutil.pid_exists(number)


def test_a_run_gives_the_same_numbers_and_never_imports_torch_itself(study, finished):
    subprocess.run([sys.executable, "-P", "-c", RUN_WITHOUT_TORCH, study], check=True)
    assert_equal_warehouses(all_tables(study), all_tables(finished))


def test_it_starts_only_when_a_step_with_a_checkpoint_is_due(built):
    def starts(*forced, models=None):
        pipeline = pipeline_of(Study.at(built))
        build = pipeline.build()
        build.forced = forced
        return will_load_a_checkpoint(build, models or pipeline.settings.models)

    make(built)  # its files are copies, with other times
    (built / "sql").mkdir()
    (built / "sql" / "mine.sql").write_text("from words")
    assert not starts()
    assert starts("activations")
    (built / "recordings" / "ben" / "pat.wav").unlink()
    assert starts()
    assert not starts(models=["log-mel"])


def test_it_spares_libraries_that_transformers_does_not_need_and_can_load_them_later():
    process = ModelProcess(1, helpers._IMPORT_TRANSFORMERS)
    try:
        loaded = process.call(lambda: list(sys.modules))
        assert "transformers.modeling_utils" in loaded
        assert not {"scipy", "triton"} & {*loaded}
        assert process.call(lambda: __import__("scipy.special").special.comb(4, 2)) == 6
    finally:
        process.stop()
