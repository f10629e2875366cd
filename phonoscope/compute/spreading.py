"""Running many tasks side by side: on this machine, or on the study's cluster if it has one.

A task is a function without arguments that can be pickled. Whatever it writes is named by content
and renamed into place, so it does no harm if it runs twice.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ..study.folder import Study
from .devices import chosen_device

Name = TypeVar("Name")
Result = TypeVar("Result")
_TICK_S = 2
_TORCH_STATE = Lock()


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Callable[[], Any]], Future[Any]]
    room: Callable[[], int]  # for how many unfinished tasks


Pool = Callable[[], AbstractContextManager[Workers]]


def spread(
    study: Study,
    tasks: Iterable[tuple[Name, Callable[[], Result]]],
    local: Pool,
    tick: Callable[[], object] = lambda: None,
) -> Iterator[tuple[Name, Result]]:
    """Results as they finish. Tasks are drawn only a little ahead of the workers."""
    pool = local
    if study.settings.compute.scheduler:
        from .cluster import cluster_workers

        pool = partial(cluster_workers, study)
    waiting = iter(tasks)
    running: dict[Future[Result], Name] = {}
    with pool() as workers:
        while True:
            for name, task in islice(waiting, max(0, workers.room() - len(running))):
                running[workers.submit(task)] = name
            if not running:
                return
            done, _ = wait(running, _TICK_S, FIRST_COMPLETED)
            tick()
            yield from ((running.pop(future), future.result()) for future in done)


def on_a_worker(study: Study, task: Callable[[], Result], local: Pool | None = None) -> Result:
    """One task that needs what the workers have, such as their GPU. Failing any pool, here."""
    if local is None and not study.settings.compute.scheduler:
        return task()
    return dict(spread(study, [(None, task)], local or threads))[None]


@contextmanager
def threads(count: int | None = None) -> Iterator[Workers]:
    """For tasks that leave the interpreter lock free; by default one for each of torch's cores.

    One single-threaded worker a core beats one team: small operations do not parallelise.
    """
    torch = sys.modules.get("torch")
    cores = torch.get_num_threads() if torch else 1
    pool = ThreadPoolExecutor(count or cores)
    try:
        if torch:
            torch.set_num_threads(1)
        with threadpool_limits(1, "blas"):
            yield Workers(pool.submit, lambda: (count or cores) + 2)
    finally:
        pool.shutdown(cancel_futures=True)
        if torch:
            torch.set_num_threads(cores)


@contextmanager
def processes(device: str) -> Iterator[Workers]:
    """For tasks made by `on_device`: one process for each core, or one for the GPU."""
    import torch

    from .sidecar import sidecar, stop

    count = torch.get_num_threads() if chosen_device(device) == "cpu" else 1
    lane = f"torch on {count}"
    pool = sidecar(lane, count)
    try:
        yield Workers(pool.submit, lambda: count + 1)
    except BaseException:
        stop(lane)  # or their tasks would go on writing
        raise


def on_device(work: Callable[[str], Result], device: str) -> Result:
    """Give `work` torch to itself, with one thread, so that no result depends on the cores."""
    import torch

    with _TORCH_STATE:  # its generator is global, and a cluster's worker may have several threads
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        return work(chosen_device(device))
