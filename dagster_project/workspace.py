"""What Dagster loads."""

import os
from pathlib import Path

import dagster as dg

from phonoscope.assets.pipeline import pipeline_of
from phonoscope.study.folder import Study

from .definitions import definitions_of
from .history import STUDY_VARIABLE


@dg.definitions
def defs() -> dg.Definitions:
    return definitions_of(
        pipeline_of(Study(Path(os.environ.get(STUDY_VARIABLE, "studies/demo")).resolve()))
    )
