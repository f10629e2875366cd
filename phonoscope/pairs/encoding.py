"""The table of activations: each selected take through each model, with each carrier."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ..audio.spans import Span
from ..encoders.encoder import Traits
from ..encoders.storing import Wanted, store_missing
from ..pipeline.job import Job
from ..recordings.file_names import NO_CARRIER
from ..storage.activation_store import activation_path, read_encoding
from .stimuli import ClipMaker, Stimulus

SERIES = ["model", "speaker", "carrier"]
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys([*SERIES, "word"], pl.String),
        "take": pl.Int64,
        "path": pl.String,
        "frames": pl.Int64,
        "transcription": pl.String,
    }
)
Label = tuple[str, str, str, int]  # speaker, carrier, word, take
Facts = tuple[int, str | None]  # frames, transcription


def stimuli(takes: pl.DataFrame, carriers: pl.DataFrame, keep_ratio: bool) -> dict[Label, Stimulus]:
    """Every take without and with each of its speaker's carriers, in the best order to read."""
    found = {}
    for (speaker,), own in takes.sort("speaker", "path").group_by("speaker", maintain_order=True):
        contexts: dict[str, Span | None] = {NO_CARRIER: None}
        for row in carriers.filter(speaker=speaker).iter_rows(named=True):
            contexts[row["carrier"]] = Span.of(row)
        for name, carrier in contexts.items():
            for take in own.iter_rows(named=True):
                label = (take["speaker"], name, take["word"], take["take"])
                found[label] = Stimulus(Span.of(take), carrier, keep_ratio)
    return found


def activations(job: Job, keep_carrier_ratio: bool) -> pl.DataFrame:
    return _table_of(job, job.table("selected_takes"), keep_carrier_ratio)


def further_activations(job: Job, keep_carrier_ratio: bool) -> pl.DataFrame:
    """The takes that were not selected, less exact copies, which would match too well."""
    selected = job.table("selected_takes")
    others = job.table("recordings").join(selected, "audio_hash", how="anti")
    distinct = others.sort("speaker", "word", "take").unique(
        "audio_hash", keep="first", maintain_order=True
    )
    return _table_of(job, distinct, keep_carrier_ratio)


def _table_of(job: Job, takes: pl.DataFrame, keep_carrier_ratio: bool) -> pl.DataFrame:
    wanted = stimuli(takes, job.table("carriers"), keep_carrier_ratio)
    rows = [
        row
        for model in job.table("models").iter_rows(named=True)
        for row in _stored(job, model, wanted)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row").sort(*SERIES, "word", "take")


def _stored(
    job: Job, model: Mapping[str, Any], wanted: Mapping[Label, Stimulus]
) -> Iterator[tuple[object, ...]]:
    """Run the model on the stimuli that are not stored yet, and describe them all."""
    paths = {
        label: activation_path(job.study, stimulus.key(model)) for label, stimulus in wanted.items()
    }
    make_clip = ClipMaker.of(job.study.root, Traits.of(model))
    clips = {
        paths[label]: Wanted(each.duration_s, partial(make_clip, each))
        for label, each in wanted.items()
    }
    known = _known_facts(job)
    store_missing(job, model, clips)
    for label, path in paths.items():
        yield (
            model["model"],
            *label,
            job.study.relative(path),
            *(known.get(path) or _describe(path)),
        )


def _known_facts(job: Job) -> dict[Path, Facts]:
    """What the last table said of files that nothing has touched since, to spare reading them."""
    rows = (
        [] if (last := job.previous_table()) is None else last.select(_SCHEMA.names()[-3:]).rows()
    )
    facts = {job.study.root / path: (frames, text) for path, frames, text in rows}
    return {path: fact for path, fact in facts.items() if job.is_untouched(path)}


def _describe(path: Path) -> Facts:
    encoding = read_encoding(path, verify=False)
    return encoding.layers.shape[1], encoding.transcription
