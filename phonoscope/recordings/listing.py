"""Labels from recordings.csv."""

import os
import re
import unicodedata
from pathlib import Path

from ..errors import UsageError
from ..study.folder import Study
from ..study.spreadsheet import Row, read_rows
from ..study.text import label
from .candidate import Candidate

LISTING_FILE = "recordings.csv"
_COLUMNS = ("file", "speaker", "word", "take", "start_s", "end_s")
# A time column under another name would pass for a further column, and the cut be skipped.
_ALIASES = {
    **dict.fromkeys(("filename", "file_name", "path"), "file"),
    **dict.fromkeys(("start", "starts", "start_sec", "start_seconds", "start_time"), "start_s"),
    **dict.fromkeys(("end", "ends", "end_sec", "end_seconds", "end_time"), "end_s"),
}
_OTHER_TIMES = re.compile(
    r"(start|begin|onset|end|stop|offset)(_?(time|ms|s|samples?))*|[tx]m(in|ax)"
)


def listed_takes(study: Study) -> list[Candidate]:
    listing = study.entry(LISTING_FILE)
    if not listing.exists():
        return []
    rows = read_rows(listing, _COLUMNS[:3], _ALIASES)
    names = {name for row in rows for name in row.cells}
    if not {"start_s", "end_s"} <= names and (odd := sorted(filter(_is_other_time, names))):
        raise UsageError(
            f"{listing} has a column '{odd[0]}'. To cut words out, name the columns start_s and "
            "end_s, in seconds; otherwise give it a name that does not suggest a cut."
        )
    located: dict[str, Path] = {}
    takes = []
    for row in rows:
        file = row.required("file")
        if file not in located:
            located[file] = _locate(study, file)
        takes.append(_take(row, study.relative(located[file])))
    return takes


def listed_files(study: Study) -> list[Path]:
    """The listing and what it names. Its errors are left for the step that reads it."""
    try:
        named = sorted({study.root / take.path for take in listed_takes(study)})
    except UsageError:
        named = []
    return [study.entry(LISTING_FILE), *named]


def _is_other_time(column: str) -> bool:
    return column not in _COLUMNS and _OTHER_TIMES.fullmatch(column) is not None


def _locate(study: Study, file: str) -> Path:
    typed = file.replace("\\", "/")
    spellings = (typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed))
    options = [
        Path(os.path.normpath(base / spelling))
        for base in (study.root, study.entry("recordings"))
        for spelling in spellings
    ]
    return next(filter(os.path.isfile, options), options[0])


def _take(row: Row, path: str) -> Candidate:
    take = row.get("take")
    number = re.fullmatch(r"([0-9]{1,9})([.,]0+)?", take)
    if take and not number:
        raise row.error(f"take '{take}' is not a whole number.")
    start_s, end_s = _seconds(row, "start_s"), _seconds(row, "end_s")
    if end_s is not None and end_s <= (start_s or 0):
        raise row.error(f"end_s ({row.get('end_s')}) is not after start_s.")
    return Candidate(
        path,
        speaker=label(row.required("speaker")),
        word=label(row.required("word")),
        take=int(number[1]) if number else None,
        start_s=start_s,
        end_s=end_s,
        extras={name: cell for name, cell in row.cells.items() if name not in _COLUMNS},
    )


def _seconds(row: Row, column: str) -> float | None:
    """Seconds with a decimal point or comma, or [h:]mm:ss."""
    text = row.get(column)
    if not text:
        return None
    time = re.fullmatch(
        r"\+?(?:(?:(\d+):)?(\d+):)?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d\d?)?)\s*s?", text, re.I
    )
    if not time:
        raise row.error(f"{column} '{text}' is not a time in seconds, such as 1.25.")
    hours, minutes, seconds = time.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
