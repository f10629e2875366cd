"""The locks that DuckDB and SQLite take on their files, and disks that have none."""

import errno
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO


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
