"""Tables in the terminal. rich's own are slow for a mart, and fold numbers across lines."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

_GAP = "   "
_NARROW, _WIDE = 30, 100  # text is wrapped between these widths, as the terminal allows
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], " ")
Column = list[list[str]]  # the lines of each cell, all as wide, under a name and a rule


def print_table(
    columns: Sequence[str], rows: Sequence[Sequence[object]], digits: str = ".6g"
) -> None:
    """Columns that do not fit the terminal follow below, and then the rows are numbered."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    widest = max(_NARROW, min(_WIDE, room - 50))
    numbers = _column("", [*range(1, len(rows) + 1)], digits, widest)
    blocks: list[list[Column]] = [[]]
    for index, name in enumerate(columns):
        column = _column(name, [row[index] for row in rows], digits, widest)
        if blocks[-1] and cell_len(next(_lines([numbers, *blocks[-1], column]))) > room:
            blocks.append([])
        blocks[-1].append(column)
    shown = [_lines([numbers, *block] if len(blocks) > 1 else block) for block in blocks]
    print("\n\n".join("\n".join(map(str.rstrip, lines)) for lines in shown))


def _column(name: str, values: list[object], digits: str, widest: int) -> Column:
    is_numeric = any(isinstance(value, int | float) for value in values)
    cells = [_cell(value, digits, widest) for value in (name, *values)]
    width = max(cell_len(line) for cell in cells for line in cell)

    def padded(line: str) -> str:
        padding = " " * (width - cell_len(line))
        return padding + line if is_numeric else line + padding

    return [list(map(padded, cell)) for cell in (cells[0], ["─" * width], *cells[1:])]


def _cell(value: object, digits: str, widest: int) -> list[str]:
    text = "NULL" if value is None else format(value, digits if isinstance(value, float) else "")
    lines = []
    for line in text.translate(_CONTROLS).split("\n"):
        wrapped = textwrap.wrap(line, widest) if len(line) > widest else []
        lines += wrapped or [line]
    return lines


def _lines(block: list[Column]) -> Iterator[str]:
    blanks = [" " * cell_len(column[0][0]) for column in block]
    for row in zip(*block, strict=True):
        for parts in zip_longest(*row):
            yield _GAP.join(part or blank for part, blank in zip(parts, blanks, strict=True))
