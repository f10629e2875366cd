"""Check results, kept for as long as their suite and table are unchanged."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from phonoscope.engine.build import Build, Job
from phonoscope.engine.drafts import read_record, write_record
from phonoscope.engine.keys import key_of
from phonoscope.engine.receipt import table_path
from phonoscope.engine.software import software_version
from phonoscope.errors import PhonoscopeError

from .suites import Outcome, Suite


class FailedCheckError(PhonoscopeError):
    def __init__(self, failures: list[str]) -> None:
        super().__init__(
            "A blocking check failed, so nothing was published; any earlier warehouse is "
            "unchanged.\n" + "\n".join(failures)
        )


def describe_failure(suite: Suite, outcome: Outcome) -> str:
    rows = "" if outcome.failing_rows is None else f" in {outcome.failing_rows:,} rows"
    return (
        f"{suite.table}, check {suite.name}: '{outcome.expectation}' fails{rows}: {outcome.detail}"
    )


def start(build: Build, suite: Suite) -> tuple[str, list[Outcome] | None]:
    """Return the result's key and the stored result, or else start validating in the background."""
    from phonoscope.engine.processes import process_pool

    key = key_of(software_version(), suite.expectations, build.ensure(suite.table).content)
    stored = read_record(_path(build, suite))
    if stored is not None and stored["key"] == key:
        return key, [Outcome(**each) for each in stored["outcomes"]]
    if key not in build.background:
        table = table_path(build.study, suite.table)
        build.background[key] = process_pool("checks").submit(_validate, suite, table)
    return key, None


def outcomes_of(build: Build, suite: Suite) -> list[Outcome]:
    key, outcomes = start(build, suite)
    if outcomes is None:
        outcomes = build.background[key].result()
        write_record(_path(build, suite), {"key": key, "outcomes": list(map(vars, outcomes))})
    return outcomes


def require_no_blocking_failure(build: Build, suites: Sequence[Suite]) -> None:
    if failures := [
        describe_failure(suite, outcome)
        for suite in suites
        for outcome in outcomes_of(build, suite)
        if outcome.blocks
    ]:
        raise FailedCheckError(failures)


def check_results(job: Job, suites: Sequence[Suite]) -> pl.DataFrame:
    rows = []
    for suite in suites:
        for outcome in outcomes_of(job.build, suite):
            rows.append({"suite": suite.name, "table_name": suite.table, **vars(outcome)})
            if not outcome.passed and not outcome.blocks:
                job.log.note(f"Warning: {describe_failure(suite, outcome)}")
    columns = ("suite", "table_name", "expectation", "severity")
    others = {"passed": pl.Boolean, "failing_rows": pl.Int64, "detail": pl.String}
    return pl.DataFrame(rows, {**dict.fromkeys(columns, pl.String), **others})


def _path(build: Build, suite: Suite) -> Path:
    return build.study.store / "receipts" / f"check.{suite.name}.json"


def _validate(suite: Suite, table: Path) -> list[Outcome]:
    from .validation import validate

    return validate(suite, table)
