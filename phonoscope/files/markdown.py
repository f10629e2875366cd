"""Markdown for the UI, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

_CELL_CHARACTERS, _LIST_ITEMS = 80, 5
# Only what could start markup, since the catalogue shows descriptions as plain text.
_MARKUP = re.compile(r"[\\`*<\[|~]|&(?=#?\w+;)|(?<!\w)_|^[#>+-]")


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[object]], total: int) -> str:
    """It says so if these are only the first of `total` rows."""
    cells = [[escaped(_shortened(_cell(value))) for value in row] for row in rows]
    lines = [f"| {' | '.join(line)} |" for line in (map(escaped, columns), ["---"] * len(columns))]
    lines += [f"| {' | '.join(row)} |" for row in cells]
    more = [f"\nThese are the first {len(cells)} of {total:,} rows."] if total > len(cells) else []
    return "\n".join(lines + more)


def _shortened(text: str) -> str:
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 1] + "…"


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value[:_LIST_ITEMS])) + ", …" * (len(value) > _LIST_ITEMS)
    if isinstance(value, float):
        return f"{value:.6g}"
    return "NULL" if value is None else str(value)
