"""Running a study and drawing its figures from Python."""

import io
import os
from collections.abc import Collection
from contextlib import nullcontext
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from phonoscope.assets.publication import plots_in
from phonoscope.assets.registry import ANALYSES
from phonoscope.engine import processes
from phonoscope.engine.workers import PYTHON_LANE
from phonoscope.errors import UsageError, nearest
from phonoscope.report.gallery import Plot
from phonoscope.study.folder import Study
from phonoscope.warehouse.connection import connect, published_tables
from phonoscope.warehouse.databases import Connection

from .console import print_summary, showing_progress
from .runs import run_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def run(
    study: str | os.PathLike[str], *, force: Collection[str] = (), quiet: bool = False
) -> Connection:
    """Bring a study up to date, as `phonoscope run` does, with the settings in its phonoscope.toml.

    Args:
        study: The study's folder.
        force: Assets to make anew, whatever is stored.
        quiet: Whether to print nothing. The report still lists what was left out.

    Returns:
        A read-only DuckDB connection to the new warehouse.

    Raises:
        PhonoscopeError: A setting or a file is wrong, or a blocking check fails. The last
            warehouse is then kept.

    Example:
        >>> phonoscope.run("study").sql("from pooled_correlations").pl()
    """
    forced = [force] if isinstance(force, str) else force
    with nullcontext() if quiet else showing_progress() as listener:
        try:
            pipeline, build = run_study(Study.at(study), listener, forced)
        finally:
            processes.stop(PYTHON_LANE)  # one for each core, and quick to start again
    if not quiet:
        print_summary(pipeline, build)
    return connect(study)


def figures(study: str | os.PathLike[str]) -> dict[str, str]:
    """The names that `figure` takes for this study, with their captions."""
    return {name: plot.described for name, plot in _plots(study).items()}


# Quoted, so that a notebook can show the signature before matplotlib is imported.
def figure(study: str | os.PathLike[str], name: str | None = None) -> "Figure":  # noqa: UP037
    """One of the report's figures, drawn from the published warehouse in your matplotlib style.

    Fonts, lines and colours follow `matplotlib.rcParams` as they are now. Nothing is written.

    Args:
        study: The folder of a study that has run.
        name: One of `figures(study)`, or a start that only one of them has. By default the first.

    Returns:
        A figure that is not known to pyplot, to change, show or save.

    Raises:
        PhonoscopeError: The study has no warehouse, or no one figure of that name.
    """
    from phonoscope.report.style import in_users_style

    plots = _plots(study)
    starting = [each for each in plots if each.startswith(name or "")]
    if name and name not in plots and len(starting) != 1:
        hint = f"It may be {', '.join(starting)}." if starting else nearest(name, plots)
        raise UsageError(f"{study} has no one figure '{name}'. {hint}")
    plot = plots[name if name and name in plots else starting[0]]
    drawn = in_users_style(resolve_name(plot.drawing), (plot.data, *plot.options))

    def as_png() -> bytes:
        drawn.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()

    # Jupyter shows a figure by itself only once pyplot has made one.
    drawn._repr_png_ = as_png  # type: ignore[attr-defined]
    return drawn


def _plots(study: str | os.PathLike[str]) -> dict[str, Plot]:
    tables = published_tables(study)
    return {
        plot.stem: plot
        for analysis in ANALYSES
        if analysis.plots and any(table in tables for table in analysis.table_names)
        for plot in plots_in(tables, analysis.plots)
        if "png" in plot.suffixes
    }
