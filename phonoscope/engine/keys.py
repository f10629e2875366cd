"""Keys that name derived data by what it was made from."""

import json
from pathlib import Path
from typing import BinaryIO

import xxhash

# Stamped on the warehouse and on everything under .phonoscope/.
FORMAT_VERSION = 1


def key_of(*parts: object) -> str:
    """A key for JSON-like values."""
    return xxhash.xxh3_128_hexdigest(json.dumps([FORMAT_VERSION, parts], sort_keys=True).encode())


def bytes_hash(data: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def stream_hash(stream: BinaryIO) -> str:
    state = xxhash.xxh3_128()
    while block := stream.read(1 << 20):
        state.update(block)
    return state.hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return stream_hash(stream)


def signature(path: Path) -> str | None:
    """What any write to the file changes, found without reading it; None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    # The change time catches copies that keep the size and restore the modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
