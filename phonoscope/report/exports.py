"""Tables for spreadsheets and for LaTeX, in which users' text stays text."""

import re

import polars as pl

from phonoscope.files.spreadsheet import FORMULA_STARTS, as_cell

from .section import Table, fixed

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "[": "{[}", "]": "{]}", "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}  # fmt: skip


def as_csv(rows: pl.DataFrame) -> bytes:
    nested = [
        name
        for name, kind in rows.schema.items()
        if kind.is_nested() or kind in (pl.Binary, pl.Duration)
    ]
    rows = rows.with_columns(
        pl.Series(name, [v and str(v) for v in rows[name].to_list()], pl.String, strict=False)
        for name in nested
    )
    text = pl.col(pl.String)
    formula = text.str.slice(0, 1).is_in(FORMULA_STARTS)
    safe = rows.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
    # The byte-order mark makes Excel read IPA; R and pandas skip it.
    return safe.rename(as_cell).write_csv(include_bom=True).encode()


def cell_text(value: object) -> str:
    return "" if value is None else fixed(value) if isinstance(value, float) else str(value)


def as_latex(table: Table) -> bytes:
    def escaped(text: str) -> str:
        return re.sub(r"\s+", " ", "".join(_LATEX.get(character, character) for character in text))

    def line(cells: tuple[object, ...] | list[str]) -> str:
        return " & ".join(escaped(cell_text(cell)) for cell in cells) + r" \\"

    alignment = "".join("r" if kind.is_numeric() else "l" for kind in table.rows.dtypes)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}; for IPA, LuaLaTeX or XeLaTeX.",
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{{{escaped(table.caption)}}} \\",
        rf"\toprule {line(table.rows.columns)} \midrule \endfirsthead",
        rf"\toprule {line(table.rows.columns)} \midrule \endhead",
        *map(line, table.rows.rows()),
        r"\bottomrule",
        r"\end{longtable}",
    ]
    return "\n".join([*lines, ""]).encode()
