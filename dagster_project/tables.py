"""Tables in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def plain_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_table(
    columns: Sequence[str], rows: Sequence[Sequence[object]], digits: str = ".6g"
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value, digits)) for value in row))
    console = plain_console()
    if not console.is_terminal:
        console.width = 160
    console.print(table)


def _cell(value: object, digits: str) -> str:
    return "NULL" if value is None else format(value, digits if isinstance(value, float) else "")
