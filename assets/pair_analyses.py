"""What stands beside the thesis's method: intervals, features, references and cross-checks."""

from phonoscope.crosschecks.abx import abx_cells
from phonoscope.crosschecks.cka import layer_cka
from phonoscope.lexicon.features import unit_features
from phonoscope.pairs.encoding import further_activations
from phonoscope.pairs.references import reference_metrics
from phonoscope.pipeline.step import Step
from phonoscope.statistics.tables import resampled_correlations
from phonoscope.study.settings import PairSettings

from .pairs import ARROW_PATH, comparison_settings

_GROUP = "analyses"


def steps(settings: PairSettings, seed: int) -> list[Step]:
    further = ("further_activations",) if "same_word" in settings.references else ()
    wanted = {
        "further_activations": bool(further) or "abx" in settings.cross_checks,
        "reference_metrics": bool(settings.references),
        "abx_cells": "abx" in settings.cross_checks,
        "layer_cka": "cka" in settings.cross_checks,
    }
    possible = [
        Step(
            "resampled_correlations",
            "One row for each correlation and each difference of two: its interval and its test.",
            resampled_correlations,
            needs=("pair_layer_metrics", "stg_pair_predictors", "models"),
            settings={"resamples": settings.resamples, "seed": seed},
            group=_GROUP,
            columns={"speaker": "The speaker, or NULL for the mean over speakers."},
        ),
        Step(
            "unit_features",
            "One row for each letter or phone in the words: its phonetic features.",
            unit_features,
            needs=("words",),
            group=_GROUP,
        ),
        Step(
            "further_activations",
            "One row for each model, carrier and take that was not selected.",
            further_activations,
            needs=("models", "recordings", "selected_takes", "carriers"),
            settings={"keep_carrier_ratio": settings.keep_carrier_ratio},
            group=_GROUP,
            kind="pytorch",
            columns=ARROW_PATH,
        ),
        Step(
            "reference_metrics",
            "One row for each reference comparison, measure and layer: the metrics of its curve.",
            reference_metrics,
            needs=("models", "words", "activations", *further),
            settings={
                "kinds": sorted(set(settings.references)),
                "max_differences": settings.max_differences,
                "seed": seed,
                **comparison_settings(settings),
            },
            group=_GROUP,
        ),
        Step(
            "abx_cells",
            "One row for each series, speaker of X, ordered pair and layer: its ABX error.",
            abx_cells,
            needs=("minimal_pairs", "activations", "further_activations"),
            group=_GROUP,
            columns={
                "word_a": "The word of A and X.",
                "word_b": "The word of B.",
                "error": "The share of triples in which X is nearer to B; a tie counts half.",
            },
        ),
        Step(
            "layer_cka",
            "One row for each speaker, carrier and two layers of any models: their linear CKA.",
            layer_cka,
            needs=("models", "activations"),
            settings={"seed": seed},
            group=_GROUP,
        ),
    ]
    return [step for step in possible if wanted.get(step.name, True)]
