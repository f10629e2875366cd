"""Check results, kept for as long as their suite and table are unchanged."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import PhonoscopeError
from ..pipeline.receipt import table_path
from ..storage.files import read_record, write_record
from ..storage.keys import code_version, key_of
from .suites import Outcome, Suite

if TYPE_CHECKING:
    import polars as pl

    from ..pipeline.build import Build
    from ..pipeline.job import Job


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


@dataclass
class Checker:
    build: "Build"
    _started: dict[str, Future[list[Outcome]]] = field(default_factory=dict)

    def start(self, suite: Suite) -> tuple[str, list[Outcome] | None]:
        """Return the result's key and, if it is stored, the result; else begin validating aside."""
        key = key_of(code_version(), suite.expectations, self.build.ensure(suite.table).content)
        stored = read_record(self._path(suite))
        if stored is not None and stored["key"] == key:
            return key, [Outcome(**each) for each in stored["outcomes"]]
        if key not in self._started:
            table = table_path(self.build.study, suite.table)
            self._started[key] = self.build.run_aside(_validate, suite, table)
        return key, None

    def outcomes(self, suite: Suite) -> list[Outcome]:
        key, outcomes = self.start(suite)
        if outcomes is None:
            outcomes = self._started[key].result()
            write_record(self._path(suite), {"key": key, "outcomes": list(map(vars, outcomes))})
        return outcomes

    def _path(self, suite: Suite) -> Path:
        return self.build.study.store / "receipts" / f"check.{suite.name}.json"

    def require_no_blocking_failure(self) -> None:
        if failures := [
            describe_failure(suite, outcome)
            for suite in self.build.pipeline.suites
            for outcome in self.outcomes(suite)
            if outcome.blocks
        ]:
            raise FailedCheckError(failures)


def _validate(suite: Suite, table: Path) -> list[Outcome]:
    from .validation import validate

    return validate(suite, table)


def check_results(job: "Job", suites: object) -> "pl.DataFrame":
    """`suites` is here only to put their text in the step's key."""
    import polars as pl

    rows = []
    for suite in job.build.pipeline.suites:
        for outcome in job.build.checker.outcomes(suite):
            rows.append({"suite": suite.name, "table_name": suite.table, **vars(outcome)})
            if not outcome.passed and not outcome.blocks:
                job.note(f"Warning: {describe_failure(suite, outcome)}")
    return pl.DataFrame(rows, schema_overrides={"failing_rows": pl.Int64, "detail": pl.String})
