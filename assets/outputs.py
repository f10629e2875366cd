"""What is made for people once the warehouse is published: figures and the report."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from phonoscope.figures import landscape_study, orthography_study, pair_study, probing_study
from phonoscope.pipeline.step import Step
from phonoscope.report.landscape_section import landscape_section
from phonoscope.report.orthography_section import orthography_section
from phonoscope.report.page import SectionMaker, report
from phonoscope.report.pair_section import pair_section
from phonoscope.report.probing_section import probing_section
from phonoscope.study.settings import Settings

NAMES = ("pair_figures", "probing_figures", "orthography_figures", "landscape_figures", "report")


def steps(settings: Settings, tables: Sequence[Step]) -> list[Step]:
    names = [step.name for step in tables]
    made: list[tuple[Step, SectionMaker]] = []

    def add(
        draw: Callable[..., Any], drawn: Iterable[str], section: SectionMaker, **more: Any
    ) -> None:
        study = draw.__name__.removesuffix("_figures")
        description = f"One row for each figure of the {study} study, in report/figures."
        needs = ("warehouse", *(name for name in drawn if name in names))
        step = Step(
            draw.__name__, description, draw, needs, group="outputs", kind="matplotlib", **more
        )
        made.append((step, section))

    if "minimal_pairs" in names:
        head_starts = {
            "binned_curves": pair_study.start_curve_figures,
            "layer_correlations": pair_study.start_correlation_figures,
        }
        add(pair_study.pair_figures, pair_study.DRAWN, pair_section, head_starts=head_starts)
    if settings.probing:
        probe = {"probe": max(settings.probing.probes)}  # the MLP where there is one
        add(probing_study.probing_figures, probing_study.DRAWN, probing_section, settings=probe)
    if settings.orthography:
        add(orthography_study.orthography_figures, orthography_study.DRAWN, orthography_section)
    if settings.landscapes:
        add(landscape_study.landscape_figures, landscape_study.DRAWN, landscape_section)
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
