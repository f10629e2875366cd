"""The minimal-pair study."""

import polars as pl

from phonoscope.lexicon.words import words
from phonoscope.pairs import encoding, invariance, tables
from phonoscope.pairs.comparison import MEASURES
from phonoscope.pairs.minimal_pairs import minimal_pairs
from phonoscope.pipeline.job import Job
from phonoscope.pipeline.step import Source, Step
from phonoscope.recordings import tables as takes
from phonoscope.study.input_files import lexicon_files, prompt_files
from phonoscope.study.settings import PairSettings

SOURCES = [
    Source(
        "audio_files",
        "recordings/, carriers/, and recordings.csv with its files.",
        takes.input_files,
    ),
    Source(
        "reading_files",
        "readings/ with its TextGrids, and prompts/.",
        lambda study: [*study.files_in("readings"), *prompt_files(study)],
    ),
    Source("lexicon_files", "lexicon.csv or a pronouncing dictionary.", lexicon_files),
]
ARROW_PATH = {"path": "The Arrow file of its activations, relative to the study."}


def steps(settings: PairSettings) -> list[Step]:
    return [*_recording_steps(settings), *_comparison_steps(settings)]


def comparison_settings(settings: PairSettings) -> dict[str, object]:
    return {
        "method": settings.only("alignment_layer", "step_pattern"),
        "measures": [*MEASURES, *sorted(set(settings.extra_measures))],
    }


def _reading_cuts(job: Job, word_tier: str | None) -> pl.DataFrame:
    from phonoscope.readings.splitting import reading_cuts  # with SciPy, which an idle run spares

    return reading_cuts(job, word_tier)


def _recording_steps(settings: PairSettings) -> list[Step]:
    return [
        Step(
            "reading_cuts",
            "One row for each word cut from a reading, and one for each reading that is left out.",
            _reading_cuts,
            needs=("reading_files", "audio_files"),
            settings=settings.only("word_tier"),
            group="inputs",
            columns={
                "cut_by": "'splitter', or 'textgrid' for the user's own cuts.",
                "filler": "Whether the word only ends a group, and is no take.",
                "take": "Its number by the prompts; a file with that number takes precedence.",
            },
        ),
        Step(
            "audio_inventory",
            "One row for each take or carrier found, usable or not.",
            takes.audio_inventory,
            needs=("audio_files", "reading_cuts"),
            settings=settings.only("case_sensitive", "exclude", "trim", "word_tier"),
            group="inputs",
            columns={"word": "The word, or the carrier's name."},
        ),
        Step(
            "recordings",
            "One row for each usable take, with its quality.",
            takes.recordings,
            needs=("audio_inventory",),
            group="inputs",
        ),
        Step(
            "carriers",
            "One row for each speaker and carrier phrase.",
            takes.carriers,
            needs=("audio_inventory",),
            group="inputs",
        ),
        Step(
            "rejected_recordings",
            "One row for each file that is left out, in whole or in part.",
            takes.rejected_recordings,
            needs=("audio_inventory",),
            group="inputs",
        ),
        Step(
            "selected_takes",
            "One row for each speaker and word: the take closest to the mean duration.",
            takes.selected_takes,
            needs=("recordings",),
            settings={"pin": settings.pin},
        ),
        Step(
            "words",
            "One row for each recorded word: its letters, or its phones where there is a lexicon.",
            words,
            needs=("recordings", "lexicon_files"),
            settings=settings.only("case_sensitive", "vowels", "tones"),
        ),
        Step(
            "minimal_pairs",
            "One row for each pair of words that differ in one unit, or only in tone or stress.",
            minimal_pairs,
            needs=("words",),
        ),
    ]


def _comparison_steps(settings: PairSettings) -> list[Step]:
    level = {"keep_carrier_ratio": settings.keep_carrier_ratio}
    comparison = comparison_settings(settings)
    method = {"method": comparison["method"]}
    return [
        Step(
            "activations",
            "One row for each model, carrier and selected take: where its layers are stored.",
            encoding.activations,
            needs=("models", "selected_takes", "carriers"),
            settings=level,
            kind="pytorch",
            columns=ARROW_PATH,
        ),
        Step(
            "invariance_sample",
            "One row for each stored take that the invariance check runs again.",
            invariance.invariance_sample,
            needs=("activations", "selected_takes", "carriers"),
            group="checks",
            columns=ARROW_PATH,
        ),
        Step(
            "invariance",
            "One row for each sampled take, condition and layer: how far it is from itself.",
            invariance.invariance,
            needs=("models", "invariance_sample"),
            settings=level | method,
            group="checks",
            kind="pytorch",
        ),
        Step(
            "alignments",
            "One row for each series and pair: the DTW path and its cost.",
            tables.alignments,
            needs=("models", "minimal_pairs", "activations"),
            settings=method,
        ),
        Step(
            "similarity_curves",
            "One row for each series, measure, pair and layer: the similarity along the path.",
            tables.similarity_curves,
            needs=("alignments", "activations"),
            settings=comparison,
        ),
        Step(
            "pair_layer_metrics",
            "One row for each series, measure, pair and layer: the metrics of its curve.",
            tables.pair_layer_metrics,
            needs=("similarity_curves", "alignments", "minimal_pairs", "models"),
        ),
    ]
