"""A second process for work that holds the interpreter lock: checks and figures."""

import gc
import os
import signal
import threading
import time
from functools import cache
from importlib import import_module

from loky import ProcessPoolExecutor
from tqdm import tqdm

_IDLE_S = 300  # ends an orphan on Windows, where its parent id does not change


@cache
def sidecar() -> ProcessPoolExecutor:
    """Tasks return their results and write nothing, so an orphan cannot disturb the next run."""
    return process_pool(1)


def process_pool(workers: int) -> ProcessPoolExecutor:
    """Workers that end within a second of their parent."""
    return ProcessPoolExecutor(workers, timeout=_IDLE_S, initializer=_settle)


def stop() -> None:
    """End it at once: it holds nothing, and unloading its libraries takes a second."""
    if sidecar.cache_info().currsize:
        sidecar().shutdown(kill_workers=True)
        sidecar.cache_clear()


def _settle() -> None:
    gc.set_threshold(100_000)  # imports make millions of objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which `stop` would leak
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def import_libraries() -> None:
    for module in ("quality.validation", "figures.curves"):
        import_module(f"phonoscope.{module}")
