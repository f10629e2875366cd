"""What every result is set against: the noise floor, and the placebo.

The noise floor compares a take with its own samples, half a frame later. The placebo compares a
word with the same word by another speaker, or in another take, under the label of a minimal pair.
"""

import math
from collections.abc import Iterator
from functools import partial

import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import key_of

from .activations import SERIES, further_takes
from .batches import FILE, aligned_curves, compare, with_files
from .boundaries import with_changed_frames
from .comparison import Method
from .curves import HOP_MS
from .metrics import no_metrics, with_metrics
from .parts import PAIR, Part

_DELAYED_TAKES, _OTHER_TAKES = 20, 40  # of each speaker
_DELAYED_IN_ALL, _LEAST_DELAYED = 120, 4  # many speakers need fewer each
_WORDS_IN_A_PART = 300
_LABELS = [*SERIES, *PAIR, "speaker_b", "take_b"]


def control_takes(
    recordings: pl.DataFrame, selected: pl.DataFrame, minimal_pairs: pl.DataFrame, seed: int
) -> pl.DataFrame:
    """Seeded samples: takes to delay, and second takes of words that no other speaker has."""

    def sample(takes: pl.DataFrame, size: int) -> pl.DataFrame:
        # The words of one utterance are drawn together, since the model hears all of it anyway.
        heard = takes["utterance_audio"].struct.unnest() if "utterance_audio" in takes else takes
        draws = [key_of(seed, audio) for audio in heard["audio_hash"]]
        order = pl.lit(pl.Series(draws, dtype=pl.String))
        return takes.with_columns(order=order).filter(
            pl.col("order").rank("ordinal").over("speaker") <= size
        )

    paired = selected.filter(pl.col("word").is_in(pl.concat(minimal_pairs[PAIR]).implode()))
    alone = paired.filter(pl.len().over("word") == 1)
    others = further_takes(recordings, selected).join(alone, ["speaker", "word"], how="semi")
    others = others.unique(["speaker", "word"], keep="first", maintain_order=True)
    share = math.ceil(_DELAYED_IN_ALL / selected["speaker"].n_unique())
    delayed = min(max(share, _LEAST_DELAYED), _DELAYED_TAKES)
    columns = [name for name in selected.columns if name in others.columns]
    return pl.concat(
        sample(takes, size).select(*columns, is_delayed=is_delayed)
        for takes, size, is_delayed in ((paired, delayed, True), (others, _OTHER_TAKES, False))
    )


def next_speakers(stored: pl.DataFrame) -> pl.DataFrame:
    """Each take, filed under the speaker before its own: a ring, so that the work stays linear."""
    word = ["model", "carrier", "word"]
    before = pl.col("speaker").shift().fill_null(pl.col("speaker").last()).over(word)
    ring = stored.sort("speaker").with_columns(speaker=before, speaker_b="speaker")
    return ring.filter(pl.col("speaker") != pl.col("speaker_b"))


def placebo_metrics(
    cache: Cache,
    models: pl.DataFrame,
    minimal_pairs: pl.LazyFrame,
    stored: pl.DataFrame,
    second_takes: pl.DataFrame,
    frames: pl.DataFrame,
    method: Method,
) -> Iterator[pl.DataFrame]:
    """word_a stands in for both words of a pair."""
    labelled = minimal_pairs.select(*PAIR, "different_at", "unit_a")
    pairs = with_files(labelled, stored, on=[]).drop("file_a", "file_b")
    paired = pairs.select(*SERIES, "word_a").unique().collect()
    columns = [pl.col(SERIES), pl.col("word").alias("word_a")]
    partners = pl.concat(
        each.select(*columns, "speaker_b", take_b="take", file_b=FILE)
        for each in (next_speakers(stored), second_takes.with_columns(speaker_b="speaker"))
    )
    words = (
        stored.select(*columns, take_a="take", file_a=FILE)
        .join(partners, [*SERIES, "word_a"])
        .join(paired, [*SERIES, "word_a"], how="semi")
        .join(models.select("model", HOP_MS), "model")
        .with_columns(word_b="word_a")
        .sort(*SERIES, "word_a")
    )
    yield words.select(_LABELS).clear().hstack(no_metrics())
    compute = partial(aligned_curves, method=method, measures=["cosine"])
    for part in compare(cache, words.lazy(), compute, vars(method), part_size=_WORDS_IN_A_PART):
        # A word's curve serves all of its pairs, and its metrics all those with one position.
        own = Part(part[SERIES].row(0), part["word_a"][0], part["word_a"][-1])
        labels = own.of(pairs).collect().join(part, [*SERIES, "word_a"], how="semi")
        places = labels.select(*SERIES, "word_a", "different_at", "unit_a").unique()
        curves = part.drop("word_b", "file_a", "file_b").join(places, [*SERIES, "word_a"])
        for side, speaker in (("a", "speaker"), ("b", "speaker_b")):
            take = {"speaker": speaker, "word": "word_a", "take": f"take_{side}"}
            curves = with_changed_frames(curves, frames, side, "unit_a", **take)
        found = labels.join(with_metrics(curves), places.columns, nulls_equal=True)
        yield found.select(*_LABELS, *no_metrics().columns).sort(*PAIR, "layer")
