"""The phone-probing study."""

from phonoscope.corpora.corpus import corpus_files
from phonoscope.pipeline.step import Source, Step
from phonoscope.probing import embeddings, phones, segments, summaries, training, utterances
from phonoscope.study.settings import ProbingSettings

_GROUP = "probing"


def sources(settings: ProbingSettings) -> list[Source]:
    return [
        Source(
            "probing_corpus",
            "The corpus's audio and labels.",
            lambda study: corpus_files(study, settings.corpus),
        ),
        Source("phone_mapping", "The table of manners and places, if any.", phones.mapping_files),
    ]


def steps(settings: ProbingSettings, seed: int) -> list[Step]:
    return [
        Step(
            "utterance_windows",
            "One row for each stretch of an utterance that the model hears, and each file left "
            "out.",
            utterances.utterance_windows,
            needs=("probing_corpus",),
            settings=settings.only("corpus", "tier", "include_sa"),
            group=_GROUP,
        ),
        Step(
            "utterances",
            "One row for each usable utterance: its speaker and its side of the split.",
            utterances.utterances,
            needs=("utterance_windows",),
            settings={**settings.only("corpus", "test_share"), "seed": seed},
            group=_GROUP,
        ),
        Step(
            "phone_segments",
            "One row for each phone that is spoken.",
            segments.phone_segments,
            needs=("utterance_windows", "utterances"),
            settings={**settings.only("fold", "silences"), "seed": seed},
            group=_GROUP,
        ),
        Step(
            "phone_classes",
            "One row for each phone: its manner, its place, and how often it occurs.",
            phones.phone_classes,
            needs=("phone_segments", "phone_mapping"),
            settings=settings.only("mapping"),
            group=_GROUP,
            columns={
                "manner": "Its manner, or 'vowel'.",
                "place": "Its place, or a vowel's backness.",
            },
        ),
        Step(
            "phone_embeddings",
            "One row for each model and window: where its phone-averaged vectors are stored.",
            embeddings.phone_embeddings,
            needs=("models", "utterance_windows"),
            group=_GROUP,
            kind="pytorch",
        ),
        Step(
            "probes",
            "One row for each model, probe, task and layer: its training and its answers.",
            training.probes,
            needs=("models", "phone_segments", "phone_embeddings"),
            settings={
                "kinds": sorted(set(settings.probes)),
                **settings.only("balanced"),
                "seed": seed,
            },
            group=_GROUP,
            kind="pytorch",
            columns={"predicted": "Its answer for each test segment, in order."},
        ),
        Step(
            "probe_intervals",
            "One row for each model, probe, layer and target: the intervals of its scores.",
            summaries.probe_intervals,
            needs=("stg_class_counts",),
            settings={"seed": seed},
            group=_GROUP,
        ),
        Step(
            "probe_linkage",
            "One row for each model, probe, layer and merge of Ward's clustering of confusions.",
            summaries.probe_linkage,
            needs=("probe_confusions", "phone_classes"),
            settings=settings.only("clustered"),
            group=_GROUP,
        ),
    ]
