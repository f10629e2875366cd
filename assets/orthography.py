"""The orthography analysis."""

import polars as pl

from phonoscope.analyses.orthography.figures import plots_of
from phonoscope.analyses.orthography.grid import predictions, train_grid
from phonoscope.analyses.orthography.section import SUMMARY, section_of
from phonoscope.analyses.orthography.settings import INVENTED_CORPUS, OrthographySettings
from phonoscope.analyses.orthography.targets import spelled_targets
from phonoscope.engine.cache import Cache
from phonoscope.engine.tables import Table

from .analysis import Analysis
from .corpora import CORPORA

ANALYSIS = Analysis(
    "orthography",
    OrthographySettings,
    plots=plots_of,
    section=section_of,
    summary=SUMMARY,
    uses={
        CORPORA: lambda own: [(each, ["mfcc"]) for each in own.corpus if each != INVENTED_CORPUS]
    },
)
table = ANALYSIS.table


@table()
def orthography_targets(
    transcribed_utterances: pl.DataFrame,
    utterance_features: pl.DataFrame,
    *,
    corpus: list[str],
    rules: list[str],
    rates: dict[str, float],
    noise: float,
    seed: int,
) -> Table:
    """One row for each corpus, rule and utterance: how it is spelled."""
    return spelled_targets(
        transcribed_utterances, utterance_features, corpus, rules, rates, noise, seed
    )


@table(kind="pytorch", steps="The number of batches trained on.")
def training_runs(
    orthography_targets: pl.DataFrame,
    utterance_features: pl.DataFrame,
    cache: Cache,
    *,
    architectures: list[str],
    losses: list[str],
    seeds: list[int],
    steps: int | None,
    noise: float,
    seed: int,
) -> Table:
    """One row for each corpus, rule, architecture, loss and seed: a trained recogniser."""
    grid = {"architectures": architectures, "losses": losses, "seeds": seeds}
    return train_grid(cache, orthography_targets, utterance_features, grid, steps, noise, seed)


@table(reference="The right spelling under the rule.")
def orthography_predictions(
    training_runs: pl.DataFrame, orthography_targets: pl.DataFrame
) -> Table:
    """One row for each training run and test utterance: what it wrote, and its errors."""
    return predictions(training_runs, orthography_targets)
