"""The loss-landscape study."""

from phonoscope.encoders.checkpoints import local_files
from phonoscope.landscapes import intervals, recognisers, surfaces
from phonoscope.pipeline.step import Source, Step
from phonoscope.study.settings import LandscapeSettings

_GROUP = "landscapes"
_CORPUS = ("transcribed_utterances", "utterance_features")


def sources(settings: LandscapeSettings) -> list[Source]:
    return [
        Source(
            "ctc_model_files",
            "The files of CTC models given as folders.",
            lambda study: [p for name in settings.ctc_models for p in local_files(study, name)],
        )
    ]


def steps(settings: LandscapeSettings, seed: int) -> list[Step]:
    material = {
        **settings.only("corpus", "steps", "utterances", "part"),
        "size_name": settings.size,
        "seed": seed,
    }
    subjects = {"material": material, **settings.only("evolution", "checkpoints")}
    return [
        Step(
            "landscape_runs",
            "One row for each variant and seed, trained here, and for each pretrained CTC model.",
            recognisers.landscape_runs,
            needs=(*_CORPUS, "ctc_model_files"),
            settings={"material": material, **settings.only("variants", "seeds", "ctc_models")},
            group=_GROUP,
            kind="pytorch",
            columns={
                "revision": "The key of the training run, or the pretrained model's revision.",
                "steps": "The number of batches trained on.",
                "curve": "The learning curve; see landscape_curves.",
                "utterances": "The utterances that it is scored on.",
                "hypotheses": "What it wrote for each.",
            },
        ),
        Step(
            "landscape_predictions",
            "One row for each run and scored utterance: what it wrote, and its errors.",
            recognisers.landscape_predictions,
            needs=("landscape_runs", "transcribed_utterances"),
            settings=settings.only("corpus"),
            group=_GROUP,
            columns={"reference": "The transcript.", "word_errors": "The fewest edits of words."},
        ),
        Step(
            "wer_intervals",
            "One row for each variant: half the 95% interval of its word error rate.",
            intervals.wer_intervals,
            needs=("landscape_predictions",),
            group=_GROUP,
        ),
        Step(
            "landscape_points",
            "One row for each run, checkpoint, plane and point of the grid: the loss there.",
            surfaces.landscape_points,
            needs=("landscape_runs", *_CORPUS),
            settings={"subjects": subjects, **settings.only("points", "span", "planes")},
            group=_GROUP,
            kind="pytorch",
            columns={"loss": "In nats for each symbol; NULL where it is not finite."},
        ),
        Step(
            "landscape_checkpoints",
            "One row for each run and drawn checkpoint: its own loss and top Hessian eigenvalue.",
            surfaces.landscape_checkpoints,
            needs=("landscape_runs", *_CORPUS),
            settings={"subjects": subjects, **settings.only("hessian")},
            group=_GROUP,
            kind="pytorch",
        ),
    ]
