"""How sure each variant's word error rate is."""

import numpy as np
import polars as pl

from phonoscope.arrays import Doubles


def wer_margins(landscape_predictions: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for (variant,), own in landscape_predictions.group_by("variant", maintain_order=True):
        unit = "speaker" if own["speaker"].n_unique() > 1 else "utterance"
        counts = own.group_by("seed", unit).agg(pl.sum("word_errors", "n_words")).sort("seed", unit)
        errors, words = (
            counts[column].to_numpy().reshape(own["seed"].n_unique(), -1).astype(float)
            for column in ("word_errors", "n_words")
        )
        rows.append((variant, margin(errors, words[0])))
    return pl.DataFrame(rows, {"variant": pl.String, "wer_margin": pl.Float64}, orient="row")


def margin(errors: Doubles, words: Doubles) -> float | None:
    """Half the 95% interval, from errors by seed and speaker and from each speaker's words.

    The t margins over speakers and, if there are several, over seeds add in quadrature.
    """
    from scipy import stats

    if len(words) < 2:
        return None
    by_seed = errors.sum(axis=1) / words.sum()
    by_speaker = (
        errors.mean(axis=0) - by_seed.mean() * words
    ) / words.mean()  # a ratio's residuals
    margins = [
        stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
        for values in (by_speaker, by_seed)
        if len(values) > 1
    ]
    return float(np.linalg.norm(margins))
