"""One run at a time for each study. The system frees the lock of a killed process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from phonoscope.study.folder import Study, require_target

from .drafts import is_draft


@contextmanager
def taking_turn(study: Study, on_wait: Callable[[], object]) -> Iterator[None]:
    if is_busy(study):
        on_wait()
    with _lock(study):
        # Drafts that a killed run left behind.
        for folder in (study.store / "tables", study.store / "receipts", study.store, study.root):
            for draft in filter(is_draft, folder.glob(".*")):
                draft.unlink()
        yield


def is_busy(study: Study) -> bool:
    try:
        with _lock(study).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock(study: Study) -> BaseFileLock:
    require_target(study.store)
    study.store.mkdir(exist_ok=True)
    return FileLock(study.store / "lock", thread_local=False)
