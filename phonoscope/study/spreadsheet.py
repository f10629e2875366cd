"""CSV tables as spreadsheets save them. Every cell is text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import UsageError
from .text import read_text, unfenced

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
FORMULA_STARTS = tuple("=+-@\t\r")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]

    def get(self, column: str) -> str:
        return self.cells.get(column, "")

    def required(self, column: str) -> str:
        if not self.get(column):
            raise self.error(f"'{column}' is empty. Fill it in or delete the row.")
        return self.get(column)

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {problem}")


def read_rows(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the first line that names the required columns.

    Column names are in snake case, and `aliases` maps other names to the documented ones.
    """

    def names_in(cells: list[str]) -> list[str]:
        names = (re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells)
        return [(aliases or {}).get(name, name) for name in names]

    text = unfenced(read_text(path))
    # A table of one column has its header under every separator; the true one splits it furthest.
    headers = [
        (len(cells), separator, line, names_in(cells))
        for separator in _SEPARATORS
        for line, cells in islice(_records(path, text, separator, False), _ROWS_ABOVE_HEADER)
        if set(required) <= set(names_in(cells))
    ]
    if not headers:
        raise UsageError(f"{path} needs a header row that names the columns {', '.join(required)}.")
    _, separator, header_line, names = max(headers, key=lambda header: header[0])
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UsageError(f"{path} has two columns that mean '{twice[0]}'. Rename one.")

    rows = []
    for line, cells in _records(path, text, separator, True):
        if line <= header_line or (len(names) > 1 and names_in(cells) == names):
            continue
        row = Row(
            path, line, {name: cell for name, cell in zip(names, cells, strict=False) if name}
        )
        if any(cells[len(names) :]):
            raise row.error(
                f"there are more cells than columns. Quote any cell that holds '{separator}'."
            )
        if any("\n" in row.get(name) for name in required):
            raise row.error("a cell runs over several lines. Look for an unclosed quote.")
        rows.append(row)
    return rows


def as_cell(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _records(path: Path, text: str, separator: str, whole: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield reader.line_num, stripped
    except csv.Error as error:
        if whole:
            raise UsageError(
                f"{path}, line {reader.line_num}: {error}. Look for an unclosed quote."
            ) from None
