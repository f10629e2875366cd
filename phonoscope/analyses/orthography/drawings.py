"""How trained recognisers do."""

import polars as pl
from matplotlib.figure import Figure

from phonoscope.report.style import PAGE_WIDTH_IN, colour

_LINE_IN = 0.15
_CHARACTERS = 90


def by_rule(rows: pl.DataFrame, title: str) -> Figure:
    rules = sorted(set(rows["rule"]), key=lambda rule: (rule != "none", rule))
    groups = rows.partition_by("architecture", as_dict=True)
    figure = Figure((PAGE_WIDTH_IN, 1 + 0.45 * len(rules)), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="Character error rate (%)")
    height = 0.8 / len(groups)
    for index, ((name,), own) in enumerate(groups.items()):
        place = (
            pl.col("rule").replace_strict(rules, range(len(rules))) - 0.4 + height * (index + 0.5)
        )
        points = own.select(y=place, x=100 * pl.col("cer"))
        means = points.group_by("y").agg(pl.mean("x"))
        axes.barh(
            means["y"],
            means["x"],
            0.9 * height,
            color=colour(index),
            alpha=0.6,
            hatch="//" * index,
            label=name,
        )
        axes.plot(points["x"], points["y"], "k.", clip_on=False)
    axes.set_yticks(range(len(rules)), [rule.replace("_", " ") for rule in rules])
    axes.set_xlim(left=0)
    axes.invert_yaxis()
    figure.legend(loc="outside right center")
    return figure


def transcriptions(rows: pl.DataFrame, title: str) -> Figure:
    lines: list[tuple[str, str, str]] = []
    for (rule, _), group in rows.group_by("rule", "utterance", maintain_order=True):
        lines.append((str(rule).replace("_", " "), group["reference"][0], "black"))
        written = enumerate(group["architecture", "hypothesis"].rows())
        lines += [(f"  {name}", text, colour(index)) for index, (name, text) in written]
        lines.append(("", "", "black"))
    figure = Figure((PAGE_WIDTH_IN, _LINE_IN * (len(lines) + 2)))
    figure.suptitle(title, y=1 - 0.3 / (len(lines) + 2))
    for number, (name, text, shade) in enumerate(lines, start=3):
        y = 1 - number / (len(lines) + 2)
        figure.text(0.01, y, name[:30], color=shade, fontsize=7)
        shown = text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"
        figure.text(0.24, y, shown, color=shade, fontsize=6.8, family="monospace")
    return figure
