"""One run at a time for each study. The system frees the lock of a killed process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from ..storage.files import PARTIAL_SUFFIX
from ..study.folder import Study


@contextmanager
def taking_turn(study: Study, on_wait: Callable[[], object]) -> Iterator[None]:
    if is_busy(study):
        on_wait()
    with _lock(study):
        # Drafts that a killed run left behind.
        for folder in (study.store / "tables", study.store / "receipts", study.store):
            for draft in folder.glob(f".*{PARTIAL_SUFFIX}*"):
                draft.unlink()
        yield


def is_busy(study: Study) -> bool:
    try:
        with _lock(study).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock(study: Study) -> BaseFileLock:
    study.store.mkdir(exist_ok=True)
    return FileLock(study.store / "lock", thread_local=False)
