"""Running a suite with Great Expectations."""

import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import great_expectations as gx
import numpy as np
import pyarrow.parquet as pq
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from ..errors import OFFENDERS_SHOWN, UsageError, first_offenders, nearest
from .suites import Outcome, Suite

_COLUMN_ARGUMENTS = ("column", "column_A", "column_B")
# The columns by which a user can find a failing row.
_IDENTIFYING = {
    "model", "speaker", "carrier", "measure", "word", "take", "word_a", "word_b", "condition",
    "layer", "path", "unit", "probe", "task", "target",
    "corpus", "rule", "architecture", "loss", "seed", "variant", "checkpoint", "plane",
}  # fmt: skip


def validate(suite: Suite, table: Path) -> list[Outcome]:
    with table.open("rb") as source:
        return _validate(suite, pq.ParquetFile(source))


def _validate(suite: Suite, stored: pq.ParquetFile) -> list[Outcome]:
    expectations = list(_expectations(suite, stored.schema_arrow.names))
    rows = stored.read(_columns_read(suite)).to_pandas()
    result = (
        _batches()
        .get_batch({"dataframe": rows})
        .validate(
            gx.ExpectationSuite(name=suite.name, expectations=expectations),
            result_format={"result_format": "SUMMARY", "partial_unexpected_count": OFFENDERS_SHOWN},
        )
    )
    outcomes = [_outcome(suite, each, stored) for each in result.results]
    return sorted(outcomes, key=lambda outcome: outcome.expectation)


@cache
def _batches() -> Any:
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("study").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("whole")


def _expectations(suite: Suite, columns: list[str]) -> Iterator[Any]:
    # One by one, because a suite built from JSON drops a misspelled expectation and passes.
    for written in suite.expectations:
        try:
            expectation = ExpectationConfiguration(**written).to_domain_obj()
        except Exception as error:  # GX raises its own errors, pydantic's and TypeError
            problem = " ".join(str(error).split())
            raise UsageError(f"{suite.file}: {written['type']} is not valid: {problem}") from None
        for column in _columns(expectation.configuration.kwargs):
            if column not in columns and written["type"] != "expect_column_to_exist":
                hint = nearest(column, columns)
                raise UsageError(f"{suite.file}: {suite.table} has no column '{column}'. {hint}")
        yield expectation


def _columns(arguments: dict[str, Any]) -> list[str]:
    return [arguments[name] for name in _COLUMN_ARGUMENTS if name in arguments]


def _columns_read(suite: Suite) -> list[str] | None:
    """None for all of them, unless each expectation looks only at the values of its column."""
    if all(
        each["type"].startswith("expect_column_values_") and "row_condition" not in each["kwargs"]
        for each in suite.expectations
    ):
        return sorted({each["kwargs"]["column"] for each in suite.expectations})
    return None


def _outcome(suite: Suite, found: Any, stored: pq.ParquetFile) -> Outcome:
    config, result = found.expectation_config, found.result
    columns = _columns(config.kwargs) or list(config.kwargs.get("column_list") or ())
    name = config.description or f"{config.type}({', '.join(columns)})"
    severity = config.severity.value
    if found.success:
        return Outcome(name, severity, True, 0 if "unexpected_count" in result else None)
    if not result:  # GX could not evaluate it, so it proves nothing
        problems = [
            each["exception_message"]
            for each in found.exception_info.values()
            if isinstance(each, dict)
        ]
        raise UsageError(
            f"{suite.file}: {name} could not be evaluated: {problems[:1] or found.exception_info}"
        )
    if "partial_unexpected_index_list" not in result:
        return Outcome(name, severity, False, None, f"observed {result.get('observed_value')}")
    shown = [c for c in stored.schema_arrow.names if c in _IDENTIFYING or c in columns]
    failing = np.array(result["partial_unexpected_index_list"], int)
    offenders = [
        ", ".join(f"{column}={_brief(value)}" for column, value in row.items())
        for row in stored.read(shown).take(failing).to_pylist()
    ]
    count = result["unexpected_count"]
    return Outcome(name, severity, False, count, first_offenders(offenders, count))


def _brief(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
