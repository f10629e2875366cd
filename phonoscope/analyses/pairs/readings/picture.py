"""A reading with its proposed cuts."""

import math
import textwrap

import numpy as np
from matplotlib.figure import Figure

from phonoscope.report.style import colour

from .contents import Contents

_LINE_S = 20
_MAX_LINES = 40
_WIDTH_IN, _LINE_IN, _HEADING_IN = 11, 1.0, 0.8


def cuts(
    contents: Contents, marks: list[tuple[float, float, str, bool]], name: str, reason: str | None
) -> Figure:
    """The level over the noise floor, wrapped like text. One set of axes, for speed."""
    line_s = max(_LINE_S, 10 * math.ceil(contents["duration_s"] / _MAX_LINES / 10))
    lines = math.ceil(contents["duration_s"] / line_s)
    height = _HEADING_IN + 0.45 + lines * _LINE_IN
    figure = Figure((_WIDTH_IN, height))
    axes = figure.add_axes((0.06, 0.45 / height, 0.91, lines * _LINE_IN / height))
    levels = np.array(contents["envelope_db"])
    levels *= 0.7 / max(levels.max(), 1)
    line, time = np.divmod(
        np.linspace(0, contents["duration_s"], len(levels), endpoint=False), line_s
    )
    for number in range(lines):
        axes.plot(time[line == number], levels[line == number] - number, color="0.2", linewidth=0.5)

    noises = [(start, end, "noise", True) for start, end in contents["noises"]]
    for start_s, end_s, text, doubtful in [*marks, *noises]:
        shade = colour(1 if doubtful else 0)
        for number in range(int(start_s // line_s), int(end_s // line_s) + 1):
            left, right = start_s - number * line_s, end_s - number * line_s
            axes.fill(
                [left, right, right, left],
                np.array([0, 0, 0.72, 0.72]) - number,
                color=shade,
                alpha=0.25,
                lw=0,
            )
        axes.text(start_s % line_s, 0.76 - start_s // line_s, text, color=shade, fontsize=9)
    axes.set(xlim=(0, line_s), ylim=(0.95 - lines, 1), xlabel="Seconds into the line")
    axes.set_yticks(-np.arange(lines), [f"{number * line_s} s" for number in range(lines)])
    verdict = textwrap.fill(f"Left out. {reason}", 160) if reason else "Accepted"
    figure.suptitle(f"{name}\n{verdict}", y=1 - 0.08 / height)
    return figure
