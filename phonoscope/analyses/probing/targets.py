"""The examples of each target other than phones, with a split that suits it."""

import numpy as np
import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import key_of
from phonoscope.engine.log import Log
from phonoscope.errors import UsageError
from phonoscope.speech.corpora.layout import TEST, TRAIN

from .embeddings import PHONE
from .prosody import with_f0, with_stress, with_tone
from .segments import require_learnable
from .settings import TIER

COMMONEST_WORDS = 500  # as in Pasad et al.
_MOST_NUMBERED_CLASSES = 20  # whole numbers with no more values than this are labels, as tones are
_EXAMPLES = pl.Schema(
    {
        **dict.fromkeys(("target", "path", "speaker", "unit", "split"), pl.String()),
        **dict.fromkeys(("start_s", "end_s", "value"), pl.Float64()),
        **dict.fromkeys(("label", "phone", "word", "part"), pl.String()),
        **dict.fromkeys(("window", "vector"), pl.Int64()),
    }
)


def examples_of(
    cache: Cache,
    windows: pl.DataFrame,
    utterances: pl.DataFrame,
    segments: pl.DataFrame,
    stretches: pl.DataFrame,
    targets: list[str],
    share: float,
    seed: int,
) -> pl.DataFrame:
    unit = "speaker" if utterances["held_out_by"][0] == "speaker" else "path"
    sides = utterances.select("path", "speaker", "split", "audio_hash", unit=unit)
    tables = [_EXAMPLES.to_frame()]
    for target in (each for each in targets if each != PHONE):
        rows = _labelled(cache, target, windows, segments, stretches)
        rows = rows.join(sides, "path", maintain_order="left").with_columns(target=pl.lit(target))
        if target == "speaker":
            rows = _holding_out_utterances(rows, share, seed)
        elif "word" in rows.columns:
            # Or a probe could recognise the word, and recall its tone or stress.
            rows = rows.filter(_drawn(rows["word"], share, seed) == pl.col("split"))
        require_learnable(rows, "value" if "value" in rows.columns else "label", target)
        if "value" not in rows.columns:
            rows = _of_trained_classes(rows, target, cache.log)
        tables.append(rows)
    table = pl.concat(tables, how="diagonal").select(*_EXAMPLES)
    return table.select(pl.int_range(pl.len()).alias("example"), pl.all())


def _labelled(
    cache: Cache,
    target: str,
    windows: pl.DataFrame,
    segments: pl.DataFrame,
    stretches: pl.DataFrame,
) -> pl.DataFrame:
    """With a `label` or a `value`."""
    phones = segments.drop("speaker", "split").with_columns(part=pl.lit(PHONE))
    if target == "f0":
        return with_f0(cache, windows, phones).drop("label")
    if target in ("tone", "stress"):
        read = with_tone if target == "tone" else with_stress
        rows = read(phones, stretches.filter(part="word"))
        if rows.is_empty():
            example = "a1, á or a˥" if target == "tone" else "AH1 or ˈa, in a word of two syllables"
            raise UsageError(
                f"phonoscope.toml: the target '{target}' needs phone labels that mark it, as in "
                f"{example}. For a tier of its own, use '{TIER}<name>'."
            )
        return rows
    rows = stretches.filter(part="utterance" if target == "speaker" else target)
    values = rows["label"].str.replace(",", ".").cast(pl.Float64, strict=False)
    is_known = values.is_finite().fill_null(False)
    numbers = values.filter(is_known).to_numpy()
    is_graded = (numbers % 1).any() or len(np.unique(numbers)) > _MOST_NUMBERED_CLASSES
    if target.startswith(TIER) and is_graded and 2 * len(numbers) > len(rows):
        # Praat writes --undefined-- where it has no measurement.
        return rows.with_columns(value=values).filter(is_known).drop("label")
    return rows


def _drawn(units: pl.Series, share: float, seed: int) -> pl.Series:
    """The side of each: a seeded share of the distinct units is the test."""
    order = sorted(set(units), key=lambda each: key_of(seed, each))
    tested = set(order[: min(max(1, round(share * len(order))), len(order) - 1)])
    return pl.Series([TEST if each in tested else TRAIN for each in units], dtype=pl.String)


def _holding_out_utterances(rows: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """Every speaker must be heard in training. One with a single utterance is not tested."""
    return pl.concat(
        own.with_columns(split=_drawn(own["audio_hash"], share, seed))
        for own in rows.partition_by("speaker")
    )


def _of_trained_classes(rows: pl.DataFrame, target: str, log: Log) -> pl.DataFrame:
    counts = (
        rows.filter(split=TRAIN)["label"].value_counts().sort(-pl.col("count").cast(int), "label")
    )
    classes = counts["label"][: COMMONEST_WORDS if target == "word" else None]
    kept = rows.filter(pl.col("label").is_in(classes.implode()))
    if len(kept) < len(rows):
        before, after = (len(each.filter(split=TEST)) for each in (rows, kept))
        log.note(
            f"The {target} probe has the {len(classes):,} commonest classes of training. "
            f"{before - after:,} of {before:,} test examples are of others, and are left out."
        )
    require_learnable(kept, "label", target)
    return kept
