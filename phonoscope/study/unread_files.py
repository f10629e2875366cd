"""Files that look meant for Phonoscope, but have a name or a place at which it does not look."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from .folder import SETTINGS_FILE, Study, is_stray
from .input_files import files_of_kind, lexicon_files, prompt_files

# Also after the right extension, since Notepad adds .txt and Windows hides it.
_DATA = r"(\.(csv|tsv|tab|txt|text|xls[xmb]?|ods|numbers|rtf|dict?|lex|json|ya?ml))+"
_COPY = r"([ _-]*(\(\d+\)|copy|v?\d{1,8}\b|new|old|final|sheet ?\d+)){0,3}"
_LEXICON = rf"(?!.*(notes|readme))(.*lexi[ck]on.*{_DATA}|lexicon|.*\.dict|cmudict[\w.-]*)"


@dataclass(frozen=True)
class _Kind:
    read: Iterable[Path | None]
    among: Iterable[Path]
    looks_like: str
    right_name: str


def unread_files(study: Study, has_pairs: bool) -> list[str]:
    """Each such file, and what is read instead. The run stops if nothing of its kind is."""
    lines = []
    for kind in _kinds(study, has_pairs):
        read = {path for path in kind.read if path and path.exists()}
        for path in kind.among:
            if path in read or not re.fullmatch(kind.looks_like, path.name, re.I):
                continue
            if not path.exists():
                raise UsageError(
                    f"{path} is a link to {path.readlink()}, which is not there. Mend or remove "
                    "the link; if it leads to another drive, mount that."
                )
            if not read:
                raise UsageError(
                    f"{path} is not read under that name. Make it {kind.right_name} or, if it is "
                    "not meant for Phonoscope, move it into another folder."
                )
            if not any(map(path.samefile, read)):
                lines.append(f"{study.relative(path)} (read: {study.relative(min(read))})")
    return lines


def _kinds(study: Study, has_pairs: bool) -> Iterator[_Kind]:
    nearby = [
        path
        for folder in filter(
            Path.is_dir, [study.root, *map(study.entry, ("recordings", "readings"))]
        )
        for path in sorted(folder.iterdir())
        if not is_stray(path.name)
    ]
    files = [path for path in nearby if not path.is_dir()]
    listing = study.table_file("recordings")
    here = "in the study's own folder"
    yield _Kind(
        [study.entry(SETTINGS_FILE)],
        files,
        rf"phonoscope{_COPY}(\.(to?ml|txt|rtf|ya?ml|ini|cfg))+",
        f"{SETTINGS_FILE} {here}",
    )
    yield _Kind(
        [listing],
        files,
        rf"(copy of )?recordings?{_COPY}{_DATA}",
        f"recordings.csv, .tsv or .xlsx {here}",
    )
    for folder, suffix in (("sql", ".sql"), ("expectations", ".json")):
        yield _Kind(
            files_of_kind(study, folder, suffix),
            study.files_in(folder),
            rf".*\{suffix}(\.txt|\.rtf)?",
            f"a plain text file that ends in {suffix}",
        )
    if not has_pairs:
        return
    yield _Kind(lexicon_files(study), files, _LEXICON, f"lexicon.csv, .xlsx or .dict {here}")
    if study.entry("readings").is_dir():
        pages = study.files_in("prompts")
        yield _Kind(prompt_files(study), pages, f".*{_DATA}", "a .csv, .tsv or .xlsx")
    # A listing may name files in any folder.
    for name in ("carriers",) if listing else ("recordings", "readings", "carriers"):
        singular = study.entry(name[:-1])
        if singular.is_dir() and study.files_in(singular.name):
            read = [study.entry(name)] if study.files_in(name) else []
            yield _Kind(read, [singular], ".*", f"the folder {name}")
