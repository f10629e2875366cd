"""Processes for work that holds the interpreter lock: checks, figures and training."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import cast

from loky import ProcessPoolExecutor
from tqdm import tqdm

_IDLE_S = 300  # ends an orphan on Windows, where its parent id does not change
_MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # or loky restarts a worker that loads a model
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")

_pools: dict[tuple[str, int], ProcessPoolExecutor] = {}  # by lane and size


def process_pool(
    lane: str, workers: int = 1, is_single_threaded: bool = False
) -> ProcessPoolExecutor:
    """Its workers stay for later steps, and end within a second of their parent."""
    if (key := (lane, workers)) not in _pools:
        env = _MAY_GROW | ONE_THREAD if is_single_threaded else _MAY_GROW
        _pools[key] = ProcessPoolExecutor(workers, timeout=_IDLE_S, initializer=settle, env=env)
    return _pools[key]


def stop(lane: str | None = None) -> None:
    """End a lane, or all of them, at once: unloading libraries takes a second."""
    for key in [key for key in _pools if lane in (None, key[0])]:
        _pools.pop(key).shutdown(kill_workers=True)


def settle() -> None:
    """What each new process does first."""
    gc.set_threshold(100_000)  # imports make millions of objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    tqdm.set_lock(threading.RLock())  # `stop` would leak tqdm's default semaphore
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def import_library(module: str, without: Sequence[str] = ()) -> None:
    """Returns nothing, since a module cannot be sent back.

    `without` are optional libraries that it would load for no use. They are hidden meanwhile.
    """
    hidden = [name for name in without if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden, cast(ModuleType, None)))
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]
    gc.freeze()  # so that no later collection goes through the library's objects
