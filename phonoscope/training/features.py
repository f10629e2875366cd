"""The table of what recognisers hear: one stored matrix for each utterance and kind."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from ..arrays import Floats
from ..audio.spans import Span, SpanReader
from ..audio.spectra import RATE_HZ, log_mel, mfcc
from ..encoders.storing import is_stored
from ..pipeline.job import Job
from ..storage.activation_store import Encoding, activation_path, read_encoding, write_encoding
from ..storage.keys import key_of
from .examples import HOP

# Raise this whenever a change alters the features.
_FEATURES_VERSION = 1
_SCHEMA = pl.Schema(
    {**dict.fromkeys(("corpus", "path", "features", "file"), pl.String()), "frames": pl.Int64()}
)


def _standardised(values: Floats) -> Floats:
    scaled: Floats = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-3)
    return scaled


def _hops(samples: Floats) -> Floats:
    """The waveform in rows of one hop, so that it is batched like any other features."""
    whole = samples[: len(samples) // HOP * HOP].astype(np.float64)
    scaled = (whole - whole.mean()) / samples.std(dtype=np.float64)
    return np.asarray(scaled.reshape(-1, HOP), dtype=np.float32)


_KINDS: dict[str, Callable[[Floats], Floats]] = {
    "mfcc": lambda samples: _standardised(mfcc(samples, HOP)),
    "log-mel": lambda samples: _standardised(log_mel(samples, HOP)),
    "wave": _hops,
}


def utterance_features(job: Job, wanted: list[tuple[str, str]]) -> pl.DataFrame:
    """`wanted` pairs the name of a corpus with a kind of features."""
    kinds = pl.DataFrame(wanted, dict.fromkeys(("corpus", "features"), pl.String), orient="row")
    usable = job.table("transcribed_utterances").filter(pl.col("reason").is_null())
    rows = usable.join(kinds, "corpus", maintain_order="left_right")
    return pl.DataFrame(list(job.tracked(_stored(job, rows), len(rows))), _SCHEMA, orient="row")


def _stored(job: Job, rows: pl.DataFrame) -> Iterator[tuple[str, str, str, str, int]]:
    reader = SpanReader(job.study.root)
    for row in rows.iter_rows(named=True):
        kind = row["features"]
        path = activation_path(job.study, key_of(kind, _FEATURES_VERSION, row["audio_hash"]))
        if not is_stored(job, path):
            write_encoding(path, Encoding(_KINDS[kind](reader.read(Span.of(row), RATE_HZ))[None]))
            job.keep(path)
        frames = read_encoding(path, verify=False).layers.shape[1]
        yield row["corpus"], row["path"], kind, job.study.relative(path), frames
