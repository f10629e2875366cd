"""Starting a run's other processes before it needs them, and ending each when it has passed."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from phonoscope.assets.models import is_done_with_models, will_load_a_checkpoint
from phonoscope.assets.pipeline import Pipeline
from phonoscope.engine import processes
from phonoscope.engine.build import Build
from phonoscope.engine.cache import software_record
from phonoscope.engine.log import Listener
from phonoscope.engine.model_process import ModelProcess
from phonoscope.engine.software import logic_version
from phonoscope.engine.workers import PYTHON_LANE
from phonoscope.errors import PhonoscopeError
from phonoscope.report.gallery import prepare_to_draw
from phonoscope.speech.encoders.batches import most_threads

# transformers loads SciPy for object detection, and Triton for compiling.
_IMPORT_TRANSFORMERS = partial(
    processes.import_library, "phonoscope.speech.encoders.pretrained", ("scipy", "triton")
)


def prepare_to_check(build: Build) -> None:
    checks = processes.process_pool("checks")
    checks.submit(logic_version, software_record(build.study.store))
    checks.submit(processes.import_library, "phonoscope.warehouse.validation")


@contextmanager
def helped(pipeline: Pipeline, build: Build) -> Iterator[None]:
    """For a process that makes one run. A notebook keeps its model and helpers for the next."""
    with suppress(PhonoscopeError):  # the first asset reports it
        if not build.workers.scheduler and will_load_a_checkpoint(build, pipeline.settings.models):
            process = ModelProcess(most_threads(), _IMPORT_TRANSFORMERS)
            build.workers = replace(build.workers, model_process=process)
    tables = (build.steps[name] for name in build.steps["warehouse"].needs if name in build.steps)
    computed = [step.name for step in tables if step.kind not in ("duckdb", "greatexpectations")]
    build.listeners.append(_Turns(build, computed))
    try:
        yield
    finally:
        _end_model_process(build)
        processes.stop()


@dataclass
class _Turns(Listener):
    build: Build
    before_figures: list[str]  # after these there is little but SQL, so memory is free
    last: str = ""

    def starting(self, step: str) -> None:
        if is_done_with_models(self.build):
            _end_model_process(self.build)
        if self.before_figures and self.build.is_done_with(self.before_figures):
            self.before_figures = []
            prepare_to_draw()
        if step == "models" or self.build.steps[step].kind in ("duckdb", "pytorch"):
            processes.stop(PYTHON_LANE)  # these need the memory
        if self.last == "check_results":  # which has waited for every check
            processes.stop("checks")
        if step == "report":
            processes.stop("figures")
        self.last = step
        # The GNU C library keeps what threads have freed, some 100 MB for each.
        if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
            library.malloc_trim(0)


def _end_model_process(build: Build) -> None:
    if process := build.workers.model_process:
        build.workers = replace(build.workers, model_process=None)
        process.stop()
