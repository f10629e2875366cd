"""What bfloat16 costs, measured on the study's own audio."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ..audio.spans import Span, SpanReader
from ..pipeline.job import Job
from .batching import encoded
from .catalogue import FLOAT32
from .encoder import Clip, at_level

_CLIPS = 16  # from each study


def precision_deviation(job: Job, tables: list[str]) -> Iterator[pl.DataFrame]:
    samples = (
        job.table(name).drop_nulls("audio_hash").sort("audio_hash").head(_CLIPS) for name in tables
    )
    spans = [Span.of(row) for sample in samples for row in sample.to_dicts()]
    for model in job.table("models").iter_rows(named=True):
        reader = SpanReader(job.study.root)
        clips = [
            Clip(at_level(reader.read(span, model["model_rate_hz"]), model["normalises"]))
            for span in spans
        ]
        a, b = (
            np.concatenate([each.layers for each in encoded(job.study, version, clips)], axis=1)
            for version in (model, model | {"precision": FLOAT32})
        )
        cosines = np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
        deviations = np.maximum(1 - cosines.astype(float), 0)
        yield pl.DataFrame(
            {
                "model": model["model"],
                "layer": np.arange(len(deviations)),
                "n_frames": np.full(len(deviations), deviations.shape[1]),
                "mean_deviation": deviations.mean(axis=1),
                "max_deviation": deviations.max(axis=1),
            }
        )
