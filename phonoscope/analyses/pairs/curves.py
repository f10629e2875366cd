"""The tables of alignments, similarity curves and metrics, made a part at a time."""

from collections.abc import Iterator, Mapping
from functools import partial

import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import bytes_hash
from phonoscope.errors import PhonoscopeError

from .activations import SERIES
from .batches import aligned, compare, curves_along, require_layer, with_files
from .boundaries import with_changed_frames
from .comparison import Method
from .metrics import METRICS, with_metrics
from .parts import PAIR, parts_of

HOP_MS = (1000 * pl.col("hop_samples") / pl.col("model_rate_hz")).alias("hop_ms")


def align_pairs(
    cache: Cache,
    models: pl.DataFrame,
    minimal_pairs: pl.LazyFrame,
    activations: pl.DataFrame,
    method: Method,
) -> Iterator[pl.DataFrame]:
    for model in models.iter_rows(named=True):
        require_layer(model, method)
    pairs = with_files(minimal_pairs.select(PAIR), activations, on=[])
    if pairs.head(1).collect().is_empty():
        raise PhonoscopeError("No speaker has recorded both words of any minimal pair.")
    for part in compare(cache, pairs, partial(aligned, method=method), vars(method)):
        yield part.select(*SERIES, *PAIR, "path_a", "path_b", "cost")


def similarity_curves(
    cache: Cache,
    alignments: pl.LazyFrame,
    stored: pl.DataFrame,
    method: Method,
    measures: Mapping[str, str],
) -> Iterator[pl.DataFrame]:
    """`measures` gives the version of each."""
    pairs = with_files(alignments, stored, on=SERIES)
    compute = partial(curves_along, measures=list(measures))
    scaled_by = stored if "standardised_cosine" in measures else None
    for part in compare(cache, pairs, compute, [vars(method), measures], scaled_by):
        yield part.select(*SERIES, "measure", *PAIR, "layer", "similarity")


def metrics_of_curves(
    cache: Cache,
    similarity_curves: pl.LazyFrame,
    alignments: pl.LazyFrame,
    minimal_pairs: pl.LazyFrame,
    models: pl.DataFrame,
    frames: pl.DataFrame,
) -> Iterator[pl.DataFrame]:
    """`frames` are those of each phone of the selected takes."""
    about = ["different_at", "word_length"]
    hops, stored = models.select("model", HOP_MS).lazy(), cache.rows
    for part in parts_of(similarity_curves):
        pairs = part.of(alignments).join(part.pairs_of(minimal_pairs), PAIR).join(hops, "model")
        own, curves = pairs.sort(PAIR).collect(), part.of(similarity_curves).collect()
        for side, word in zip("ab", PAIR, strict=True):
            unit = f"unit_{side}"
            own = with_changed_frames(own, frames, side, unit, speaker="speaker", word=word)
        numbers = [curves["similarity"].explode(), own["path_a"].explode(), own["path_b"].explode()]
        labels = (
            own.drop("path_a", "path_b").rows(),
            curves["measure"].unique(maintain_order=True).to_list(),
        )
        key = cache.key(labels, [bytes_hash(each.to_numpy().tobytes()) for each in numbers])
        if key not in stored:
            metrics = with_metrics(curves.join(own, [*SERIES, *PAIR], maintain_order="left"))
            stored.add(metrics.with_columns(key=pl.lit(key)))
        yield stored.rows([key]).select(*SERIES, "measure", *PAIR, *about, "layer", *METRICS)
