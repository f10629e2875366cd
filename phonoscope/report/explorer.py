"""The curves and audio behind "Hear a pair", in files that the page loads when asked."""

import base64
import io
import json

import numpy as np
import polars as pl
import soundfile

from ..audio.spans import Span, SpanReader
from ..figures.pair_study import series_title
from ..pairs.comparing import PAIR
from ..pairs.encoding import SERIES
from ..pipeline.job import Job
from ..storage.keys import bytes_hash, key_of
from .outputs import Outputs

_SCALE = 10_000  # cosines as 16-bit integers
_RATE_HZ = 16_000


def write_explorer(job: Job, outputs: Outputs) -> dict[str, object]:
    audio = _write_audio(job, outputs)
    aligned = job.table("alignments").join(job.table("minimal_pairs"), PAIR, maintain_order="left")
    stored = job.table("activations").partition_by(SERIES, as_dict=True)
    layers = dict(job.table("models").select("model", "layers").rows())
    entries = []
    for series, rows in aligned.group_by(SERIES, maintain_order=True):
        model, speaker, carrier = series
        file = f"data/series-{key_of(series)[:12]}.js"
        pairs = rows.select(*PAIR, "different_at", pl.col("path_a").list.len()).rows()
        paths = bytes_hash(rows["cost"].to_numpy().tobytes())
        key = key_of(job.step.version, pairs, paths, stored[series]["path"].to_list())
        if not outputs.reuse(job.study.report / file, key):
            curves = job.scan("similarity_curves").filter(
                model=model, speaker=speaker, carrier=carrier, measure="cosine"
            )
            values = curves.select(pl.col("similarity").explode()).collect().to_numpy()
            content = {
                "layers": layers[model],
                "pairs": pairs,
                "audio": audio[speaker],
                "curves": base64.b64encode(
                    np.round(values * _SCALE).astype("<i2").tobytes()
                ).decode(),
            }
            script = f"addSeries({json.dumps(file)}, {json.dumps(content)});"
            outputs.write(job.study.report / file, key, script.encode())
        entries.append((list(layers).index(model), {"title": series_title(*series), "file": file}))
    return {"scale": _SCALE, "series": [entry for _, entry in sorted(entries, key=lambda e: e[0])]}


def _write_audio(job: Job, outputs: Outputs) -> dict[str, list[tuple[str, str]]]:
    """Each selected take as a WAV, since browsers play neither SPHERE nor part of a file."""
    reader = SpanReader(job.study.root)
    files: dict[str, list[tuple[str, str]]] = {}
    for take in job.table("selected_takes").sort("path", "word").iter_rows(named=True):
        file = f"data/audio/{take['audio_hash']}.wav"
        if not outputs.reuse(job.study.report / file, take["audio_hash"]):
            samples, buffer = reader.read(Span.of(take), _RATE_HZ), io.BytesIO()
            soundfile.write(
                buffer, 0.7 * samples / np.abs(samples).max(), _RATE_HZ, "PCM_16", format="WAV"
            )
            outputs.write(job.study.report / file, take["audio_hash"], buffer.getvalue())
        files.setdefault(take["speaker"], []).append((take["word"], file))
    return files
