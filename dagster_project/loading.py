"""The assets package, by the name that it is installed under."""

from importlib import import_module

from phonoscope.pipeline.build import Build
from phonoscope.pipeline.step import Pipeline
from phonoscope.study.folder import Study


def pipeline_of(study: Study) -> Pipeline:
    pipeline: Pipeline = import_module("phonoscope.assets.pipeline").pipeline_of(study)
    return pipeline


def fresh_build(study: Study) -> Build:
    """A build from the settings, models and suites as they are on disk now."""
    current = Study(study.root)
    return Build(current, pipeline_of(current))
