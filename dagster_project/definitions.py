"""A study's Dagster definitions."""

import dagster as dg

from phonoscope.assets.pipeline import Pipeline
from phonoscope.engine.build import Build
from phonoscope.files.markdown import escaped

from .automation import schedules_of, sensor_of
from .dagster_assets import assets_of
from .resources import ParquetIOManager, StudyResource

JOB_NAME = "update_study"


def definitions_of(pipeline: Pipeline, build: Build | None = None) -> dg.Definitions:
    """Each run takes the study's lock, unless the caller holds it and brings its own `build`."""
    study = pipeline.study
    description = (
        "Materialize all to bring every asset up to date. The asset named report then shows the "
        f"main results, and the whole report is at {escaped(str(study.report / 'index.html'))}"
    )
    return dg.Definitions(
        assets=assets_of(pipeline),
        jobs=[dg.define_asset_job(JOB_NAME, description=description)],
        sensors=[sensor_of(study, JOB_NAME)],
        schedules=schedules_of(pipeline.settings.schedule, JOB_NAME),
        resources={
            "study": StudyResource(
                folder=str(study.root), begun=(pipeline, build) if build else ()
            ),
            "io_manager": ParquetIOManager(folder=str(study.root)),
        },
        # A process for each step would import torch for each step.
        executor=dg.in_process_executor,
    )
