"""The sensor and the schedule."""

import json
import time

import dagster as dg

from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.pipeline.lock import is_busy
from phonoscope.storage.keys import key_of
from phonoscope.study.folder import Study
from phonoscope.warehouse.publishing import can_take_its_name

from .history import input_versions
from .loading import fresh_build
from .watching import Watch

_TICK_S = 5


def sensor_of(study: Study, job_name: str) -> dg.SensorDefinition:
    @dg.sensor(
        job_name=job_name,
        minimum_interval_seconds=_TICK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Starts a run when the inputs differ from what was last built.",
    )
    def changed_inputs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            build = fresh_build(Study.at(study.root))
        except PhonoscopeError as error:
            return dg.SensorResult(skip_reason=str(error))
        settings, now = build.study.settings.sensor, time.time()
        watch = Watch(**json.loads(context.cursor or "{}"))
        versions = [step.version for step in build.pipeline.steps.values()]
        changed = watch.see(key_of(build.fingerprints, versions), now)
        if settings.enabled:
            current = build.matches_inputs() and not can_take_its_name(study)
            reason = watch.reason_to_wait(now, settings.settle_s, is_busy(study), current)
        else:
            reason = "[sensor] enabled is false in phonoscope.toml."
        return dg.SensorResult(
            run_requests=[] if reason else [dg.RunRequest()],
            skip_reason=reason,
            cursor=json.dumps(vars(watch)),
            asset_events=list(input_versions(build)) if changed else [],
        )

    return changed_inputs


def schedules_of(study: Study, job_name: str) -> list[dg.ScheduleDefinition]:
    settings = study.settings.schedule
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
