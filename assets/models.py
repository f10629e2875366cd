"""The encoders that all studies share."""

from phonoscope.encoders import catalogue
from phonoscope.encoders.checkpoints import weights_drawn_by
from phonoscope.pipeline.step import Source, Step
from phonoscope.study.settings import Settings

SOURCES = [Source("model_files", "The files of models given as folders.", catalogue.model_files)]


def steps(settings: Settings) -> list[Step]:
    return [
        Step(
            "models",
            "One row for each model: its revision, frame rate and layers.",
            catalogue.models,
            needs=("model_files",),
            settings={
                "names": settings.models,
                "seed": settings.seed,
                "drawn_by": weights_drawn_by(),
            },
            group="inputs",
        )
    ]
