"""A statistic against the layer."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .style import PAGE_WIDTH_IN, colour, dashes

_MARKERS = "osD^vP<"
_LEGEND_LINE_IN = 0.17


def by_layer(
    rows: pl.DataFrame,
    title: str,
    label: str,
    top: float | None = None,
    across: str = "Layer",
    bottom: float | None = 0,
) -> Figure:
    """One line for each `name`, by `x` and `y`, with a band from `low` to `high` where given.

    `hue` and `dash` number its colour and dashes; lines with one name share a legend entry.
    """
    names = rows["name"].unique(maintain_order=True).to_list()
    columns = max(1, min(4, 110 // (max(map(len, names)) + 8)))
    legend_in = _LEGEND_LINE_IN * -(-len(names) // columns)
    height = 3.3 + legend_in
    figure = Figure((PAGE_WIDTH_IN, height))
    axes = figure.add_axes((0.09, (0.5 + legend_in) / height, 0.89, 2.35 / height))
    lines = rows.partition_by("name", *(["line"] if "line" in rows.columns else []))
    legend = {}
    for line in lines:
        if len(line) == 1 and rows["x"].n_unique() > 1:  # a baseline, as a level to beat
            line = pl.concat(
                [line.with_columns(x=end) for end in (rows["x"].min(), rows["x"].max())]
            )
        name, hue, dash = line.select("name", "hue", "dash").row(0)
        x, y = line["x"].to_numpy(), line["y"].cast(float).to_numpy()
        marker = (
            _MARKERS[hue % len(_MARKERS)]
            if len(line) > 2 or len(set(x)) == rows["x"].n_unique()
            else ""
        )
        (legend[name],) = axes.plot(
            x,
            y,
            color=colour(hue),
            linestyle=dashes(dash),
            marker=marker,
            alpha=1 if len(lines) == len(names) else 0.4,
        )
        if "low" in line.columns:
            low, high = (line[end].cast(float).to_numpy() for end in ("low", "high"))
            if len(x) > 1:
                axes.fill_between(
                    x, low, high, color=colour(hue), alpha=min(0.18, 0.6 / len(lines)), lw=0
                )
            else:
                axes.vlines(x, low, high, color=colour(hue))
    if not np.isfinite(rows["y"].cast(float).to_numpy()).any():
        axes.text(0.5, 0.5, "Undefined for these data", ha="center", transform=axes.transAxes)
    axes.xaxis.set_major_locator(MaxNLocator(13, integer=True, min_n_ticks=1))
    axes.set(xlabel=across, ylabel=label, title=title)
    axes.set_ylim(None if bottom is None else min(axes.get_ylim()[0], bottom), top)
    if axes.get_ylim()[0] < 0:
        axes.axhline(0, color="0.7", linewidth=0.6, zorder=0)
    figure.legend(
        legend.values(),
        legend.keys(),
        loc="lower center",
        ncols=columns,
        borderaxespad=0,
        handlelength=3,
    )
    return figure
