"""Linear centred kernel alignment between all layers of all models."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from phonoscope.arrays import Doubles, Floats
from phonoscope.engine.cache import Cache
from phonoscope.speech.encoders.arrow_files import read_encoding

_FRAMES = 2_000  # each layer's kernel matrix then takes 8 MB
_CHUNK = 100_000


def layer_cka(
    cache: Cache, model_table: pl.DataFrame, activations: pl.DataFrame, seed: int
) -> Iterator[pl.DataFrame]:
    models = model_table.to_dicts()
    layers = [(model["model"], layer) for model in models for layer in range(model["layers"])]
    labels = pl.DataFrame(
        [(*a, *b) for a, b in product(layers, layers)],
        ["model", "layer", "other_model", "other_layer"],
        orient="row",
    )
    groups = activations.partition_by("speaker", "carrier", as_dict=True)
    for (speaker, carrier), stored in cache.log.tracked(groups.items(), len(groups)):
        inputs = [seed, models, stored.select("model", "path").rows()]
        plain, debiased, frames = cache.memo(
            inputs, partial(_of_series, cache, models, stored, seed)
        )
        values = labels.with_columns(cka=pl.Series(plain), cka_debiased=pl.Series(debiased))
        yield values.select(
            pl.lit(speaker).alias("speaker"),
            pl.lit(carrier).alias("carrier"),
            pl.all(),
            n_frames=pl.lit(frames, pl.Int64),
        ).fill_nan(None)


def _of_series(
    cache: Cache, models: Sequence[Mapping[str, Any]], stored: pl.DataFrame, seed: int
) -> tuple[list[float], list[float], int]:
    """Every model is sampled at the same moments: frames of the model with the longest hop."""
    hops = [model["hop_samples"] / model["model_rate_hz"] for model in models]
    tables = [stored.filter(model=model["model"]).sort("word") for model in models]
    spans = [
        table["frames"].to_numpy() * hop / max(hops)
        for table, hop in zip(tables, hops, strict=True)
    ]
    frames = np.floor(np.min(spans, axis=0) + 1e-6).astype(int)
    chosen = np.sort(np.random.default_rng(seed).permutation(frames.sum())[:_FRAMES])
    word = np.searchsorted(frames.cumsum(), chosen, side="right")
    frame = chosen - (frames.cumsum() - frames)[word]
    features: list[Floats] = []
    for table, hop in zip(tables, hops, strict=True):
        own = ((frame + 0.5) * max(hops) / hop).astype(int)
        parts = [
            read_encoding(cache.root / table["path"][int(index)]).layers[:, own[word == index]]
            for index in np.unique(word)
        ]
        features += list(np.concatenate(parts, axis=1))
    plain, debiased = linear_cka(features)
    return plain.ravel().tolist(), debiased.ravel().tolist(), len(chosen)


def linear_cka(features: Sequence[Floats]) -> tuple[Doubles, Doubles]:
    """For every two (frame, width) matrices: the usual CKA, and CKA with the unbiased HSIC."""
    n = len(features[0])
    upper = np.triu_indices(n, 1)
    off_diagonals = np.empty((len(features), len(upper[0])), np.float32)
    diagonals = np.empty((len(features), n))
    for index, each in enumerate(features):
        centred = each - each.mean(axis=0, dtype=float).astype(np.float32)
        kernel = centred @ centred.T
        off_diagonals[index], diagonals[index] = kernel[upper], kernel.diagonal()
    chunks = (
        off_diagonals[:, s : s + _CHUNK].astype(float) for s in range(0, len(upper[0]), _CHUNK)
    )
    off, on = 2 * sum(chunk @ chunk.T for chunk in chunks), diagonals @ diagonals.T
    # A centred kernel's rows sum to zero, which reduces the unbiased estimator to its diagonal.
    traces = diagonals.sum(axis=1)
    with np.errstate(all="ignore"):
        unbiased = off + np.outer(traces, traces) / ((n - 1) * (n - 2)) - 2 * on / (n - 2)
        return _normalised(off + on), _normalised(unbiased)


def _normalised(products: Doubles) -> Doubles:
    return np.asarray(products / np.sqrt(np.outer(products.diagonal(), products.diagonal())))
