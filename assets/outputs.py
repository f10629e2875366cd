"""What is made for people once the warehouse is published: figures and the report."""

from collections.abc import Sequence
from functools import partial

from phonoscope.figures import landscape_study
from phonoscope.figures.orthography_study import orthography_figures
from phonoscope.figures.pair_study import (
    pair_figures,
    start_correlation_figures,
    start_curve_figures,
)
from phonoscope.figures.probing_study import probing_figures
from phonoscope.pipeline.step import Step
from phonoscope.report.landscape_section import landscape_section
from phonoscope.report.orthography_section import orthography_section
from phonoscope.report.page import SectionMaker, report
from phonoscope.report.pair_section import pair_section
from phonoscope.report.probing_section import probing_section
from phonoscope.study.settings import Settings

NAMES = ("pair_figures", "probing_figures", "orthography_figures", "landscape_figures", "report")
_PAIRS_DRAWN = (
    "layer_correlations", "pooled_correlations", "binned_curves", "reference_summary", "abx_error",
    "layer_cka",
)  # fmt: skip
_PROBING_DRAWN = ("probe_accuracy", "probe_confusions", "probe_linkage", "phone_classes")


def steps(settings: Settings, tables: Sequence[Step]) -> list[Step]:
    names = [step.name for step in tables]
    figures = partial(Step, group="outputs", kind="matplotlib")
    made: list[tuple[Step, SectionMaker]] = []
    if "minimal_pairs" in names:
        step = figures(
            "pair_figures",
            "One row for each figure of the pair study, as PNG and PDF in report/figures.",
            pair_figures,
            needs=("warehouse", "models", *(name for name in _PAIRS_DRAWN if name in names)),
            head_starts={
                "binned_curves": start_curve_figures,
                "layer_correlations": start_correlation_figures,
            },
        )
        made.append((step, pair_section))
    if settings.probing:
        step = figures(
            "probing_figures",
            "One row for each figure of the probing study, as PNG and PDF in report/figures.",
            probing_figures,
            needs=("warehouse", "models", *_PROBING_DRAWN),
            settings={"probe": max(settings.probing.probes)},  # the MLP where there is one
        )
        made.append((step, probing_section))
    if settings.orthography:
        step = figures(
            "orthography_figures",
            "One row for each figure of the orthography study, as PNG and PDF in report/figures.",
            orthography_figures,
            needs=(
                "warehouse",
                "orthography_results",
                "training_curves",
                "orthography_predictions",
            ),
        )
        made.append((step, orthography_section))
    if settings.landscapes:
        step = figures(
            "landscape_figures",
            "One row for each figure of the loss-landscape study, in report/figures.",
            landscape_study.landscape_figures,
            needs=("warehouse", *landscape_study.DRAWN),
        )
        made.append((step, landscape_section))
    marts = [step.name for step in tables if step.group in {"marts", "study_sql"}]
    page = Step(
        "report",
        "report/index.html, and the marts as CSV and LaTeX in report/tables.",
        partial(report, sections=[section for _, section in made], exported=marts),
        needs=("warehouse", *(step.name for step, _ in made), *names),
        group="outputs",
        kind="html",
        is_table=False,
    )
    return [*(step for step, _ in made), page]
