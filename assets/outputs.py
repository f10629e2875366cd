"""What is made for people once the warehouse is published: figures and the report."""

from collections.abc import Sequence
from functools import partial

from phonoscope.figures.pair_study import pair_figures
from phonoscope.pipeline.step import Step
from phonoscope.report.page import report
from phonoscope.report.pair_section import pair_section

NAMES = ("pair_figures", "report")


def steps(tables: Sequence[Step]) -> list[Step]:
    names = [step.name for step in tables]
    drawn = ("layer_correlations", "pooled_correlations", "binned_curves", "models")
    on_request = ("reference_summary", "abx_error", "layer_cka")
    figures = Step(
        "pair_figures",
        "One row for each figure of the pair study, as PNG and PDF in report/figures.",
        pair_figures,
        needs=("warehouse", *drawn, *(name for name in on_request if name in names)),
        group="outputs",
        kind="matplotlib",
    )
    marts = [step.name for step in tables if step.group in {"marts", "study_sql"}]
    page = Step(
        "report",
        "report/index.html, and the marts as CSV and LaTeX in report/tables.",
        partial(report, sections=[pair_section], exported=marts),
        needs=("warehouse", figures.name, *names),
        group="outputs",
        kind="html",
        is_table=False,
    )
    return [figures, page]
