"""Files that look meant for Phonoscope, but have a name or a place at which it does not look."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from phonoscope.errors import UsageError
from phonoscope.files.folders import is_stray

from .folder import SETTINGS_FILE, Study, require_target

# What a file manager or a spreadsheet adds to the name of a copy.
COPY_MARKS = r"([ _-]*(\(\d+\)|copy|v?\d{1,8}\b|new|old|final|sheet ?\d+)){0,3}"


@dataclass(frozen=True)
class FileKind:
    read: Iterable[Path | None]
    among: Iterable[Path]
    looks_like: str  # a pattern for the name
    right_name: str


def unread_files(study: Study, kinds: Iterable[FileKind]) -> list[str]:
    """Each such file, and what is read instead. The run stops if nothing of its kind is."""
    lines = []
    for kind in kinds:
        read = {path for path in kind.read if path and path.exists()}
        for path in kind.among:
            if path in read or not re.fullmatch(kind.looks_like, path.name, re.I):
                continue
            require_target(path)
            if not read:
                raise UsageError(
                    f"{path} is not read under that name. Make it {kind.right_name} or, if it is "
                    "not meant for Phonoscope, move it into another folder."
                )
            if not (path.exists() and any(map(path.samefile, read))):
                lines.append(f"{study.relative(path)} (read: {study.relative(min(read))})")
    return lines


def files_directly_in(*folders: Path) -> list[Path]:
    paths = (path for folder in filter(Path.is_dir, folders) for path in folder.iterdir())
    return sorted(path for path in paths if not is_stray(path.name) and not path.is_dir())


def common_kinds(study: Study) -> Iterator[FileKind]:
    # Also after the right extension, since Notepad adds .txt and Windows hides it.
    yield FileKind(
        [study.entry(SETTINGS_FILE)],
        files_directly_in(study.root),
        rf"phonoscope{COPY_MARKS}(\.(to?ml|txt|rtf|ya?ml|ini|cfg))+",
        SETTINGS_FILE,
    )
    for folder, suffix in (("sql", ".sql"), ("expectations", ".json")):
        yield FileKind(
            study.files_of_kind(folder, suffix),
            study.files_in(folder),
            rf".*\{suffix}(\.txt|\.rtf)?",
            f"a plain text file that ends in {suffix}",
        )
