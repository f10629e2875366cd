"""One averaged vector for each labelled interval and layer. Frames are not stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..arrays import Doubles, Floats
from ..audio.spans import Span, SpanReader
from ..encoders.catalogue import activations_key
from ..encoders.encoder import Clip, Traits, at_level
from ..encoders.storing import ACTIVATIONS_VERSION, Wanted, store_missing
from ..pipeline.job import Job
from ..storage.activation_store import Encoding, activation_path
from ..storage.keys import key_of
from .utterances import usable_windows


def pooled(layers: Floats, centres_s: Doubles, starts_s: Doubles, ends_s: Doubles) -> Floats:
    """The mean of the frames whose centres lie in each [start, end), or else the nearest frame."""
    first, stop = np.searchsorted(centres_s, starts_s), np.searchsorted(centres_s, ends_s)
    nearest = np.abs(centres_s - ((starts_s + ends_s) / 2)[:, None]).argmin(axis=1)
    first, stop = np.where(first < stop, (first, stop), (nearest, nearest + 1))
    return np.stack([layers[:, a:b].mean(axis=1) for a, b in zip(first, stop, strict=True)], axis=1)


@dataclass(frozen=True)
class _Window:
    span: Span
    starts_s: list[float]
    ends_s: list[float]

    def wanted(self, reader: SpanReader, traits: Traits) -> Wanted:
        def clip() -> Clip:
            return Clip(at_level(reader.read(self.span, traits.model_rate_hz), traits.normalises))

        return Wanted(self.span.duration_s, clip, partial(self.pool, traits))

    def pool(self, traits: Traits, encoding: Encoding) -> Encoding:
        samples = traits.centre_samples + traits.hop_samples * np.arange(encoding.layers.shape[1])
        centres = self.span.start_sample / self.span.sample_rate_hz + samples / traits.model_rate_hz
        # In nanoseconds, so that a centre on a boundary falls to the later phone.
        times = (np.round(each, 9) for each in (centres, self.starts_s, self.ends_s))
        return Encoding(pooled(encoding.layers, *times))


def phone_embeddings(job: Job) -> Iterator[pl.DataFrame]:
    table = usable_windows(job)
    windows = [
        _Window(Span.of(row), row["starts_s"], row["ends_s"]) for row in table.iter_rows(named=True)
    ]
    for model in job.table("models").iter_rows(named=True):
        reader, traits = SpanReader(job.study.root), Traits.of(model)
        paths = [_path(job, model, window) for window in windows]
        store_missing(
            job, model, {p: w.wanted(reader, traits) for p, w in zip(paths, windows, strict=True)}
        )
        yield table.select(
            pl.lit(model["model"]).alias("model"),
            "path",
            "window",
            file=pl.Series([job.study.relative(path) for path in paths]),
            vectors=pl.col("labels").list.len().cast(pl.Int64),
        )


def _path(job: Job, model: Mapping[str, Any], window: _Window) -> Path:
    audio = window.span.audio_hash, window.span.start_sample
    key = key_of(ACTIVATIONS_VERSION, activations_key(model), audio, window.starts_s, window.ends_s)
    return activation_path(job.study, key)
