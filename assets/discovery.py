"""SQL models and suites: Phonoscope's own, and those in a study's sql/ and expectations/."""

from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from pathlib import Path

from phonoscope.errors import UsageError, nearest
from phonoscope.pipeline.step import Step
from phonoscope.quality.suites import Suite, read_suite
from phonoscope.study.folder import Study
from phonoscope.study.input_files import files_of_kind
from phonoscope.warehouse.engine import in_memory
from phonoscope.warehouse.sql_models import read_model


def own_files(study: Study) -> list[Path]:
    return [*files_of_kind(study, "sql", ".sql"), *files_of_kind(study, "expectations", ".json")]


def sql_steps(study: Study, tables: Collection[str], reserved: Collection[str]) -> list[Step]:
    """In order of dependency. Phonoscope's models for studies that are not run are left out."""
    with in_memory() as parser:
        ours = [
            read_model(parser, path, f"sql/{path.name}", path.parent.name)
            for path in _shipped("sql", ".sql")
        ]
        theirs = [
            read_model(parser, path, study.relative(path), "study_sql")
            for path in files_of_kind(study, "sql", ".sql")
        ]
    models: dict[str, Step] = {}
    for model in [*ours, *theirs]:
        if model.name in (*models, *tables, *reserved):
            raise UsageError(f"{model.settings['file']}: '{model.name}' is taken. Rename the file.")
        models[model.name] = model
    try:
        order = list(TopologicalSorter({n: m.needs for n, m in models.items()}).static_order())
    except CycleError as error:
        raise UsageError(f"SQL models read each other: {' -> '.join(error.args[1])}.") from None

    steps: dict[str, Step] = {}
    for model in (models[name] for name in order if name in models):
        missing = [need for need in model.needs if need not in tables and need not in steps]
        if not missing:
            steps[model.name] = model
        elif model in theirs:
            raise UsageError(
                f"{model.settings['file']} reads '{missing[0]}', which is not a table that models "
                f"can read. {nearest(missing[0], [*tables, *steps])}"
            )
    return list(steps.values())


def suites(study: Study, tables: Collection[str]) -> Iterator[Suite]:
    ours = [
        read_suite(path, f"expectations/{path.name}") for path in _shipped("expectations", ".json")
    ]
    yield from (suite for suite in ours if suite.table in tables)
    names = {suite.name for suite in ours}
    for path in files_of_kind(study, "expectations", ".json"):
        suite = read_suite(path, study.relative(path))
        if suite.name in names:
            raise UsageError(f"{suite.file}: the name '{suite.name}' is taken. Rename the file.")
        if suite.table not in tables:
            raise UsageError(
                f"{suite.file} tests '{suite.table}', which is not a table. Name the file for its "
                f'table, or add "meta": {{"table": ...}}. {nearest(suite.table, tables)}'
            )
        names.add(suite.name)
        yield suite


def _shipped(folder: str, suffix: str) -> list[Path]:
    return sorted(Path(str(files(f"phonoscope.{folder}"))).rglob(f"*{suffix}"))
