"""The orthography study."""

from phonoscope.corpora.layout import corpus_files
from phonoscope.orthography import grid, targets
from phonoscope.pipeline.step import Source, Step
from phonoscope.study.settings import OrthographySettings
from phonoscope.training import utterances

_GROUP = "orthography"


def sources(settings: OrthographySettings) -> list[Source]:
    return [
        Source(
            "training_corpora",
            "The audio and transcripts of the corpora.",
            lambda study: [path for each in settings.folders for path in corpus_files(study, each)],
        )
    ]


def steps(settings: OrthographySettings, seed: int) -> list[Step]:
    language = {"noise": settings.noise, "seed": seed}
    return [
        Step(
            "transcribed_utterances",
            "One row for each utterance of the real corpora, usable or not.",
            utterances.transcribed_utterances,
            needs=("training_corpora",),
            settings={"folders": settings.folders, "seed": seed},
            group=_GROUP,
        ),
        Step(
            "utterance_features",
            "One row for each usable utterance: where its MFCCs are stored.",
            utterances.utterance_features,
            needs=("transcribed_utterances",),
            group=_GROUP,
            columns={
                "file": "The Arrow file, relative to the study.",
                "frames": "One every 10 ms.",
            },
        ),
        Step(
            "orthography_targets",
            "One row for each corpus, rule and utterance: how it is spelled.",
            targets.orthography_targets,
            needs=("transcribed_utterances", "utterance_features"),
            settings={
                "corpora": settings.corpus,
                "rules": settings.rules,
                "rates": settings.rates.model_dump(),
                **language,
            },
            group=_GROUP,
        ),
        Step(
            "training_runs",
            "One row for each corpus, rule, architecture, loss and seed: a trained recogniser.",
            grid.training_runs,
            needs=("orthography_targets", "utterance_features"),
            settings={
                "grid": settings.model_dump(include={"architectures", "losses", "seeds"}),
                "steps": settings.steps,
                "device": settings.device,
                **language,
            },
            group=_GROUP,
            kind="pytorch",
            columns={"steps": "The number of batches trained on."},
        ),
        Step(
            "orthography_predictions",
            "One row for each training run and test utterance: what it wrote, and its errors.",
            grid.orthography_predictions,
            needs=("training_runs", "orthography_targets"),
            group=_GROUP,
            columns={"reference": "The right spelling under the rule."},
        ),
    ]
