"""What a step can see and do while it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import polars as pl

from ..storage.files import read_record, write_record
from ..storage.keys import file_hash, key_of, signature
from ..storage.row_cache import RowCache
from ..study.folder import Study
from .receipt import Receipt, has_hash, table_path
from .step import Step

if TYPE_CHECKING:
    from .build import Build

Item = TypeVar("Item")


@dataclass
class Job:
    build: Build
    step: Step
    previous: Receipt | None
    receipt: Receipt = field(default_factory=lambda: Receipt("", ""))

    @property
    def study(self) -> Study:
        return self.build.study

    def path(self, table: str) -> Path:
        if table not in self.step.needs:
            raise LookupError(f"{self.step.name} reads {table} without naming it in `needs`")
        return table_path(self.study, table)

    def scan(self, table: str) -> pl.LazyFrame:
        return pl.scan_parquet(self.path(table), glob=False, hive_partitioning=False)

    def table(self, table: str) -> pl.DataFrame:
        return self.scan(table).collect()

    def previous_table(self) -> pl.DataFrame | None:
        """What this step made last time, if that is whole."""
        path = table_path(self.study, self.step.name)
        if self.previous is None or not has_hash(path, self.previous.content):
            return None
        return pl.read_parquet(path.read_bytes())

    def row_cache(self) -> RowCache:
        return RowCache.open(self.study.store / "cache" / self.step.name, self.keep)

    def memo(self, inputs: object, compute: Callable[[], Item]) -> Item:
        """A JSON-like result, computed only if this step has not stored one for these inputs."""
        path = self.study.store / "cache" / self.step.name / f"{key_of(inputs)}.json"
        if (stored := read_record(path)) is None:
            write_record(path, compute())
            stored = read_record(path)
        self.keep(path)
        return cast(Item, stored)

    def keep(self, path: Path, content: str | None = None) -> None:
        """Record a file as part of the result: if it is lost or damaged, the step runs again."""
        relative = self.study.relative(path)
        if self.previous and self.is_untouched(path):
            self.receipt.files[relative] = self.previous.files[relative]
        elif relative not in self.receipt.files:
            self.receipt.files[relative] = [signature(path), content or file_hash(path)]

    def is_untouched(self, path: Path) -> bool:
        """Whether this step kept the file last time and nothing has written to it since."""
        entry = self.previous.files.get(self.study.relative(path)) if self.previous else None
        if entry is None or self.build.suspicious:
            return False
        return entry[0] is not None and entry[0] == signature(path)

    def note(self, message: str) -> None:
        """Tell the user something at the end of every run, for as long as this result stands."""
        self.receipt.notes.append(message)

    def announce(self, message: str) -> None:
        """Tell the user, once, about something that has just happened."""
        self.build.announcements.append(message)

    def count(self, fact: str, amount: int) -> None:
        """Add to a figure shown in the asset's metadata."""
        self.receipt.facts[fact] = self.receipt.facts.get(fact, 0) + amount

    def progress(self, total: float) -> Callable[[float], None]:
        """Start a progress bar; call the result with each amount of work done."""
        return self.build.listener.track(self.step.name, total)

    def tracked(self, items: Iterable[Item], total: int) -> Iterator[Item]:
        advance = self.progress(total)
        for item in items:
            yield item
            advance(1)
