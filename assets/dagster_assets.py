"""Steps as Dagster assets, and suites as their checks."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from phonoscope.errors import PhonoscopeError
from phonoscope.pipeline.build import Build
from phonoscope.pipeline.preview import escaped
from phonoscope.pipeline.receipt import Receipt
from phonoscope.pipeline.step import Pipeline, Step
from phonoscope.quality.checker import FailedCheckError, describe_failure
from phonoscope.quality.suites import Suite

Definition = dg.AssetsDefinition | dg.AssetSpec
# Models load late, so that a mistake in the user's files costs no download. Checks come last of
# all, so that this process has other work while the second one validates.
_MODELS_PRIORITY, _CHECKS_PRIORITY = -1, -2


def assets_of(pipeline: Pipeline) -> list[Definition]:
    sources = [
        dg.AssetSpec(source.name, description=source.description, group_name="inputs")
        for source in pipeline.sources.values()
    ]
    steps = [_asset(step, pipeline) for step in pipeline.steps.values()]
    return [*sources, *steps, *map(_check, pipeline.suites)]


def _asset(step: Step, pipeline: Pipeline) -> dg.AssetsDefinition:
    # What comes after the warehouse needs no second arrow from each table in it.
    published = pipeline.steps["warehouse"].needs if "warehouse" in step.needs else ()
    spec = dg.AssetSpec(
        step.name,
        deps=[need for need in step.needs if need not in published],
        description=escaped(step.description),
        group_name=step.group,
        code_version=step.version,
        kinds={step.kind},
    )

    @dg.multi_asset(
        name=f"make_{step.name}",  # Dagster reserves some plain words, which a model may be named
        specs=[spec],
        required_resource_keys={"build"},
        op_tags={"dagster/priority": _MODELS_PRIORITY if step.name == "models" else 0},
    )
    def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        build: Build = context.resources.build
        with _reporting(context, build):
            receipt = build.ensure(step.name)
            for suite in build.pipeline.suites:
                if suite.table == step.name:
                    build.checker.start(suite)
        for note in receipt.notes:
            context.log.warning(note)
        return dg.MaterializeResult(
            asset_key=step.name,
            data_version=dg.DataVersion(receipt.content),
            metadata={"reused": step.name not in build.made, **_metadata(build, receipt)},
        )

    return materialize


def _check(suite: Suite) -> dg.AssetChecksDefinition:
    @dg.asset_check(
        asset=suite.table,
        name=suite.name,
        description=escaped(suite.description),
        blocking=suite.can_block,
        required_resource_keys={"build"},
        op_tags={"dagster/priority": _CHECKS_PRIORITY},
    )
    def check(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        build: Build = context.resources.build
        with _reporting(context, build):
            outcomes = build.checker.outcomes(suite)
        failures = [describe_failure(suite, outcome) for outcome in outcomes if not outcome.passed]
        blocks = any(outcome.blocks for outcome in outcomes)
        if blocks:
            build.failures.append(FailedCheckError(failures))
        return dg.AssetCheckResult(
            passed=not failures,
            severity=dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN,
            metadata={"expectations": len(outcomes), "failures": "\n".join(failures) or "none"},
        )

    return check


@contextmanager
def _reporting(
    context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext, build: Build
) -> Iterator[None]:
    """Tell Dagster of errors, and of stale assets that were made for the selection's sake."""
    made, announced = len(build.made), len(build.announcements)
    try:
        yield
    except (PhonoscopeError, OSError) as error:
        build.failures.append(error)
        raise dg.Failure(str(error)) from None
    op = context.op_execution_context
    for message in build.announcements[announced:]:
        op.log.warning(message)
    for name in build.made[made:]:
        if dg.AssetKey(name) not in op.selected_asset_keys:
            receipt = build.ensure(name)
            tags = {"dagster/data_version": receipt.content}
            op.log_event(
                dg.AssetMaterialization(name, metadata=_metadata(build, receipt), tags=tags)
            )


def _metadata(build: Build, receipt: Receipt) -> dict[str, Any]:
    metadata: dict[str, Any] = dict(receipt.facts)
    if receipt.rows is not None:
        metadata["dagster/row_count"] = receipt.rows
        metadata["preview"] = dg.MetadataValue.md(receipt.preview)
    for number, picture in enumerate(receipt.pictures, start=1):
        data = base64.b64encode((build.study.root / picture).read_bytes()).decode()
        metadata[f"figure_{number}"] = dg.MetadataValue.md(
            f"![figure](data:image/png;base64,{data})"
        )
    return metadata
