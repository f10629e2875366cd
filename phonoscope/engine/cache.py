"""The one cache: work that is stored by content, and never outlives the code that made it.

A cheap item's key holds the version of the code and libraries, so any upgrade computes it anew.
A costly item's key holds only its inputs. After an upgrade a sample of such items is computed
again, and they are kept only if it comes out the same.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

import polars as pl

from phonoscope.files.folders import relative_to
from phonoscope.study.folder import STORE

from .drafts import read_record, write_record
from .keys import FORMAT_VERSION, file_hash, key_of, signature
from .log import Log
from .row_cache import RowCache
from .software import logic_version, numerical_libraries
from .workers import Workers, mapped

_UNRECORDED = "libraries that were not recorded"


class _Entry(NamedTuple):
    """A costly item, with the logic versions that made it and that last confirmed it."""

    name: str
    made_by: str
    confirmed_by: str


def software_record(store: Path) -> Path:
    return store / "cache" / "ledgers" / "software.json"


def costly_key(*inputs: object) -> str:
    return key_of(FORMAT_VERSION, *inputs)


@dataclass
class Cache:
    """One step's use of the cache under `root`. In a notebook, any folder will do."""

    root: Path
    step: str = "notebook"
    workers: Workers = field(default_factory=Workers)
    log: Log = field(default_factory=Log)
    is_forced: bool = False
    known: Mapping[str, list[str | None]] = field(default_factory=dict)  # `files`, as of last time
    files: dict[str, list[str | None]] = field(default_factory=dict)  # path: [signature, hash]
    made_with: list[str] = field(default_factory=list)  # for the costly items that it used

    @property
    def store(self) -> Path:
        return self.root / STORE

    @property
    def folder(self) -> Path:
        return self.store / "cache" / self.step

    def relative(self, path: Path) -> str:
        return relative_to(self.root, path)

    def key(self, *inputs: object) -> str:
        """The key of a cheap item."""
        return key_of(self._logic(), *inputs)

    def states(self, *files: Path | None) -> list[tuple[str, str | None]]:
        """For a key that changes when one of these files is touched."""
        return [(self.relative(path), signature(path)) for path in files if path]

    @cached_property
    def rows(self) -> RowCache:
        """Indexed once for the step, however often it asks."""
        return RowCache(self.folder, self.keep)

    def close(self) -> None:
        """Free that index now, and not at the next collection of garbage."""
        vars(self).pop("rows", None)

    def row_of_each[Item](
        self,
        items: Sequence[tuple[object, Item]],
        compute: Callable[[Item], Mapping[str, object]],
        columns: Mapping[str, Any],
        each_s: float,
    ) -> pl.DataFrame:
        """A cheap row for each item, in order. An item is (all that its row depends on, argument).

        Those that are not stored are computed on all cores, if `each_s` makes that pay.
        """
        keys = pl.Series("key", [self.key(inputs) for inputs, _ in items], pl.String)
        if not items:
            return pl.DataFrame(schema=columns)
        stored, listed = self.rows, zip(keys, items, strict=True)
        if new := {key: item for key, (_, item) in listed if key not in stored}:
            found = self.log.tracked(mapped(compute, list(new.values()), each_s), len(new))
            stored.add(pl.DataFrame(list(found), columns).with_columns(pl.Series("key", [*new])))
        return keys.to_frame().join(stored.rows(keys), "key", maintain_order="left").drop("key")

    def memo[Item](self, inputs: object, compute: Callable[[], Item]) -> Item:
        """A cheap, JSON-like result, computed only if none is stored for these inputs."""
        path = self.folder / f"{self.key(inputs)}.json"
        if (stored := read_record(path)) is None:
            write_record(path, compute())
            stored = read_record(path)
        self.keep(path)
        return cast(Item, stored)

    def costly(
        self,
        kind: str,
        groups: Mapping[str, Hashable],
        is_stored: Callable[[str], bool],
        comes_out_the_same: Callable[[str, str], bool],
        work: object = None,
    ) -> dict[str, str]:
        """For each costly key, the name under which its item is stored or is to be.

        Items of one group go through the same code, so one of them is computed again for all:
        `comes_out_the_same` gets its key and its name. If it differs, the group's items get new
        names. So nothing is overwritten, and whatever was made from them is made anew as well.
        `work` describes the items to a dry run.
        """
        ledger, now = self._ledger(kind), self._logic()
        entries = self._entries(ledger, groups)
        doubtful = defaultdict(list)
        for key, entry in entries.items():
            if self.is_forced:
                entries[key] = _Entry(secrets.token_hex(16), now, now)
            elif entry.made_by != now and not is_stored(entry.name):
                entries[key] = _Entry(entry.name, now, now)
            elif entry.confirmed_by != now:
                doubtful[groups[key], entry.confirmed_by].append(key)
        for keys in self.log.tracked(doubtful.values(), len(doubtful)) if doubtful else ():
            holds = comes_out_the_same(min(keys), entries[min(keys)].name)
            self.log.count("confirmed" if holds else "outdated", len(keys))
            for key in keys:
                kept = entries[key]._replace(confirmed_by=now)
                entries[key] = kept if holds else _Entry(key_of(key, now), now, now)

        ledger["libraries"][now] = numerical_libraries()
        if any(ledger["items"].get(key) != list(entry) for key, entry in entries.items()):
            write_record(self._ledger_path(kind), {**ledger, "items": ledger["items"] | entries})
        makers = {ledger["libraries"].get(e.made_by, _UNRECORDED) for e in entries.values()}
        self.made_with[:] = sorted({*self.made_with, *makers})
        return {key: entry.name for key, entry in entries.items()}

    def keep(self, path: Path, content: str | None = None) -> None:
        """Record a file as part of the result: if it is lost or damaged, the step runs again."""
        relative = self.relative(path)
        if content is None and self.is_untouched(path):
            self.files[relative] = self.known[relative]
        elif content or relative not in self.files:
            self.files[relative] = [signature(path), content or file_hash(path)]

    def is_untouched(self, path: Path) -> bool:
        """Whether this step kept the file last time and nothing has written to it since."""
        written, _ = self.known.get(self.relative(path), (None, None))
        return written is not None and written == signature(path)

    def _ledger_path(self, kind: str) -> Path:
        return self.store / "cache" / "ledgers" / f"{kind}.json"

    def _ledger(self, kind: str) -> Any:
        return read_record(self._ledger_path(kind)) or {"libraries": {}, "items": {}}

    @staticmethod
    def _entries(ledger: Any, keys: Iterable[str]) -> dict[str, _Entry]:
        return {key: _Entry(*ledger["items"].get(key, (key, "", ""))) for key in keys}

    def _logic(self) -> str:
        return logic_version(software_record(self.store))
