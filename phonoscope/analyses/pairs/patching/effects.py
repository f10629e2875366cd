"""The tables of patched words, each of which is run only once."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonoscope.analyses.pairs.parts import PAIR
from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.engine.cache import Cache, costly_key
from phonoscope.engine.devices import chosen_device
from phonoscope.speech.encoders.catalogue import activations_key

from .regions import KEPT, Patch, sources_by_region
from .selection import KEY, both_orders, with_takes

# How far rounding may move a margin, in nats. In wav2vec 2.0 it was up to 0.004 and 2.4.
ROUNDING = {"float32": 0.05, "bfloat16": 5.0}
TOLD_APART = (pl.col("margin_a") < 0) & (pl.col("margin_b") > 0)
_FRAMES = 1_200  # in a batch: enough rows for full-speed matrix products
_CONTROLS = 4  # words for each model
_MARGINS = ["margin_a", "margin_b", "margin"]
_LABELS = {**dict.fromkeys(KEY, pl.String()), "layer": pl.Int64()}
_EFFECTS = pl.Schema(
    {
        **_LABELS,
        "region": pl.String(),
        **dict.fromkeys([*_MARGINS, "effect", "frame_share"], pl.Float64()),
        **dict.fromkeys(("transcription", "transcription_b"), pl.String()),
    }
)
_UNPATCHED = pl.Schema(
    {
        **_LABELS,
        "margin_shift": pl.Float64(),
        "tolerance": pl.Float64(),
        "reads_the_same": pl.Boolean(),
    }
)


def patching_effects(
    cache: Cache,
    models: pl.DataFrame,
    pairs: pl.DataFrame,
    activations: pl.DataFrame,
    alignments: pl.DataFrame,
    curves: pl.LazyFrame,
) -> pl.DataFrame:
    """`pairs` is the table patching_pairs."""
    pairs = with_takes(pairs.filter(pl.col("reason").is_null()), activations)
    cosines = (
        curves.filter(measure="cosine", carrier=NO_CARRIER)
        .join(pairs.lazy(), KEY, how="semi")
        .group_by(KEY)
        .agg(pl.col("similarity").sort_by("layer"))
        .collect()
    )
    paths = alignments.filter(carrier=NO_CARRIER).join(cosines, KEY)
    pairs = pairs.join(both_orders(paths), KEY).sort(KEY)
    parts = [
        _effects(cache, model, own)
        for model in models.iter_rows(named=True)
        if len(own := pairs.filter(model=model["model"]))
    ]
    return pl.concat([_EFFECTS.to_frame(), *parts]).sort(*KEY, "layer", "region")


def _effects(cache: Cache, model: Mapping[str, Any], pairs: pl.DataFrame) -> pl.DataFrame:
    patches, labels = {}, []
    for pair in pairs.iter_rows(named=True):
        changed = None if pair["valley_only"] else range(pair["first_frame"], pair["stop_frame"])
        path_a, path_b, cosines = (np.array(pair[c]) for c in ("path_a", "path_b", "similarity"))
        for region, sources in sources_by_region(path_a, path_b, cosines, changed).items():
            names = [pair[name] for name in (*PAIR, "file_a", "file_b")]
            key = costly_key(activations_key(model), names, sources.tolist())
            patches[key] = _patch(pair, sources)
            shares = (sources != KEPT).mean(axis=1).tolist()
            labels.append((*(pair[name] for name in KEY), region, key, shares, pair["text_b"]))
    rows = pl.DataFrame(labels, [*KEY, "region", "key", "shares", "transcription_b"], orient="row")
    start, end, patched = margins = [pl.col(name) for name in _MARGINS]
    return (
        rows.join(_stored_margins(cache, model, patches), "key")
        .with_columns(pl.when(each.is_finite()).then(each) for each in margins)  # for the check
        .with_columns(
            effect=pl.when(TOLD_APART).then((patched - start) / (end - start)),
            frame_share=pl.col("shares").list.get(pl.col("layer")),
        )
        .select(_EFFECTS.names())
    )


def patching_controls(
    cache: Cache, models: pl.DataFrame, pairs: pl.DataFrame, activations: pl.DataFrame
) -> pl.DataFrame:
    """A few words go the way of the patched ones, with no frame replaced."""
    pairs, parts = with_takes(pairs.filter(pl.col("reason").is_null()), activations), []
    for model in models.filter(pl.col("model").is_in(set(pairs["model"]))).iter_rows(named=True):
        own = pairs.filter(model=model["model"]).sort("file_a", "file_b")
        own = own.unique("file_a", keep="first", maintain_order=True).head(_CONTROLS)
        patches = {
            pair["file_a"]: _patch(pair, np.full((model["layers"], pair["frames_a"]), KEPT))
            for pair in own.iter_rows(named=True)
        }
        found = pl.concat(computed(cache, model, patches))
        parts.append(
            own.join(found, left_on="file_a", right_on="key").select(
                *_LABELS,
                margin_shift=(pl.col("margin") - pl.col("margin_a")).abs(),
                tolerance=ROUNDING[model["precision"]],
                reads_the_same=pl.col("transcription") == pl.col("text_a"),
            )
        )
    return pl.concat([_UNPATCHED.to_frame(), *parts]).sort(*_LABELS)


def _patch(pair: Mapping[str, Any], sources: np.ndarray) -> Patch:
    return Patch(pair["word_a"], pair["word_b"], pair["file_a"], pair["file_b"], sources)


def _stored_margins(
    cache: Cache, model: Mapping[str, Any], patches: Mapping[str, Patch]
) -> pl.DataFrame:
    stored = cache.rows

    def comes_out_the_same(key: str, name: str) -> bool:
        (fresh,) = computed(cache, model, {name: patches[key]})
        old, new = (
            rows.sort("layer")[_MARGINS].to_numpy() for rows in (stored.rows([name]), fresh)
        )
        return bool(np.abs(old - new).max() <= ROUNDING[model["precision"]])

    groups = dict.fromkeys(patches, model["model"])
    names = cache.costly("patching", groups, stored.__contains__, comes_out_the_same)
    missing = {name: patches[key] for key, name in names.items() if name not in stored}
    cache.log.count("computed", len(missing))
    advance = cache.log.progress(len(missing))
    for rows in computed(cache, model, missing) if missing else ():
        stored.add(rows)
        advance(rows["key"].n_unique())
    keys = {name: key for key, name in names.items()}
    return stored.rows(list(keys)).with_columns(pl.col("key").replace_strict(keys))


def computed(
    cache: Cache, model: Mapping[str, Any], patches: Mapping[str, Patch]
) -> Iterator[pl.DataFrame]:
    """Their margins, a batch at a time and in any order."""
    batches: list[dict[str, Patch]] = [{}]
    frames, device = 0, cache.workers.device
    for key, patch in patches.items():
        if frames >= _FRAMES:
            batches.append({})
            frames = 0
        batches[-1][key] = patch
        frames += patch.sources.shape[1]
    on_cpu = cache.workers.run(partial(chosen_device, device)) == "cpu"
    tasks = ((None, partial(_margins, cache.root, device, model, batch)) for batch in batches)
    pool = partial(cache.workers.model_threads, None if on_cpu else 1)
    for _, rows in cache.workers.spread(tasks, pool):
        yield rows


def _margins(
    root: Path, device: str, model: Mapping[str, Any], patches: Mapping[str, Patch]
) -> pl.DataFrame:
    from .margins import margins_of  # only the process that runs the model imports torch

    return margins_of(root, device, model, patches)
