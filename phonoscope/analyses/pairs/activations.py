"""The table of activations: each selected take through each model, with each carrier."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.engine.cache import Cache
from phonoscope.speech.audio.spans import Span
from phonoscope.speech.encoders.arrow_files import read_encoding
from phonoscope.speech.encoders.encoder import Traits
from phonoscope.speech.encoders.spectral import SPECTRAL
from phonoscope.speech.encoders.store import Wanted, stored_encodings

from .stimuli import ClipMaker, Stimulus

SERIES = ["model", "speaker", "carrier"]
_LABELS = {
    **dict.fromkeys([*SERIES, "word"], pl.String),
    "take": pl.Int64,
    "path": pl.String,
    "first_frame_s": pl.Float64,
}
_CONTENTS = {"frames": pl.Int64, "transcription": pl.String}
_S_FOR_A_FILE = 1e-4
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
                found[label] = Stimulus.of(take, carrier, keep_ratio)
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
    selected: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Run each model on the stimuli that are not stored yet, and describe them all.

    `selected` are the activations of the selected takes, if these are other takes.
    """
    every, rows = stimuli(takes, carriers, keep_ratio), []
    for model in models.iter_rows(named=True):
        traits = Traits.of(model)
        heard = {
            label: each
            for label, each in every.items()
            if traits.hears_audio or not (each.carrier or each.is_delayed)
        }
        make_clip = ClipMaker.of(cache.root, traits)
        keys = {label: stimulus.key(model) for label, stimulus in heard.items()}
        wanted = {
            keys[label]: Wanted(
                partial(make_clip, each),
                each.route,
                partial(each.word_of, traits),
                each.utterance and (each.utterance, each.is_delayed),
            )
            for label, each in heard.items()
        }
        paths = stored_encodings(cache, "activations", model, wanted)
        rows += [
            (model["model"], *label, cache.relative(paths[key]), heard[label].first_frame_s(traits))
            for label, key in keys.items()
        ]
    table = pl.DataFrame(rows, _LABELS, orient="row")
    centres = _centres(cache, table) if selected is None else selected[*SERIES, "centre"]
    described = _described(cache, table).join(centres.unique(SERIES), SERIES, how="left")
    return described.sort(*SERIES, "word", "take")


def _centres(cache: Cache, table: pl.DataFrame) -> pl.DataFrame:
    """Uncentred, the level and the microphone would push a spectrum's every cosine towards 1."""

    def mean_frame(files: list[str]) -> list[float]:
        frames = [read_encoding(cache.root / file).layers[0] for file in files]
        total = sum(each.sum(axis=0, dtype=float) for each in frames)
        return list(np.asarray(total / sum(map(len, frames))).tolist())

    spectral = table.filter(pl.col("model").is_in(list(SPECTRAL)))
    rows = [
        (*series, cache.memo(files, partial(mean_frame, files)))
        for *series, files in spectral.group_by(SERIES).agg(pl.col("path").sort()).rows()
    ]
    schema = {**dict.fromkeys(SERIES, pl.String()), "centre": pl.List(pl.Float32)}
    return pl.DataFrame(rows, schema, orient="row")


def _described(cache: Cache, table: pl.DataFrame) -> pl.DataFrame:
    """With each file's frames and transcription, which are stored to spare opening them all."""
    files = [(path, cache.root / path) for path in table["path"]]
    return table.hstack(cache.row_of_each(files, _contents, _CONTENTS, _S_FOR_A_FILE))


def _contents(path: Path) -> dict[str, object]:
    encoding = read_encoding(path, verify=False)
    return {"frames": encoding.layers.shape[1], "transcription": encoding.transcription}
