"""The table of activations: each selected take through each model, with each carrier."""

from functools import partial

import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.engine.cache import Cache
from phonoscope.speech.audio.spans import Span
from phonoscope.speech.encoders.arrow_files import read_encoding
from phonoscope.speech.encoders.encoder import Traits
from phonoscope.speech.encoders.store import Wanted, stored_encodings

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


def further_takes(recordings: pl.DataFrame, selected: pl.DataFrame) -> pl.DataFrame:
    """The takes that were not selected, less exact copies, which would match too well."""
    others = recordings.join(selected, "audio_hash", how="anti").sort("speaker", "word", "take")
    return others.unique("audio_hash", keep="first", maintain_order=True)


def encode_takes(
    cache: Cache,
    models: pl.DataFrame,
    takes: pl.DataFrame,
    carriers: pl.DataFrame,
    keep_ratio: bool,
) -> pl.DataFrame:
    """Run each model on the stimuli that are not stored yet, and describe them all."""
    heard, rows = stimuli(takes, carriers, keep_ratio), []
    for model in models.iter_rows(named=True):
        make_clip = ClipMaker.of(cache.root, Traits.of(model))
        keys = {label: stimulus.key(model) for label, stimulus in heard.items()}
        wanted = {keys[label]: Wanted(partial(make_clip, s), s.route) for label, s in heard.items()}
        paths = stored_encodings(cache, "activations", model, wanted)
        rows += [
            (model["model"], *label, cache.relative(paths[key])) for label, key in keys.items()
        ]
    table = pl.DataFrame(rows, dict([*_SCHEMA.items()][:-2]), orient="row")
    return _described(cache, table).sort(*SERIES, "word", "take")


def _described(cache: Cache, table: pl.DataFrame) -> pl.DataFrame:
    """With each file's frames and transcription, which are stored to spare opening them all."""
    if table.is_empty():
        return _SCHEMA.to_frame()
    stored = cache.rows()
    table = table.with_columns(key=cache.key() + pl.col("path"))
    if new := {key: path for key, path in table["key", "path"].rows() if key not in stored}:
        encodings = ((k, read_encoding(cache.root / path, verify=False)) for k, path in new.items())
        rows = [(key, each.layers.shape[1], each.transcription) for key, each in encodings]
        stored.add(pl.DataFrame(rows, [("key", pl.String), *[*_SCHEMA.items()][-2:]], orient="row"))
    return table.join(stored.rows(table["key"]), "key").drop("key")
