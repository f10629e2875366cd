"""The corpora that the studies which train recognisers share."""

from phonoscope.corpora.corpus import corpus_files
from phonoscope.landscapes.variants import Variant
from phonoscope.pipeline.step import Source, Step
from phonoscope.study.settings import Settings
from phonoscope.training.features import utterance_features
from phonoscope.training.utterances import corpus_name, transcribed_utterances

_GROUP = "training"


def sources(settings: Settings) -> list[Source]:
    folders = settings.transcribed_corpora
    return [
        Source(
            "training_corpora",
            "The audio and transcripts of the corpora.",
            lambda study: [path for each in folders for path in corpus_files(study, each)],
        )
    ]


def steps(settings: Settings) -> list[Step]:
    wanted = set()
    if settings.orthography:
        wanted |= {(corpus_name(each), "mfcc") for each in settings.orthography.folders}
    if own := settings.landscapes:
        wanted |= {(corpus_name(own.corpus), Variant.named(v).features) for v in own.variants}
    return [
        Step(
            "transcribed_utterances",
            "One row for each utterance of the real corpora, usable or not.",
            transcribed_utterances,
            needs=("training_corpora",),
            settings={"folders": settings.transcribed_corpora, "seed": settings.seed},
            group=_GROUP,
        ),
        Step(
            "utterance_features",
            "One row for each usable utterance and kind of features: where they are stored.",
            utterance_features,
            needs=("transcribed_utterances",),
            settings={"wanted": sorted(wanted)},
            group=_GROUP,
            columns={
                "features": "'mfcc', 'log-mel' or 'wave'.",
                "file": "The Arrow file, relative to the study.",
                "frames": "One every 10 ms.",
            },
        ),
    ]
