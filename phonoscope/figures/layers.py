"""A statistic against the layer."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..recordings.file_names import NO_CARRIER
from .style import PAGE_WIDTH_IN, colour, dashes

_MARKERS = "osD^v"
_NAMED_SERIES = 14


def correlations(rows: pl.DataFrame, title: str, statistic: str) -> Figure:
    """Figures 4.2, 4.3 and 5.1: one line for each speaker and carrier."""
    figure = Figure((PAGE_WIDTH_IN, 3.2))
    axes = figure.add_axes((0.08, 0.13, 0.64, 0.73))
    speakers = sorted(set(rows["speaker"]))
    carriers = sorted(set(rows["carrier"]), key=lambda name: (name != NO_CARRIER, name))
    series = rows.partition_by("speaker", "carrier", as_dict=True)
    crowded = len(series) > _NAMED_SERIES  # then colour tells the carriers apart instead
    legend = {}
    for (speaker, carrier), line in series.items():
        who, context = speakers.index(speaker), carriers.index(carrier)
        name = "no carrier" if carrier == NO_CARRIER else str(carrier)
        (drawn,) = axes.plot(
            line["layer"],
            line["r"],
            color=colour(context if crowded else who),
            linestyle=dashes(context),
            marker="." if crowded else _MARKERS[who % len(_MARKERS)],
            alpha=0.4 if crowded else 1,
        )
        legend[f"each speaker, {name}" if crowded else f"{speaker}, {name}"] = drawn
    if rows["r"].is_null().all():
        axes.text(0.5, 0.5, "Undefined for these pairs", ha="center", transform=axes.transAxes)
    axes.axhline(0, color="0.7", linewidth=0.6, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(13, integer=True, min_n_ticks=1))
    axes.set(xlabel="Layer", ylabel=f"Pearson r ({statistic})", title=title)
    axes.set_ylim(min(axes.get_ylim()[0], -0.05), 1)
    axes.legend(legend.values(), legend.keys(), loc="upper left", bbox_to_anchor=(1.01, 1))
    return figure
