"""PWCCA of each layer against mel frames, phone identity and word identity (Pasad et al.)."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonoscope.arrays import Floats, Indices
from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import bytes_hash, key_of
from phonoscope.engine.workers import threads
from phonoscope.errors import UsageError
from phonoscope.speech.audio.spans import Span, SpanReader
from phonoscope.speech.encoders.encoder import Clip

from .embeddings import PHONE, Vectors, with_files
from .pwcca import FOLDS, pwcca
from .stretches import MEL
from .targets import COMMONEST_WORDS
from .utterances import usable_windows

LEAST_TOKENS, MOST_TOKENS, _ALL_TOKENS = 10, 200, 30_000  # of a class, and of all together
_COLUMNS = ["layer", "fold", "pwcca", "ridge", "n_directions"]


def cca_folds(
    cache: Cache,
    models: pl.DataFrame,
    windows: pl.DataFrame,
    segments: pl.DataFrame,
    stretches: pl.DataFrame,
    embeddings: pl.DataFrame,
    seed: int,
) -> Iterator[pl.DataFrame]:
    windows = usable_windows(windows)
    samples = {
        "mel": stretches.filter(part="frame"),
        "phone": _tokens(segments.with_columns(label="phone", part=pl.lit(PHONE)), seed),
        "word": _tokens(stretches.filter(part="word"), seed),
    }
    for against, rows in samples.items():
        heard = rows.select("path", "window", "label").join(
            windows, ["path", "window"], maintain_order="left"
        )
        if heard["audio_hash"].n_unique() < FOLDS or rows["label"].n_unique() < 2:
            if against == "mel":
                raise UsageError(f"phonoscope.toml: 'cca' needs {FOLDS} different utterances.")
            cache.log.note(
                f"No PWCCA against {against}s: that takes two with {LEAST_TOKENS} tokens each, "
                f"in {FOLDS} utterances."
            )
            continue
        unit = "speaker" if heard["speaker"].n_unique() >= FOLDS else "audio_hash"
        order = sorted(set(heard[unit]), key=lambda each: key_of(seed, each))
        folds = heard[unit].replace_strict(order, np.arange(len(order)) % FOLDS).to_numpy()
        reference = _mel(cache.root, heard) if against == "mel" else _one_hot(rows["label"])
        for model in models.iter_rows(named=True):
            located = with_files(rows, embeddings, model["model"])
            yield _by_layer(cache, model, located, reference, folds).select(
                pl.lit(model["model"]).alias("model"),
                pl.lit(against).alias("against"),
                pl.all(),
                n_samples=pl.lit(len(rows), pl.Int64),
                folds_by=pl.lit("speaker" if unit == "speaker" else "utterance"),
            )


def _by_layer(
    cache: Cache, model: Mapping[str, Any], rows: pl.DataFrame, reference: Floats, folds: Indices
) -> pl.DataFrame:
    vectors, stored = Vectors.of(cache.root, rows, model["width"]), cache.rows
    where = rows["file", "vector"].write_csv().encode()
    data = bytes_hash(where + reference.tobytes() + folds.tobytes())
    keys = [cache.key(data, layer) for layer in range(model["layers"])]
    due = [
        (k, partial(_at, vectors, n, reference, folds))
        for n, k in enumerate(keys)
        if k not in stored
    ]
    if due:
        vectors.verify()
    for key, found in cache.log.tracked(cache.workers.spread(due, threads), len(due)):
        stored.add(found.with_columns(key=pl.lit(key)))
    return stored.rows(keys).drop("key").sort("layer", "fold")


def _at(vectors: Vectors, layer: int, reference: Floats, folds: Indices) -> pl.DataFrame:
    found = enumerate(pwcca(vectors.at(layer), reference, folds))
    return pl.DataFrame([(layer, n, *astuple(each)) for n, each in found], _COLUMNS, orient="row")


def _tokens(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A seeded sample of each of the commonest classes, so that none outweighs the others."""
    counts = rows["label"].value_counts().filter(pl.col("count") >= LEAST_TOKENS)
    classes = counts.sort("count", "label", descending=[True, False])["label"][:COMMONEST_WORDS]
    most = min(MOST_TOKENS, _ALL_TOKENS // max(1, len(classes)))
    return (
        rows[np.random.default_rng(seed).permutation(len(rows))]
        .filter(pl.col("label").is_in(classes.implode()))
        .filter(pl.int_range(pl.len()).over("label") < most)
        .sort("path", "window", "vector")
    )


def _one_hot(labels: pl.Series) -> Floats:
    classes: Indices = labels.rank("dense").to_numpy() - 1
    return np.eye(labels.n_unique(), dtype=np.float32)[classes]


def _mel(root: Path, frames: pl.DataFrame) -> Floats:
    """The frames are in order of their windows, and labelled with their numbers."""
    reader, found = SpanReader(root), []
    for rows in frames.partition_by("path", "window"):
        (heard,) = MEL.encode([Clip.of(reader, Span.of(rows.row(0, named=True)), MEL.traits)])
        found.append(heard.layers[0, rows["label"].cast(pl.Int64).to_numpy()])
    return np.concatenate(found)
