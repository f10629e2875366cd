"""A study's Dagster definitions."""

from collections.abc import Iterator
from importlib import import_module

import dagster as dg

from phonoscope.compute import sidecar
from phonoscope.compute.cluster import disconnect
from phonoscope.pipeline.build import Build
from phonoscope.pipeline.lock import taking_turn
from phonoscope.study.folder import Study

from .automation import schedules_of, sensor_of
from .history import begin_turn
from .loading import fresh_build, pipeline_of

JOB_NAME = "update_study"


def definitions_of(study: Study, build: Build | None = None) -> dg.Definitions:
    """Each run takes the study's lock, unless the caller holds it and brings its own `build`."""

    @dg.resource(description="Holds the study's lock and remembers which assets are up to date.")
    def build_resource(context: dg.InitResourceContext) -> Iterator[Build]:
        if build is not None:
            yield begin_turn(context, build)
            return
        log = context.log or dg.get_dagster_logger()
        with taking_turn(study, lambda: log.info("Waiting for another run of this study.")):
            try:
                yield begin_turn(context, fresh_build(study))
            finally:
                disconnect()
                sidecar.stop()  # or the run's process would wait for them, with its model loaded

    pipeline = build.pipeline if build else pipeline_of(study)
    job = dg.define_asset_job(JOB_NAME, description="Brings every asset up to date.")
    return dg.Definitions(
        assets=import_module("phonoscope.assets.dagster_assets").assets_of(pipeline),
        jobs=[job],
        sensors=[sensor_of(study, JOB_NAME)],
        schedules=schedules_of(study, JOB_NAME),
        resources={"build": build_resource, "io_manager": dg.mem_io_manager},
        # A process for each step would import torch for each step.
        executor=dg.in_process_executor,
    )
