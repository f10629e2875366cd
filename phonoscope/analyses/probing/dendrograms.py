"""Dendrograms."""

import polars as pl
from matplotlib.figure import Figure

from phonoscope.report.style import PAGE_WIDTH_IN, colour


def dendrogram(merges: pl.DataFrame, title: str) -> Figure:
    """From rows of probe_linkage, whose last merge lists the leaves from left to right."""
    leaves = merges["members"][-1].split(" ")
    figure = Figure((PAGE_WIDTH_IN, 2.8), layout="constrained")
    axes = figure.add_subplot(title=title, ylabel="Ward distance")
    tops: dict[int, tuple[float, float]] = {}
    for merge, left, right, distance, members in merges.rows():
        names = members.split(" ")
        x1, y1 = tops.get(left, (leaves.index(names[0]), 0.0))
        x2, y2 = tops.get(right, (leaves.index(names[-1]), 0.0))
        axes.plot([x1, x1, x2, x2], [y1, distance, distance, y2], color=colour(0))
        tops[len(leaves) + merge] = (x1 + x2) / 2, distance
    axes.set_xticks(range(len(leaves)), leaves)
    # Accurate probes confuse little, so all merges lie near the top; show that stretch.
    heights = merges["distance"].to_numpy()
    axes.set_ylim(bottom=max(0, heights.min() - 0.25 * (heights.max() - heights.min()) - 0.01))
    return figure
