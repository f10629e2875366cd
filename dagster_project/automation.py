"""The sensor and the schedule."""

import json
import time
from pathlib import Path

import dagster as dg

from phonoscope.assets.discovery import own_files
from phonoscope.assets.pipeline import pipeline_of
from phonoscope.engine.build import Build
from phonoscope.engine.lock import is_busy
from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.study.folder import SETTINGS_FILE, Study
from phonoscope.study.settings import ScheduleSettings
from phonoscope.warehouse.connection import published_file
from phonoscope.warehouse.publication import can_take_its_name

from .history import INPUTS_TAG, input_versions, inputs_key, is_run_starting, reason_not_to_repeat
from .watch import BUSY, FILES_A_SECOND, MAX_ATTEMPTS, Look, Watch

_TICK_S = 5


def sensor_of(study: Study, job_name: str) -> dg.SensorDefinition:
    last: Look | None = None

    @dg.sensor(
        job_name=job_name,
        minimum_interval_seconds=_TICK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Starts a run when the inputs differ from what was last built.",
    )
    def changed_inputs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        nonlocal last
        now = time.time()
        if is_busy(study):
            return dg.SensorResult(skip_reason=BUSY)
        if last and last.holds(now):
            return dg.SensorResult(skip_reason=last.verdict)
        try:
            pipeline = pipeline_of(Study.at(study.root))
            build = pipeline.build()
            inputs = inputs_key(build)
        except PhonoscopeError as error:
            return dg.SensorResult(skip_reason=str(error))
        settings = pipeline.settings.sensor
        watch = Watch(**json.loads(context.cursor or "{}"))
        changed, current = watch.see(inputs, now), _is_current(build)
        reason = None if settings.enabled else "[sensor] enabled is false in phonoscope.toml."
        if not reason and not current:
            reason = reason_not_to_repeat(context.instance, inputs)
        is_settled = bool(reason) or current or watch.attempts >= MAX_ATTEMPTS
        busy = is_run_starting(context.instance, now) or is_busy(study)  # in the order of events
        reason = reason or watch.reason_to_wait(now, settings.settle_s, busy, current)
        files = sum(map(len, build.inputs.files.values()))
        is_large = files > _TICK_S * FILES_A_SECOND
        last = (
            Look.of(reason, now, files, _landmarks(build))
            if reason and is_settled and is_large
            else None
        )
        return dg.SensorResult(
            run_requests=[] if reason else [dg.RunRequest(tags={INPUTS_TAG: inputs})],
            skip_reason=reason,
            cursor=json.dumps(vars(watch)),
            asset_events=list(input_versions(build)) if changed else [],
        )

    return changed_inputs


def _landmarks(build: Build) -> list[Path]:
    study = build.study
    own = [study.entry(name) for name in (SETTINGS_FILE, "sql", "expectations", "report")]
    files = [path for paths in build.inputs.files.values() for path in paths]
    tables = [path for path in files if path.parent == study.root]
    inside = (study.root / each for each in build.inputs.folders if not Path(each).is_absolute())
    return [study.root, *own, *own_files(study), *tables, *inside, *{path.parent for path in files}]


def _is_current(build: Build) -> bool:
    study = build.study
    is_there = published_file(study) and (study.report / "index.html").exists()
    is_made = len(build.current_receipts()) == len(build.steps)
    return bool(is_there) and is_made and not can_take_its_name(study)


def schedules_of(settings: ScheduleSettings | None, job_name: str) -> list[dg.ScheduleDefinition]:
    if settings is None:
        return []
    try:
        schedule = dg.ScheduleDefinition(
            name="scheduled_update",
            job_name=job_name,
            cron_schedule=settings.cron,
            execution_timezone=settings.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise UsageError(
            f"phonoscope.toml: [schedule] cron '{settings.cron}' is not a valid cron line."
        ) from None
    return [schedule]
