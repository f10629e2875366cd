"""Writing a step's figures under report/, drawing only those whose data changed."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path

import polars as pl

from ..pipeline.job import Job
from ..report.outputs import Outputs
from ..storage.keys import bytes_hash, code_version, key_of

SUFFIXES = ("png", "pdf")
_SHOWN_IN_UI = 3
_HEAD_START, _FEW = 24, 5


@dataclass(frozen=True)
class Plot:
    stem: str
    caption: str
    drawing: str  # "module.function" in this package, which imports matplotlib only if called
    data: pl.DataFrame
    options: tuple[object, ...] = ()
    is_main: bool = False  # shown in the report without unfolding
    suffixes: tuple[str, ...] = SUFFIXES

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


def start_figures(job: Job, plots: Iterable[Plot]) -> None:
    """Begin drawing aside what `write_figures` will be asked for."""
    outputs = Outputs.open(job)
    for plot in islice(_due(job, outputs, plots), _HEAD_START):
        job.build.started[plot.key] = _draw_aside(job, plot)


def write_figures(job: Job, plots: Sequence[Plot]) -> pl.DataFrame:
    """Draw what changed, on two processes, and return the table of figures."""
    outputs = Outputs.open(job)
    due = list(_due(job, outputs, plots))
    job.count("drawn", len(due))
    advance = job.progress(len(due))

    def save(plot: Plot, files: dict[str, bytes]) -> None:
        for suffix, path in _paths(job, plot).items():
            outputs.write(path, plot.key, files[suffix])
        advance(1)

    aside = {job.build.started.pop(p.key): p for p in due if p.key in job.build.started}
    begun = {plot.stem for plot in aside.values()}
    due = [plot for plot in due if plot.stem not in begun]
    while due:
        for future in [future for future in aside if future.done()]:
            save(aside.pop(future), future.result())
        plot = due.pop()
        # Importing matplotlib here costs as much as drawing two figures there.
        if len(aside) < 2 or (len(aside) + len(due) < _FEW and "matplotlib" not in sys.modules):
            aside[_draw_aside(job, plot)] = plot
        else:
            save(plot, render_plot(plot.drawing, (plot.data, *plot.options), plot.suffixes))
    for future, plot in aside.items():
        save(plot, future.result())
    outputs.close()

    pictures = [job.study.relative(_paths(job, plot)[plot.suffixes[0]]) for plot in plots]
    job.receipt.pictures = [each for each in pictures if each.endswith("png")][:_SHOWN_IN_UI]
    captions, are_main = [plot.caption for plot in plots], [plot.is_main for plot in plots]
    return pl.DataFrame({"path": pictures, "caption": captions, "is_main": are_main})


def _paths(job: Job, plot: Plot) -> dict[str, Path]:
    return {end: job.study.report / "figures" / f"{plot.stem}.{end}" for end in plot.suffixes}


def _due(job: Job, outputs: Outputs, plots: Iterable[Plot]) -> Iterator[Plot]:
    return (
        p for p in plots if not all(outputs.reuse(path, p.key) for path in _paths(job, p).values())
    )


def _draw_aside(job: Job, plot: Plot) -> Future[dict[str, bytes]]:
    return job.build.run_aside(
        render_plot, plot.drawing, (plot.data, *plot.options), plot.suffixes, lane="figures"
    )
