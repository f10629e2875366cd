"""Running many tasks side by side: on this machine, or on the study's cluster if it has one.

A task is a function without arguments that can be pickled. Whatever it writes is named by content
and renamed into place, so it does no harm if it runs twice.
"""

import math
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from .cluster import cluster_pool
from .devices import chosen_device, cores
from .pool import Pool

if TYPE_CHECKING:
    from .model_process import ModelProcess

_TICK_S = 2
_S_FOR_A_PROCESS, _S_IN_A_TASK = 1.2, 0.2  # starting one takes about a second
_TORCH_STATE = Lock()
PYTHON_LANE = "python"


OpenPool = Callable[[], AbstractContextManager[Pool]]


@dataclass(frozen=True)
class Workers:
    device: str = "auto"
    scheduler: str | None = None
    shared_folder: Path = Path()  # which a cluster's workers must see
    model_process: ModelProcess | None = None  # without one, a model runs in this process

    def spread[Name, Result](
        self,
        tasks: Iterable[tuple[Name, Callable[[], Result]]],
        local: OpenPool,
        tick: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[Name, Result]]:
        """Results as they finish. Tasks are drawn only a little ahead of the workers."""
        waiting = iter(tasks)
        running: dict[Future[Result], Name] = {}
        with (
            cluster_pool(self.scheduler, self.shared_folder) if self.scheduler else local() as pool
        ):
            while True:
                for name, task in islice(waiting, max(0, pool.room() - len(running))):
                    running[pool.submit(task)] = name
                if not running:
                    return
                done, _ = wait(running, _TICK_S, FIRST_COMPLETED)
                tick()
                yield from ((running.pop(future), future.result()) for future in done)

    def run[Result](self, task: Callable[[], Result], local: OpenPool | None = None) -> Result:
        """One task that needs what the workers have, such as their GPU; by default, a model's."""
        if local is None and not self.scheduler:
            return self._beside_model(task)
        return dict(self.spread([(None, task)], local or threads))[None]

    @contextmanager
    def model_threads(self, count: int | None = None) -> Iterator[Pool]:
        """For tasks that share one loaded model."""
        with threads(count) as pool:
            yield Pool(lambda task: pool.submit(partial(self._beside_model, task)), pool.room)

    def _beside_model[Result](self, task: Callable[[], Result]) -> Result:
        return self.model_process.call(task) if self.model_process else task()

    def spread_on_device[Name, Result](
        self,
        tasks: Iterable[tuple[Name, Callable[[str], Result]]],
        tick: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[Name, Result]]:
        """For tasks that take a device's name, and need a process with torch to themselves."""
        placed = ((name, partial(on_device, work, self.device)) for name, work in tasks)
        return self.spread(placed, partial(processes, self.device), tick)

    def run_on_device[Result](self, work: Callable[[str], Result]) -> Result:
        return dict(self.spread_on_device([(None, work)]))[None]


@contextmanager
def threads(count: int | None = None) -> Iterator[Pool]:
    """For tasks that leave the interpreter lock free; by default one for each core.

    One single-threaded worker a core beats one team: small operations do not parallelise.
    """
    torch, count = sys.modules.get("torch"), count or cores()
    team = torch.get_num_threads() if torch else None
    pool = ThreadPoolExecutor(count)
    try:
        if torch:
            torch.set_num_threads(1)
        with threadpool_limits(1, "blas"):
            yield Pool(pool.submit, lambda: count + 2)
    finally:
        pool.shutdown(cancel_futures=True)
        if torch:
            torch.set_num_threads(team)


def processes(device: str) -> AbstractContextManager[Pool]:
    """For tasks made by `on_device`: one process for each core, or one for the GPU."""
    return _lane("torch", cores() if chosen_device(device) == "cpu" else 1)


@contextmanager
def _lane(name: str, count: int, is_single_threaded: bool = False) -> Iterator[Pool]:
    """Its processes stay for the next step, which would import the same libraries again."""
    from .processes import process_pool, stop

    try:
        yield Pool(process_pool(name, count, is_single_threaded).submit, lambda: count + 1)
    except BaseException:
        stop(name)  # or their tasks would go on writing
        raise


def for_python(seconds: float) -> OpenPool:
    """For about this much work that holds the interpreter lock: processes, if they pay."""
    count = min(cores(), int(seconds / _S_FOR_A_PROCESS))
    if count > 1:
        return partial(_lane, PYTHON_LANE, count, is_single_threaded=True)
    return partial(threads, 1)


def mapped[Name, Result](
    work: Callable[[Name], Result], items: Sequence[Name], each_s: float
) -> Generator[Result]:
    """As `map`, on this machine's cores, for Python code that takes about `each_s` an item."""
    size = math.ceil(_S_IN_A_TASK / each_s)
    starts = range(0, len(items), size)
    tasks = ((start, partial(_each, work, items[start : start + size])) for start in starts)
    early: dict[int, list[Result]] = {}
    due = 0
    for start, results in Workers().spread(tasks, for_python(each_s * len(items))):
        early[start] = results
        while due in early:
            yield from early.pop(due)
            due += size


def _each[Name, Result](work: Callable[[Name], Result], items: Sequence[Name]) -> list[Result]:
    return list(map(work, items))


def on_device[Result](work: Callable[[str], Result], device: str) -> Result:
    """Give `work` torch to itself, with one thread, so that no result depends on the cores."""
    import torch

    with _TORCH_STATE:  # its generator is global, and a cluster's worker may have several threads
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        return work(chosen_device(device))
