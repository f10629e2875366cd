"""Tables as Parquet files, and as frames by name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .drafts import replacing

Table = pl.DataFrame | Iterable[pl.DataFrame]  # whole, or in parts


@dataclass(frozen=True)
class Tables:
    """Frames by name, each read only when it is asked for."""

    frames: Mapping[str, pl.LazyFrame]

    def __contains__(self, name: str) -> bool:
        return name in self.frames

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.frames[name].collect()

    def scan(self, name: str) -> pl.LazyFrame:
        return self.frames[name]


def scan_table(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def write_table(path: Path, table: Table) -> None:
    import pyarrow.parquet as pq

    parts = (part.to_arrow() for part in ([table] if isinstance(table, pl.DataFrame) else table))
    first = next(parts)
    with (
        replacing(path) as draft,
        draft.open("wb") as sink,
        pq.ParquetWriter(sink, first.schema, compression="lz4", use_dictionary=False) as writer,
    ):
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)
