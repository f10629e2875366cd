"""The encoders that all studies share."""

from collections.abc import Collection

from phonoscope.encoders import catalogue
from phonoscope.encoders.checkpoints import weights_drawn_by
from phonoscope.encoders.precision import precision_deviation
from phonoscope.pipeline.step import Source, Step
from phonoscope.study.settings import Settings

SOURCES = [Source("model_files", "The files of models given as folders.", catalogue.model_files)]


def steps(settings: Settings, tables: Collection[str]) -> list[Step]:
    heard = [name for name in ("selected_takes", "utterance_windows") if name in tables]
    deviation = Step(
        "precision_deviation",
        "One row for each model and layer: how far bfloat16 is from float32 on sampled audio.",
        precision_deviation,
        needs=("models", *heard),
        settings={"tables": heard},
        group="checks",
        kind="pytorch",
        columns={
            "mean_deviation": "The mean over frames of 1 - cosine between the two.",
            "max_deviation": "Its maximum.",
        },
    )
    return [
        *([] if settings.compute.precision == catalogue.FLOAT32 else [deviation]),
        Step(
            "models",
            "One row for each model: its revision, frame rate and layers.",
            catalogue.models,
            needs=("model_files",),
            settings={
                "names": settings.models,
                "seed": settings.seed,
                "precision": settings.compute.precision,
                "drawn_by": weights_drawn_by(),
            },
            group="inputs",
        ),
    ]
