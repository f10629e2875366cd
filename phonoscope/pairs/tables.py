"""The tables of alignments, similarity curves and metrics, made one series at a time."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from ..errors import PhonoscopeError
from ..pipeline.job import Job
from ..storage.keys import bytes_hash, key_of
from .comparing import PAIR, aligned, compare, curves_along, method_for, with_files
from .comparison import Method
from .encoding import SERIES
from .metrics import METRICS, with_metrics

HOP_MS = (1000 * pl.col("hop_samples") / pl.col("model_rate_hz")).alias("hop_ms")


def alignments(job: Job, method: dict[str, Any]) -> Iterator[pl.DataFrame]:
    for model in job.table("models").iter_rows(named=True):
        method_for(model, method)
    pairs = with_files(job.table("minimal_pairs").select(PAIR), job.table("activations"), on=[])
    if pairs.is_empty():
        raise PhonoscopeError("No speaker has recorded both words of any minimal pair.")
    for part in compare(job, pairs, partial(aligned, method=Method(**method)), method):
        yield part.select(*SERIES, *PAIR, "path_a", "path_b", "cost")


def similarity_curves(
    job: Job, method: dict[str, Any], measures: list[str]
) -> Iterator[pl.DataFrame]:
    stored = job.table("activations")
    pairs = with_files(job.table("alignments"), stored, on=SERIES)
    compute = partial(curves_along, measures=measures)
    scaled_by = stored if "standardised_cosine" in measures else None
    for part in compare(job, pairs, compute, [method, measures], scaled_by, thread_count=2):
        yield part.select(*SERIES, "measure", *PAIR, "layer", "similarity")


def pair_layer_metrics(job: Job) -> Iterator[pl.DataFrame]:
    about = ["different_at", "word_length"]
    pairs = (
        job.table("alignments")
        .join(job.table("minimal_pairs").select(*PAIR, *about), PAIR)
        .join(job.table("models").select("model", HOP_MS), "model")
    )
    stored = job.row_cache()
    for (model, speaker, carrier), own in pairs.sort(*SERIES, *PAIR).group_by(
        SERIES, maintain_order=True
    ):
        curves = (
            job.scan("similarity_curves")
            .filter(model=model, speaker=speaker, carrier=carrier)
            .collect()
        )
        numbers = [curves["similarity"].explode(), own["path_a"].explode(), own["path_b"].explode()]
        labels = (
            own.drop("path_a", "path_b").rows(),
            curves["measure"].unique(maintain_order=True).to_list(),
        )
        key = key_of(
            job.step.version, labels, [bytes_hash(each.to_numpy().tobytes()) for each in numbers]
        )
        if key not in stored:
            metrics = with_metrics(curves.join(own, [*SERIES, *PAIR], maintain_order="left"))
            stored.add(metrics.with_columns(key=pl.lit(key)))
        yield stored.rows([key]).select(*SERIES, "measure", *PAIR, *about, "layer", *METRICS)
