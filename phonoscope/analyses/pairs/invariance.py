"""The method's own test: a recording must match itself, at any gain and in any batch."""

from collections.abc import Iterator
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.engine.cache import Cache
from phonoscope.speech.audio.spans import Span
from phonoscope.speech.encoders.arrow_files import read_encoding
from phonoscope.speech.encoders.batches import encoded
from phonoscope.speech.encoders.catalogue import FLOAT32
from phonoscope.speech.encoders.encoder import Clip, Traits

from . import comparison
from .activations import SERIES
from .batches import require_layer
from .metrics import with_metrics
from .stimuli import ClipMaker, Stimulus

GAINS = {"identical": 1.0, "half amplitude": 0.5, "half amplitude, 80 dB quieter": 0.00005}
_TAKES_SAMPLED = 3  # for each model, without a carrier and again with one
_SPAN = list(Span.__dataclass_fields__)


def sample_of(
    activations: pl.DataFrame, selected_takes: pl.DataFrame, carriers: pl.DataFrame
) -> pl.DataFrame:
    """By lowest content key: as good as random, and seldom changed by a new recording."""
    rank = pl.col("path").rank("ordinal").over("model", pl.col("carrier") == NO_CARRIER)
    heard = pl.col("^utterance_audio$")
    words = selected_takes.select("speaker", "word", heard, word_audio=pl.struct(_SPAN))
    carriers = carriers.select("speaker", "carrier", carrier_audio=pl.struct(_SPAN))
    return (
        activations.filter(rank <= _TAKES_SAMPLED)
        .select(*SERIES, "word", "take", "path", "centre")
        .join(words, ["speaker", "word"])
        .join(carriers, ["speaker", "carrier"], how="left")
        .sort(*SERIES, "word")
    )


def deviations(
    cache: Cache,
    models: pl.DataFrame,
    invariance_sample: pl.DataFrame,
    keep_carrier_ratio: bool,
    method: comparison.Method,
) -> Iterator[pl.DataFrame]:
    """Run the model again, past the store, and compare the result with what is stored."""
    stored = cache.rows
    for model in models.iter_rows(named=True):
        require_layer(model, method)
        sample = invariance_sample.filter(model=model["model"])
        # Any new take moves a spectrum's centre, which must not make every model run again.
        key = cache.key(model, sample.rows(), keep_carrier_ratio, vars(method))
        if key not in stored:
            found = _deviations(cache, model, sample, keep_carrier_ratio, method)
            stored.add(found.with_columns(key=pl.lit(key)))
        yield stored.rows([key]).drop("key")


def _deviations(
    cache: Cache,
    model: dict[str, Any],
    sample: pl.DataFrame,
    keep_carrier_ratio: bool,
    method: comparison.Method,
) -> pl.DataFrame:
    trials = sample.join(pl.DataFrame({"condition": list(GAINS)}), how="cross")
    trials = trials.sort(*SERIES, "word", "condition").with_row_index("key")
    traits = Traits.of(model)
    make_clip, clips, stimuli = ClipMaker.of(cache.root, traits), [], []
    for trial in trials.iter_rows(named=True):
        carrier = trial["carrier_audio"] and Span.of(trial["carrier_audio"])
        stimulus = Stimulus.of(trial | trial["word_audio"], carrier, keep_carrier_ratio)
        clips.append(make_clip(stimulus, GAINS[trial["condition"]]))
        stimuli.append(stimulus)
    # A longer batch mate than any stored clip had. If clips were padded, it would change them.
    longest = max(clips, key=lambda clip: len(clip.samples))
    tail = longest.samples[-traits.model_rate_hz // 2 :]
    mate = Clip(np.concatenate([longest.samples, tail]), source=longest.source)
    exact = model | {"precision": FLOAT32}
    words = [partial(each.word_of, traits) for each in stimuli]
    again = map(call, words, encoded(cache, exact, [mate, *clips])[1:], strict=True)
    if model == exact:
        stored = [read_encoding(cache.root / path) for path in trials["path"]]
    else:  # bfloat16's rounding would hide a fault, and precision_deviation measures it
        stored = [*map(call, words, encoded(cache, exact, map(make_clip, stimuli)), strict=True)]

    curves, paths = [], []
    for index, (before, after) in enumerate(zip(stored, again, strict=True)):
        centre = trials["centre"][index]
        a, b = (
            comparison.Word.of(each.layers, None if centre is None else centre.to_list())
            for each in (before, after)
        )
        found = comparison.align(a, b, method)
        paths.append((str(index), found.frames_a.tolist(), found.frames_b.tolist()))
        curves.append(comparison.similarities(a, b, found.frames_a, found.frames_b))
    trials = trials.cast({"key": pl.String})
    rows = comparison.curve_rows(trials["key"].to_list(), curves)
    metrics = with_metrics(
        rows.join(
            pl.DataFrame(paths, orient="row", schema=["key", "path_a", "path_b"]),
            "key",
            maintain_order="left",
        ).with_columns(hop_ms=1.0)
    )
    return trials.join(metrics.filter(measure="cosine"), "key", maintain_order="right").select(
        *SERIES, "word", "take", "condition", "layer", deviation=1 - pl.col("min_similarity")
    )
