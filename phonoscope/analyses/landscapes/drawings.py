"""Loss surfaces. Each `name` is a panel; all panels share one logarithmic scale."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from phonoscope.arrays import Doubles
from phonoscope.report.style import PAGE_WIDTH_IN, colour

_COLUMNS = 4
_LEVELS = 16
_COLOURS = "viridis"
_LEAST_LOSS = 1e-4
_MEASURES = {"sharpness": "Sharpness", "roughness": "Roughness", "top_eigenvalue": "Top eigenvalue"}


def contours(rows: pl.DataFrame, title: str) -> Figure:
    return _panels(rows, title, _scale(rows), is_3d=False)


def surfaces(rows: pl.DataFrame, title: str) -> Figure:
    return _panels(rows, title, _scale(rows), is_3d=True)


def frames(rows: pl.DataFrame, title: str) -> list[Figure]:
    return [_panels(own, title, _scale(rows), is_3d=True) for own in rows.partition_by("name")]


def against_errors(rows: pl.DataFrame) -> Figure:
    figure = Figure((PAGE_WIDTH_IN, 2.9), layout="constrained")
    groups = rows.partition_by("variant", as_dict=True)
    kinds = sorted({name.rpartition("-")[0] for (name,) in groups})
    panels = figure.subplots(1, len(_MEASURES), sharey=True)
    for axes, (measure, label) in zip(panels, _MEASURES.items(), strict=True):
        for (name,), own in groups.items():
            kind, _, hearing = name.rpartition("-")
            axes.plot(
                own[measure].cast(float).to_numpy(),
                100 * own["wer"],
                "^" if hearing == "wave" else "o",
                color=colour(kinds.index(kind)),
                markersize=5,
                label=name if axes is panels[0] else None,
            )
        axes.set_xlabel(label)
    panels[0].set(ylabel="Word error rate (%)", ylim=(0, 105 * max(rows["wer"]) or 1))
    figure.legend(loc="outside lower center", ncols=_COLUMNS, fontsize=7, columnspacing=0.5)
    return figure


def _heights(rows: pl.DataFrame) -> Doubles:
    heights: Doubles = np.log10(np.maximum(rows["loss"].cast(float).to_numpy(), _LEAST_LOSS))
    return heights


def _scale(rows: pl.DataFrame) -> tuple[float, float]:
    heights = _heights(rows)
    return float(np.nanmin(heights)), float(np.nanmax(heights)) + 1e-6


def _panels(rows: pl.DataFrame, title: str, scale: tuple[float, float], is_3d: bool) -> Figure:
    panels = rows.partition_by("name")
    columns = min(_COLUMNS, len(panels))
    lines = -(-len(panels) // columns)
    side = min(3.2, (PAGE_WIDTH_IN - 0.9) / columns)
    figure = Figure((side * columns + 0.9, (side + 0.35) * lines + 0.5), layout="constrained")
    figure.suptitle(title)
    shades: dict[str, Any] = {"cmap": _COLOURS, "norm": Normalize(*scale)}
    for index, own in enumerate(panels):
        axes: Any = figure.add_subplot(
            lines, columns, index + 1, projection="3d" if is_3d else None
        )
        size = own["alpha"].n_unique()
        x, y = (own[name].to_numpy().reshape(size, size) for name in ("alpha", "beta"))
        z, ends = _heights(own).reshape(size, size), [x.min(), 0, x.max()]
        if is_3d:
            axes.plot_surface(x, y, z, rcount=size, ccount=size, ec="k", lw=0.1, **shades)
            axes.set(zlim=scale, zticks=[])
            axes.view_init(elev=35)
        else:
            axes.contourf(x, y, z, np.linspace(*scale, _LEVELS + 1), **shades)
            if (lost := np.isnan(z)).any():  # an empty, unclipped line would collapse the layout
                axes.plot(x[lost], y[lost], "x", color=colour(1), clip_on=False)
            axes.set(aspect="equal", xlabel="α", ylabel="β")
            axes.label_outer()
        axes.set(xticks=ends, yticks=ends)
        axes.tick_params(labelsize=6, pad=-3 if is_3d else 2)
        axes.set_title(f"{own['name'][0][-40:]}\n{_numbers(own)}", fontsize=7)
    bar = figure.colorbar(ScalarMappable(**shades), ax=figure.axes, shrink=0.8, aspect=15 * lines)
    bar.set_label("Loss (nats for each symbol)")
    low, high = 10 ** np.array(scale)
    locator = (
        LogLocator(subs=(1, 3) if high < 1e4 * low else (1,)) if high > 10 * low else MaxNLocator(5)
    )
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    bar.set_ticks(np.log10(ticks).tolist(), labels=[f"{tick:g}" for tick in ticks])
    return figure


def _numbers(rows: pl.DataFrame) -> str:
    values = zip("SRλ", rows.select(list(_MEASURES)).row(0), strict=True)
    return "  ".join(f"{name} {_rounded(value)}" for name, value in values)


def _rounded(value: float | None) -> str:
    return "–" if value is None else format(value, ".2g" if value < 99 else ".0f")
