"""Activations as Arrow IPC files: one for each clip, one row for each layer and frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from phonoscope.arrays import Floats
from phonoscope.engine.drafts import replacing
from phonoscope.engine.keys import FORMAT_VERSION, bytes_hash, key_of
from phonoscope.errors import DamagedFileError

_READING = pa.ipc.IpcReadOptions(use_threads=False)


@dataclass(frozen=True)
class Encoding:
    """What a model made of one clip."""

    layers: Floats  # (layer, frame, width)
    transcription: str | None = None


def activation_path(store: Path, key: str) -> Path:
    return store / "activations" / key[:2] / f"{key}.arrow"


def write_encoding(path: Path, encoding: Encoding) -> None:
    layers, frames, width = encoding.layers.shape
    values = np.ascontiguousarray(encoding.layers, dtype=np.float32)
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "layers": str(layers),
        "checksum": _checksum(path, Encoding(values, encoding.transcription)),
    }
    if encoding.transcription is not None:
        metadata["transcription"] = encoding.transcription
    batch = pa.record_batch(
        {
            "layer": arrow_array(np.repeat(np.arange(layers, dtype=np.int32), frames)),
            "frame": arrow_array(np.tile(np.arange(frames, dtype=np.int32), layers)),
            "vector": pa.FixedSizeListArray.from_arrays(arrow_array(values.ravel()), width),
        },
        metadata=metadata,
    )
    with replacing(path) as draft, pa.ipc.new_file(str(draft), batch.schema) as writer:
        writer.write_batch(batch)


def arrow_array(values: NDArray[Any]) -> pa.Array:
    """`pa.array` would import pandas, which takes half a second."""
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def read_encoding(path: Path, verify: bool = True) -> Encoding:
    """Memory-map a file and verify it. A damaged one is removed."""
    damaged = DamagedFileError(f"{path} is missing or damaged. `phonoscope run` rebuilds it.")
    try:
        mapped = pa.memory_map(str(path))  # any other error here is the system's, not the file's
    except FileNotFoundError:
        raise damaged from None
    try:
        with mapped as source:
            # From a buffer, since a file is read by way of other threads, which takes longer.
            batch = pa.ipc.open_file(source.read_buffer(), options=_READING).get_batch(0)
        batch.validate()
        metadata = {key.decode(): value.decode() for key, value in batch.schema.metadata.items()}
        vectors = batch["vector"]
        shape = (int(metadata["layers"]), -1, vectors.type.list_size)
        # `to_numpy` would import pandas too.
        values = np.frombuffer(vectors.values.buffers()[1], np.float32, len(vectors.values))
        encoding = Encoding(values.reshape(shape), metadata.get("transcription"))
        if not verify or metadata["checksum"] == _checksum(path, encoding):
            return encoding
    except MemoryError:
        raise
    except pa.ArrowException, OSError, ValueError, KeyError, AttributeError, TypeError:
        pass
    path.unlink(missing_ok=True)
    raise damaged


def _checksum(path: Path, encoding: Encoding) -> str:
    values = encoding.layers
    return key_of(path.stem, values.shape, bytes_hash(values.data), encoding.transcription)
