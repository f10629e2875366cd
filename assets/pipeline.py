"""All the assets of a study, in order."""

from graphlib import TopologicalSorter

from phonoscope.pipeline.step import Pipeline, Source, Step
from phonoscope.quality.checker import check_results
from phonoscope.recordings.file_names import audio_files
from phonoscope.recordings.listing import LISTING
from phonoscope.study.folder import Study
from phonoscope.study.unread_files import unread_files
from phonoscope.warehouse.assembling import warehouse
from phonoscope.warehouse.provenance import library_versions, provenance

from . import (
    discovery,
    landscapes,
    models,
    orthography,
    outputs,
    pair_analyses,
    pairs,
    probing,
    training,
)


def has_pair_study(study: Study) -> bool:
    """Also when nothing else is configured, so that an empty study asks for recordings."""
    if not (study.settings.probing or study.settings.orthography or study.settings.landscapes):
        return True
    audio = audio_files(study, "recordings") or audio_files(study, "readings")
    return bool(audio) or study.table_file(LISTING) is not None


def pipeline_of(study: Study) -> Pipeline:
    unread = unread_files(study, has_pair_study(study))
    settings = study.settings
    sources: list[Source] = []
    tables: list[Step] = []
    if has_pair_study(study):
        sources += pairs.SOURCES
        tables += [
            *pairs.steps(settings.pairs),
            *pair_analyses.steps(settings.pairs, settings.seed),
        ]
    if settings.probing:
        sources += probing.sources(settings.probing)
        tables += probing.steps(settings.probing, settings.seed)
    if uses_models := bool(tables):
        sources += models.SOURCES
        tables += models.steps(settings, [step.name for step in tables])
    if settings.orthography or settings.landscapes:
        sources += training.sources(settings)
        tables += training.steps(settings)
    if settings.orthography:
        tables += orthography.steps(settings.orthography, settings.seed)
    if settings.landscapes:
        sources += landscapes.sources(settings.landscapes)
        tables += landscapes.steps(settings.landscapes, settings.seed)
    tables.append(_provenance(study, uses_models, unread))
    reserved = ["check_results", "warehouse", *outputs.NAMES, *(each.name for each in sources)]
    tables += discovery.sql_steps(study, [step.name for step in tables], reserved)
    suites = tuple(discovery.suites(study, [step.name for step in tables]))
    tables.append(
        Step(
            "check_results",
            "One row for each expectation of each suite: whether it held, and on which rows not.",
            check_results,
            needs=tuple(sorted({suite.table for suite in suites})),
            settings={"suites": [vars(suite) for suite in suites]},
            group="checks",
            kind="greatexpectations",
        )
    )
    publication = Step(
        "warehouse",
        "warehouse.duckdb: every table, published only if all blocking checks pass.",
        warehouse,
        needs=tuple(step.name for step in tables),
        group="outputs",
        kind="duckdb",
        is_table=False,
    )
    named = {step.name: step for step in (*tables, publication, *outputs.steps(settings, tables))}
    order = TopologicalSorter({name: step.needs for name, step in named.items()}).static_order()
    steps = {name: named[name] for name in order if name in named}
    return Pipeline({source.name: source for source in sources}, steps, suites)


def _provenance(study: Study, uses_models: bool, unread: list[str]) -> Step:
    return Step(
        "provenance",
        "One row for each fact about how this warehouse was made.",
        provenance,
        needs=("models",) if uses_models else (),
        settings={
            "settings": study.settings.model_dump(
                exclude={"sensor": True, "schedule": True, "compute": {"scheduler"}}
            ),
            "libraries": library_versions(),
            "unread": unread,
        },
        group="inputs",
        columns={
            "kind": "'format', 'settings', 'library' or 'model'.",
            "name": "What the fact is about.",
            "value": "A version, a revision, or the settings as JSON.",
        },
    )
