"""One run at a time for each study. The system frees the lock of a killed process."""

import errno
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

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


def share_lock(stream: IO[bytes]) -> bool:
    """Take a reader's POSIX lock without waiting. False if the disk has no such locks."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.lockf(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                return False
            raise
    return True


def has_locks(folder: Path) -> bool:
    """A folder that cannot be written cannot be tried, and is taken to have them."""
    with suppress(OSError), TemporaryFile(dir=folder) as probe:
        return share_lock(probe)
    return True


@contextmanager
def lockable(path: Path) -> Iterator[Path]:
    """A name under which DuckDB can write `path`. It fails on a file that it cannot lock."""
    if has_locks(path.parent):
        yield path
    else:
        with TemporaryDirectory() as folder:
            yield Path(folder, path.name)
            shutil.copyfile(Path(folder, path.name), path)


def _lock(study: Study) -> BaseFileLock:
    require_target(study.store)
    study.store.mkdir(exist_ok=True)
    return FileLock(study.store / "lock", thread_local=False)
