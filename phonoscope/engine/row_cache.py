"""Rows keyed by content, so that each is computed once whatever it is called later."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from .drafts import write_bytes
from .keys import bytes_hash, file_hash


class RowCache:
    """A folder of Parquet parts with a `key` column, each named by its own checksum."""

    def __init__(self, folder: Path, part_of: dict[str, Path], keep: Callable[[Path], None]):
        self._folder = folder
        self._part_of = part_of
        self._keep = keep

    @classmethod
    def open(cls, folder: Path, keep: Callable[[Path], None]) -> "RowCache":
        """Index the folder, dropping damaged parts. `keep` is told which parts are read."""
        part_of: dict[str, Path] = {}
        for part in sorted(folder.glob("*.parquet")):
            if file_hash(part) == part.stem:
                keys = pl.read_parquet(part.read_bytes(), columns=["key"])["key"].unique()
                part_of.update(dict.fromkeys(keys, part))
            else:
                part.unlink()
        return cls(folder, part_of, keep)

    def __contains__(self, key: str) -> bool:
        return key in self._part_of

    def add(self, rows: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        rows.write_parquet(buffer, compression="lz4")
        part = self._folder / f"{bytes_hash(buffer.getvalue())}.parquet"
        write_bytes(part, buffer.getvalue())
        self._part_of.update(dict.fromkeys(rows["key"].unique(), part))

    def rows(self, keys: Sequence[str] | pl.Series) -> pl.DataFrame:
        """The rows of these keys, of which there must be at least one."""
        wanted: dict[Path, list[str]] = {}
        for key in keys:
            wanted.setdefault(self._part_of[key], []).append(key)
        for part in wanted:
            self._keep(part)
        return pl.concat(
            pl.read_parquet(part.read_bytes()).filter(pl.col("key").is_in(its_keys))
            for part, its_keys in wanted.items()
        )
