"""Where things are in a study."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import UsageError
from .settings import Settings, read_settings

SETTINGS_FILE = "phonoscope.toml"
_STRAYS = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}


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

    def files_in(self, name: str) -> list[Path]:
        return files_below(self.entry(name))

    def relative(self, path: Path) -> str:
        """How the warehouse names a file: relative where possible, so that a study can move."""
        return path.as_posix().removeprefix(f"{self.root.as_posix()}/")


def files_below(folder: Path) -> list[Path]:
    """Every file below a folder, less what systems and editors leave behind."""
    return list(_walk(folder, ())) if folder.is_dir() else []


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _STRAYS:
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, (*above, real))
        else:
            yield folder / entry.name
