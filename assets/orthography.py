"""The orthography study."""

from phonoscope.orthography import grid, targets
from phonoscope.pipeline.step import Step
from phonoscope.study.settings import OrthographySettings

_GROUP = "orthography"


def steps(settings: OrthographySettings, seed: int) -> list[Step]:
    language = {"noise": settings.noise, "seed": seed}
    return [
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
                "grid": settings.only("architectures", "losses", "seeds"),
                "steps": settings.steps,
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
