"""Every shipped expectation can fail, and no range check passes on nothing."""

import json
from pathlib import Path

import polars as pl
import pytest
from builders import make

from phonoscope.warehouse.checker import FailedCheckError
from phonoscope.warehouse.suites import Suite, read_suite
from phonoscope.warehouse.validation import validate

SHIPPED = sorted(Path(__file__).parents[1].glob("expectations/*/*.json"))


def outcome_of(tmp_path, expectation, rows):
    rows.write_parquet(tmp_path / "table.parquet")
    suite = Suite("suite", "table", "", [expectation], "suite.json")
    return validate(suite, tmp_path / "table.parquet")[0]


def breaking(kind, given):
    """Columns that break an expectation of this kind."""
    if "column_list" in given:
        return dict.fromkeys(given["column_list"], (1, 1))
    if "column_A" in given:
        return {given["column_A"]: [0], given["column_B"]: [1]}
    if kind.endswith("values_to_be_between"):
        too_high = 2.0 * abs(given.get("max_value", 0)) + 1
        return {
            given["column"]: [
                -2.0 * abs(given["min_value"]) - 1 if "min_value" in given else too_high
            ]
        }
    if kind.endswith("not_be_in_set"):
        return {given["column"]: given["value_set"]}
    if kind.endswith("in_set") and isinstance(given["value_set"][0], bool):
        return {given["column"]: [not given["value_set"][0]]}
    return {given["column"]: [None if kind.endswith("not_be_null") else "wrong"]}


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_each_shipped_expectation_can_fail(tmp_path, path):
    for each in read_suite(path, path.name).expectations:
        rows = pl.DataFrame(breaking(each["type"], each["kwargs"]))
        assert not outcome_of(tmp_path, each, rows).passed, each


@pytest.mark.parametrize("kind", ["values", "mean", "max"])
@pytest.mark.parametrize(
    ("values", "meta", "passes"),
    [
        ([0.5], {}, True),
        ([0.5, None], {}, False),
        ([0.5, float("nan")], {}, False),
        ([], {}, False),
        ([0.5, None], {"allow_null": True}, True),
        ([0.5, float("nan")], {"allow_null": True}, False),
        ([], {"allow_empty": True}, True),
    ],
)
def test_a_range_needs_numbers(tmp_path, kind, values, meta, passes):
    expectation = {
        "type": f"expect_column_{kind}_to_be_between",
        "kwargs": {"column": "x", "min_value": 0, "max_value": 1},
        "meta": meta,
    }
    rows = pl.DataFrame({"x": values}, {"x": pl.Float64})
    assert outcome_of(tmp_path, expectation, rows).passed == passes


def test_a_condition_also_limits_the_search_for_nulls(tmp_path):
    arguments = {"column": "x", "max_value": 1, "condition_parser": "pandas"}
    rows = pl.DataFrame({"layer": [0, 1], "x": [0.5, None]})
    for layer, passes in enumerate([True, False]):
        given = arguments | {"row_condition": f"layer == {layer}"}
        expectation = {"type": "expect_column_values_to_be_between", "kwargs": given}
        assert outcome_of(tmp_path, expectation, rows).passed == passes


def test_a_users_model_fails_with_rows_that_can_be_found(built):
    for folder in ("sql", "expectations"):
        (built / folder).mkdir()
    (built / "sql" / "mine.sql").write_text("select word as item, null::double as x from words")
    check = {
        "type": "expect_column_values_to_be_between",
        "kwargs": {"column": "x", "max_value": 1},
    }
    (built / "expectations" / "mine.json").write_text(json.dumps({"expectations": [check]}))
    with pytest.raises(FailedCheckError, match="in 5 rows: \n  item=bat, x=NULL"):
        make(built)
