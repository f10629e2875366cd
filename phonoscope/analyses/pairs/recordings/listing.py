"""Labels from recordings.csv."""

import os
import re
import unicodedata
from pathlib import Path

from phonoscope.errors import UsageError
from phonoscope.files.spreadsheet import Row, read_rows
from phonoscope.files.text import label
from phonoscope.speech.audio.candidate import Candidate
from phonoscope.study.folder import Study

LISTING, LISTING_FILE = "recordings", "recordings.csv"
_COLUMNS = ("file", "speaker", "word", "take", "start_s", "end_s")
_SECONDS = ("", "s", "_sec", "_seconds", "_time", "_time_s", "_time_ss_msec")  # the last is ELAN's
_ALIASES = {
    **dict.fromkeys(("filename", "file_name", "path"), "file"),
    **{f"start{unit}": "start_s" for unit in _SECONDS},
    **{f"end{unit}": "end_s" for unit in _SECONDS},
    **dict.fromkeys(("begin_s", "begin_time_s", "begin_time_ss_msec"), "start_s"),
}
# A column of times under another name would pass for a further column, and the cut be skipped.
_LIKE = {
    "start_s": re.compile(r"start|begin|(?<!voice_)onset|(^|_)([tx]min|t[01]|from|beg)(_|$)|^time"),
    "end_s": re.compile(r"offset|(^|_)(word)?(end|stop|[tx]max|t2|to|dur)(_|$|time|ms|ation)"),
}
_TIME = re.compile(r"[-+]?[\d.,: ]*\d(e[-+]?\d+)?\s*(m?s|sec)?", re.I)


def listed_takes(study: Study) -> list[Candidate]:
    listing = study.table_file(LISTING)
    if listing is None:
        return []
    rows = read_rows(listing, _COLUMNS[:3], _ALIASES)
    _require_known_times(listing, rows)
    located: dict[str, Path] = {}
    whole_files: dict[str, str] = {}
    takes = []
    for row in rows:
        file = row.required("file")
        if file not in located:
            located[file] = _locate(study, file)
        take = _take(row, study.relative(located[file]))
        word = str(take.word).lower()
        if not take.is_cut and whole_files.setdefault(take.path, word) != word:
            raise row.error(
                f"the whole of {file} cannot be both '{whole_files[take.path]}' and '{word}'. "
                "Give each word's place in columns named start_s and end_s, in seconds."
            )
        takes.append(take)
    return takes


def _require_known_times(listing: Path, rows: list[Row]) -> None:
    names = {name for row in rows for name in row.cells}
    for name in sorted(names - set(_COLUMNS)):
        # A duration is a measurement, unless a start is given that it would complete.
        if name.startswith("dur") and "start_s" not in names:
            continue
        if any(like.search(name) and own not in names for own, like in _LIKE.items()):
            cells = [row.get(name) for row in rows if row.get(name)]
            if 2 * sum(bool(_TIME.fullmatch(cell)) for cell in cells) > len(cells):
                raise UsageError(
                    f"{listing} has a column '{name}'. To cut words out, name the columns start_s "
                    "and end_s, in seconds; otherwise give it a name that does not suggest a cut."
                )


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
