"""Markdown for the UI, in which users' text stays text."""

import re

import polars as pl

_CELL_CHARACTERS = 60


def escaped(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def markdown_table(rows: pl.DataFrame) -> str:
    lines = [[escaped(name) for name in rows.columns], ["---"] * rows.width]
    lines += [[escaped(_cell(value)[:_CELL_CHARACTERS]) for value in row] for row in rows.rows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value[:5])) + (", …" if len(value) > 5 else "")
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else str(value)
