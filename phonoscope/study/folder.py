"""Where things are in a study."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import UsageError
from .settings import Settings, read_settings
from .spreadsheet import TABLE_SUFFIXES

SETTINGS_FILE = "phonoscope.toml"
_STRAYS = {
    "thumbs.db", "desktop.ini", "__macosx", "icon\r", "lost+found", "$recycle.bin", "@eadir",
    "system volume information",
}  # fmt: skip


@dataclass(frozen=True)
class Study:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> "Study":
        root = Path(folder).expanduser().resolve()
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder. `phonoscope init` makes an empty study.")
        if any("?" in part for part in root.parts[1:]):
            raise UsageError(f"DuckDB cannot write under a path with '?' in it. Rename {root}.")
        return cls(root)

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.entry(SETTINGS_FILE))

    @property
    def store(self) -> Path:
        return self.root / ".phonoscope"

    @property
    def report(self) -> Path:
        return self.root / "report"

    def entry(self, name: str) -> Path:
        """The file or folder of this name in any letter case, as on macOS and Windows."""
        exact = self.root / name
        if exact.exists() or not self.root.is_dir():
            return exact
        return next((path for path in self.root.iterdir() if path.name.lower() == name), exact)

    def table_file(self, stem: str) -> Path | None:
        """The user's table of this name, in whichever form it was saved."""
        return next(filter(Path.is_file, (self.entry(stem + end) for end in TABLE_SUFFIXES)), None)

    def files_in(self, name: str) -> list[Path]:
        return files_below(self.entry(name))

    def relative(self, path: Path) -> str:
        """How the warehouse names a file: relative where possible, so that a study can move."""
        return path.as_posix().removeprefix(f"{self.root.as_posix()}/")


def files_below(folder: Path) -> list[Path]:
    """Every file below a folder, less what systems and editors leave behind."""
    return list(_walk(folder, ())) if folder.is_dir() else []


def is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAYS


def second_names(folders: Iterable[Path]) -> dict[Path, Path]:
    """Each of these folders that is only a link to another of them, with that other."""
    real = {folder: folder.resolve() for folder in set(folders)}
    first: dict[Path, Path] = {}
    for folder in sorted(real, key=lambda each: (each.name != real[each].name, each)):
        first.setdefault(real[folder], folder)
    return {folder: first[target] for folder, target in real.items() if first[target] != folder}


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):  # a link back up the tree
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if is_stray(entry.name):
            continue
        # The entry's own is_dir() raises an error for a link that leads to itself.
        if path.is_dir() if entry.is_symlink() else entry.is_dir():
            yield from _walk(path, (*above, real))
        else:
            yield path
