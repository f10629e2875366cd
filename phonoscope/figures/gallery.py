"""Writing a step's figures under report/, drawing only those whose data changed."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

import polars as pl

from ..pipeline.job import Job
from ..report.outputs import Outputs
from ..storage.keys import bytes_hash, code_version, key_of

SUFFIXES = ("png", "pdf")
_SHOWN_IN_UI = 3


@dataclass(frozen=True)
class Plot:
    stem: str
    caption: str
    drawing: str  # "module.function" in this package, which imports matplotlib only if called
    data: pl.DataFrame
    options: tuple[object, ...] = ()
    is_main: bool = False  # shown in the report without unfolding

    @cached_property
    def key(self) -> str:
        # Rounded, since DuckDB's threads sum in any order.
        values = self.data.write_csv(float_precision=6).encode()
        return key_of(code_version(), self.drawing, bytes_hash(values), self.options)


def file_stem(*labels: object) -> str:
    """Labels as a file name that is valid everywhere, and distinct whatever the letter case."""
    parts = [re.sub(r"[^a-z0-9.-]+", "-", str(label).lower()).strip("-.")[-40:] for label in labels]
    return "_".join([*filter(None, parts), key_of(labels)[:6]])


def numbered(column: str) -> pl.Expr:
    """From 0, for choosing a colour or a dash."""
    return pl.col(column).rank("dense") - 1


def render_plot(
    drawing: str, arguments: Sequence[object], suffixes: Sequence[str] = SUFFIXES
) -> dict[str, bytes]:
    from .style import render

    module, function = drawing.split(".")
    return render(getattr(import_module(f"{__package__}.{module}"), function), arguments, suffixes)


def write_figures(job: Job, plots: Sequence[Plot]) -> pl.DataFrame:
    """Draw what changed, on both processes, and return the table of figures."""
    outputs = Outputs.open(job)

    def paths(plot: Plot) -> dict[str, Path]:
        return {end: job.study.report / "figures" / f"{plot.stem}.{end}" for end in SUFFIXES}

    def save(plot: Plot, files: dict[str, bytes]) -> None:
        for suffix, path in paths(plot).items():
            outputs.write(path, plot.key, files[suffix])
        advance(1)

    due = [p for p in plots if not all(outputs.reuse(path, p.key) for path in paths(p).values())]
    job.count("drawn", len(due))
    advance: Callable[[float], None] = job.progress(len(due))
    aside: dict[Future[dict[str, bytes]], Plot] = {}
    while due:
        for future in [future for future in aside if future.done()]:
            save(aside.pop(future), future.result())
        plot = due.pop()
        arguments = (plot.data, *plot.options)
        if len(aside) < min(2, len(due) + 1):
            aside[job.build.run_aside(render_plot, plot.drawing, arguments)] = plot
        else:
            save(plot, render_plot(plot.drawing, arguments))
    for future, plot in aside.items():
        save(plot, future.result())
    outputs.close()

    pictures = [job.study.relative(paths(plot)["png"]) for plot in plots]
    job.receipt.pictures = pictures[:_SHOWN_IN_UI]
    captions, are_main = [plot.caption for plot in plots], [plot.is_main for plot in plots]
    return pl.DataFrame({"path": pictures, "caption": captions, "is_main": are_main})
