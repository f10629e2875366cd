"""The files below a folder, as users' disks really hold them."""

import errno
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_STRAYS = {
    "thumbs.db", "desktop.ini", "__macosx", "icon\r", "lost+found", "$recycle.bin", "@eadir",
    "system volume information",
}  # fmt: skip


def relative_to(root: Path, path: Path) -> str:
    """How tables name a file: relative where possible, so that a study can move."""
    return path.as_posix().removeprefix(f"{root.as_posix()}/")


def is_dangling(path: Path) -> bool:
    """Whether it is a link to something that is not there. A link to itself is only a mistake."""
    try:
        path.stat()
    except OSError as error:
        return error.errno != errno.ELOOP and path.is_symlink()
    return False


def files_below(folder: Path) -> list[Path]:
    """Every file below a folder, less what systems and editors leave behind."""
    return list(walk(folder)) if folder.is_dir() else []


def is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAYS


def second_names(folders: Iterable[Path]) -> dict[Path, Path]:
    """Each of these folders that is only a link to another of them, with that other."""
    real = {folder: folder.resolve() for folder in set(folders)}
    first: dict[Path, Path] = {}
    for folder in sorted(real, key=lambda each: (each.name != real[each].name, each)):
        first.setdefault(real[folder], folder)
    return {folder: first[target] for folder, target in real.items() if first[target] != folder}


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):  # a link back up the tree
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if is_stray(entry.name):
            continue
        # The entry's own is_dir() raises an error for a link that leads to itself.
        if path.is_dir() if entry.is_symlink() else entry.is_dir():
            yield from walk(path, (*above, real))
        else:
            yield path
