"""Bringing steps up to date.

Asking for a step first brings what it needs up to date. So any selection of assets is safe to
materialize, and nothing is ever computed from a stale table.
"""

from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from phonoscope.errors import DamagedFileError
from phonoscope.study.folder import Study

from .cache import Cache
from .inputs import Inputs
from .keys import file_hash, key_of
from .log import Listener, Log
from .receipt import Receipt, table_path
from .step import Source, Step
from .tables import Tables, scan_table, write_table
from .unused_files import cached_files
from .workers import Workers


@dataclass
class Build:
    """One pass over a study. Hold the study's lock while calling `ensure` or `is_intact`."""

    study: Study
    sources: Mapping[str, Source]
    steps: dict[str, Step]  # in order of dependency
    workers: Workers
    forced: Collection[str] = ()  # steps to make anew, with all that they cache
    listeners: list[Listener] = field(default_factory=list)
    made: list[str] = field(default_factory=list)  # the steps that really ran
    announcements: list[str] = field(default_factory=list)
    failures: list[Exception] = field(default_factory=list)  # Dagster would hide their types
    background: dict[str, Future[Any]] = field(default_factory=dict)  # in other processes, by key
    _reads_every_file: bool = False
    _verified: dict[str, Receipt] = field(default_factory=dict)

    @cached_property
    def inputs(self) -> Inputs:
        """Taken once and before any reading, so a file that changes mid-run leaves it stale."""
        return Inputs.of(self.study, self.sources)

    def ensure(self, name: str) -> Receipt:
        try:
            return self._ensure(name)
        except DamagedFileError:
            # The disk has changed a file without changing its times, so trust none of them.
            self._reads_every_file = True
            self._verified.clear()
            return self._ensure(name)

    def is_done_with(self, names: Iterable[str]) -> bool:
        """Whether these steps have been brought up to date."""
        return all(name in self._verified for name in names)

    def current_receipts(self) -> dict[str, Receipt]:
        """Those of the steps that were last made from today's inputs. Reads no other file."""
        receipts: dict[str, Receipt] = {}
        for name, step in self.steps.items():
            if all(need in receipts or need in self.sources for need in step.needs):
                receipt = Receipt.read(self.study, name)
                if receipt and receipt.key == self._key(step, receipts):
                    receipts[name] = receipt
        return receipts

    def is_intact(self, names: Iterable[str] | None = None) -> bool:
        """Whether these steps (by default all) are up to date, with all their files whole."""
        steps = self.steps
        return all(
            name in self._verified
            or (self.is_intact(steps[name].needs) and self._reuse(steps[name]))
            for name in (steps if names is None else names)
            if name in steps
        )

    def _ensure(self, name: str) -> Receipt:
        if name not in self._verified:
            step = self.steps[name]
            for need in step.needs:
                if need in self.steps:
                    self._ensure(need)
            if not self._reuse(step):
                self._verified[name] = self._make(step)
        return self._verified[name]

    def _key(self, step: Step, receipts: Mapping[str, Receipt]) -> str:
        fingerprints = self.inputs.fingerprints
        inputs = {need: fingerprints.get(need) or receipts[need].result for need in step.needs}
        return key_of(step.version, inputs)

    def _is_forced(self, step: Step) -> bool:
        return step.name in self.forced and step.name not in self.made

    def _reuse(self, step: Step) -> bool:
        receipt = None if self._is_forced(step) else Receipt.read(self.study, step.name)
        if receipt is None or receipt.key != self._key(step, self._verified):
            return False
        if not receipt.verify_files(self.study, step.name, self._reads_every_file):
            return False
        self._verified[step.name] = receipt
        return True

    def _make(self, step: Step) -> Receipt:
        for listener in self.listeners:
            listener.starting(step.name)
        key, last = self._key(step, self._verified), Receipt.read(self.study, step.name)
        log = Log(step.name, self.listeners, self.announcements)
        known = last.files if last and not self._reads_every_file else {}
        cache = Cache(self.study.root, step.name, self.workers, log, self._is_forced(step), known)
        for path in cached_files(cache.folder) if cache.is_forced else ():
            path.unlink()
        result = step.make(Job(self, step, cache, log), **step.settings)
        receipt = Receipt(key, key, None, log.notes, log.facts, cache.made_with, cache.files)
        if step.is_table:
            path = table_path(self.study, step.name)
            if result is not None:
                write_table(path, result)
            receipt.content = file_hash(path)
            receipt.rows = scan_table(path).select(pl.len()).collect().item()
        cache.close()
        receipt.write(self.study, step.name)
        self.made.append(step.name)
        return receipt


@dataclass(frozen=True)
class Job:
    """What a step can see while it runs."""

    build: Build
    step: Step
    cache: Cache
    log: Log

    @property
    def study(self) -> Study:
        return self.build.study

    @cached_property
    def paths(self) -> dict[str, Path]:
        """Of the tables that it needs."""
        steps = self.build.steps
        names = (name for name in self.step.needs if name in steps and steps[name].is_table)
        return {name: table_path(self.study, name) for name in names}

    @cached_property
    def tables(self) -> Tables:
        return Tables({name: scan_table(path) for name, path in self.paths.items()})
