"""The data behind "Hear a pair", in files that the page loads when asked.

There is a file for each series, with its curves and metrics, and one for each speaker's takes.
"""

import base64
import json
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonoscope.engine.keys import bytes_hash, key_of
from phonoscope.engine.software import software_version
from phonoscope.engine.tables import Tables
from phonoscope.report.outputs import Outputs

from .activations import SERIES
from .boundaries import phone_frames, with_changed_frames
from .curves import HOP_MS
from .explorer_spectrograms import SHAPE, spectrograms
from .figures import by_cosine
from .parts import PAIR
from .playable import playable
from .recordings.file_names import NO_CARRIER
from .recordings.inventory import TAKE
from .search import NO_UNIT

_SCALE = 10_000  # curves are only drawn, so 16-bit integers will do
_MOST_PAIRS = 5_000  # of a series: its file is then some 6 MB for 13 layers
_METRICS = [
    "min_similarity",
    "valley_position",
    "difference_centre",
    "localisation",
    "contrast_depth",
    "valley_in_phone",
]
_ABOUT = [*PAIR, "change", "different_at", "unit_a", "unit_b"]
_CHANGED_FRAMES = ["first_a", "stop_a", "first_b", "stop_b"]


def write_explorer(tables: Tables, outputs: Outputs) -> dict[str, object]:
    """Write the files, and return the page's index of them."""
    shown, is_sample = _shown(tables)
    paired = pl.concat(shown.select("speaker", word=side) for side in PAIR)
    takes = _takes(tables, outputs).join(paired, ["speaker", "word"], how="semi")
    by_speaker = takes.hstack(spectrograms(outputs.cache, takes["audio"])).partition_by("speaker")
    take_files = {own["speaker"][0]: _write_takes(own, outputs) for own in by_speaker}
    return {
        "unit": "letter" if tables["words"]["alphabet"][0] == "letters" else "phone",
        "most_pairs": _MOST_PAIRS if is_sample else None,
        "no_unit": NO_UNIT,
        "no_carrier": NO_CARRIER,
        "scale": _SCALE,
        "spectrogram": SHAPE,
        "series": [
            entry | {"takes": take_files[entry["speaker"]]}
            for entry in _write_series(tables, shown, outputs)
        ],
    }


def _shown(tables: Tables) -> tuple[pl.DataFrame, bool]:
    """Each speaker's pairs, and whether any speaker has too many and gets only a sample."""
    model = tables["models"]["model"][0]
    pairs = tables.scan("alignments").filter(model=model, carrier=NO_CARRIER)
    rank = pl.struct(PAIR).hash().rank("ordinal").over("speaker")
    ranked = pairs.select("speaker", *PAIR, is_shown=rank <= _MOST_PAIRS).collect()
    return ranked.filter("is_shown").drop("is_shown"), not ranked["is_shown"].all()


def _described(tables: Tables, alignments: pl.LazyFrame, frames: pl.DataFrame) -> pl.DataFrame:
    """Each alignment, with what differs and the frames in which it does."""
    pairs = alignments.join(tables.scan("minimal_pairs"), PAIR).sort(PAIR).collect()
    for side, word in zip("ab", PAIR, strict=True):
        unit = f"unit_{side}"
        pairs = with_changed_frames(pairs, frames, side, unit, speaker="speaker", word=word)
    return pairs


def _takes(tables: Tables, outputs: Outputs) -> pl.DataFrame:
    return (
        playable(outputs.cache, tables["selected_takes"])
        .join(tables["words"].select("word", "units"), "word")
        .join(tables["phone_boundaries"].select(*TAKE, "starts_s", "ends_s"), TAKE, how="left")
        .sort(TAKE)
    )


def _write_takes(takes: pl.DataFrame, outputs: Outputs) -> str:
    content = [
        {
            **{name: take[name] for name in ("word", "audio", "units", "starts_s", "ends_s")},
            "file": PurePath(take["path"]).name,  # a corpus's folder is nobody else's business
            "start_s": take["start_sample"] / take["sample_rate_hz"],
            "end_s": take["end_sample"] / take["sample_rate_hz"],
            "spectrogram": take["spectrogram"],
        }
        for take in takes.iter_rows(named=True)
    ]
    file = f"data/takes-{key_of(takes['speaker'][0])[:12]}.js"
    script = _script(file, content)
    if not outputs.reuse(outputs.folder / file, key := bytes_hash(script)):
        outputs.write(outputs.folder / file, key, script)
    return file


def _write_series(tables: Tables, shown: pl.DataFrame, outputs: Outputs) -> list[dict[str, Any]]:
    models = tables["models"].select("model", "layers", HOP_MS).rows_by_key("model", unique=True)
    stored = tables["activations"].partition_by(SERIES, as_dict=True)
    floors = by_cosine(tables, "noise_floor").partition_by(SERIES, as_dict=True)
    frames = phone_frames(tables["activations"], tables["phone_boundaries"], tables["models"])
    of_speakers, entries = shown.partition_by("speaker", as_dict=True), []
    for series in sorted(each for each in stored if each[1:2] in of_speakers):
        labels = dict(zip(SERIES, series, strict=True))
        read = partial(_rows_of, tables, labels, of_speakers[series[1:2]])
        rows = _described(tables, read("alignments"), frames)
        layers, hop_ms = models[labels["model"]]
        floor = floors[series]["layer", "floor_min_similarity"].rows() if series in floors else []
        own = _by_layer(read("pair_layer_metrics"), _METRICS)
        described = rows.select(*_ABOUT, *_CHANGED_FRAMES, steps=pl.col("path_a").list.len())
        content = {
            "hop_ms": hop_ms,
            "floor": dict(floor),
            "first_frames_s": stored[series]["word", "first_frame_s"].rows(),
            "pairs": described.to_dict(as_series=False),
            "paths": [_packed(rows[f"path_{side}"].explode().to_numpy(), "<u2") for side in "ab"],
            "metrics": {name: _packed(own[name].to_numpy(), "<f4") for name in _METRICS},
        }
        file = f"data/series-{key_of(series)[:12]}.js"
        key = key_of(software_version(), content, stored[series]["path"].to_list())
        if not outputs.reuse(outputs.folder / file, key):
            values = _by_layer(read("similarity_curves"), ["similarity"]).to_series().explode()
            curves = _packed(np.round(values.to_numpy() * _SCALE), "<i2")
            script = _script(file, content | {"curves": curves})
            outputs.write(outputs.folder / file, key, script)
        entries.append(labels | {"layers": layers, "file": file})
    order = list(models)
    return sorted(entries, key=lambda e: (order.index(e["model"]), e["carrier"] != NO_CARRIER))


def _rows_of(
    tables: Tables, series: dict[str, Any], pairs: pl.DataFrame, name: str
) -> pl.LazyFrame:
    return tables.scan(name).filter(**series).join(pairs[PAIR].lazy(), PAIR, how="semi")


def _by_layer(rows: pl.LazyFrame, columns: list[str]) -> pl.DataFrame:
    return rows.filter(measure="cosine").sort(*PAIR, "layer").select(columns).collect()


def _packed(values: NDArray[Any], kind: str) -> str:
    return base64.b64encode(values.astype(kind).tobytes()).decode()


def _script(file: str, content: object) -> bytes:
    """A page opened from a file may load scripts, but may not fetch JSON."""
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f"Explorer.received.set({json.dumps(file)}, {text});\n".encode()
