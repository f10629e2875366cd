"""Which of a study's files are read as its lexicon and its prompts."""

from pathlib import Path

from .folder import Study
from .spreadsheet import TABLE_SUFFIXES

_DICTIONARIES = ("lexicon.dict", "lexicon.txt")


def lexicon_files(study: Study) -> list[Path]:
    """In order of precedence."""
    paths = [study.table_file("lexicon"), *map(study.entry, _DICTIONARIES)]
    return [path for path in paths if path and path.is_file()]


def prompt_files(study: Study) -> list[Path]:
    """Each page once, also where it is saved in several forms."""
    pages: dict[Path, Path] = {}
    for suffix in TABLE_SUFFIXES:
        for path in files_of_kind(study, "prompts", suffix):
            pages.setdefault(path.with_suffix(""), path)
    return sorted(pages.values())


def files_of_kind(study: Study, folder: str, suffix: str) -> list[Path]:
    return [p for p in study.files_in(folder) if p.suffix.lower() == suffix and p.is_file()]
