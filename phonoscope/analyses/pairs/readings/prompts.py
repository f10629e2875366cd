"""prompts/<page>.csv: the words of each page, in order."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from phonoscope.analyses.pairs.input_files import prompt_files
from phonoscope.errors import UsageError
from phonoscope.files.spreadsheet import Row, from_cell, read_rows
from phonoscope.files.text import label
from phonoscope.study.folder import Study

_YES = {
    "1",
    "true",
    "yes",
    "y",
    "x",
    "t",
    "filler",
    "ja",
    "waar",
    "wahr",
    "oui",
    "vrai",
    "sí",
    "si",
}
_NO = {"", "0", "false", "no", "n", "f", "-", "nee", "nein", "onwaar", "falsch", "non", "faux"}
_ALIASES = dict.fromkeys(("is_filler", "fillers"), "filler")


@dataclass(frozen=True)
class Prompt:
    word: str
    filler: bool = False
    take: int | None = None


def page_name(path: Path) -> str:
    """The same for a reading and its prompts, whatever their letter case and leading zeros."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), label(path.stem).lower())


def read_pages(study: Study) -> dict[str, list[Prompt]]:
    """Takes are numbered through all pages, so that a number stays put as readings arrive."""
    pages: dict[str, list[Prompt]] = {}
    said: Counter[str] = Counter()
    for path in sorted(prompt_files(study), key=page_name):
        if page_name(path) in pages:
            raise UsageError(f"{path} has the name of another page. Rename one.")
        page = pages[page_name(path)] = []
        for prompt in read_page(path):
            if not prompt.filler:
                said[prompt.word.lower()] += 1
            page.append(
                prompt if prompt.filler else replace(prompt, take=said[prompt.word.lower()])
            )
    return pages


def read_page(path: Path) -> list[Prompt]:
    return [
        Prompt(label(from_cell(row.required("word"))), _is_filler(row))
        for row in read_rows(path, ("word",), _ALIASES)
    ]


def _is_filler(row: Row) -> bool:
    mark = re.sub(r"[.,]0+$", "", row.get("filler").lower())
    if mark not in _YES | _NO:
        raise row.error(f"filler '{row.get('filler')}' should be true, false or empty.")
    return mark in _YES
