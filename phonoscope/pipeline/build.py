"""Bringing steps up to date.

Asking for a step first brings what it needs up to date. So any selection of assets is safe to
materialize, and nothing is ever computed from a stale table.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import DamagedFileError
from ..storage.keys import file_hash, key_of
from ..study.folder import Study
from .receipt import Receipt, table_path
from .step import Pipeline, Step

if TYPE_CHECKING:
    import polars as pl

    from ..quality.checker import Checker

_PREVIEW_ROWS = 8
Result = TypeVar("Result")


class Listener:
    """Hears how a build is going. This one ignores it."""

    def starting(self, step: str) -> None:
        pass

    def track(self, step: str, total: float) -> Callable[[float], None]:
        return lambda done: None


@dataclass
class Build:
    """One pass over a study. Hold the study's lock while calling `ensure` or `is_intact`."""

    study: Study
    pipeline: Pipeline
    listener: Listener = field(default_factory=Listener)
    made: list[str] = field(default_factory=list)  # the steps that really ran
    announcements: list[str] = field(default_factory=list)
    failures: list[Exception] = field(default_factory=list)  # as whoever drives the build met them
    suspicious: bool = False  # whether even untouched files are read to verify them
    makes_everything: bool = False  # so that later steps may start early
    started: dict[str, Future[Any]] = field(default_factory=dict)  # by them, under keys of theirs
    _verified: dict[str, Receipt] = field(default_factory=dict)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Taken once and before any reading, so a file that changes mid-run leaves it stale."""
        sources = self.pipeline.sources
        return {name: source.fingerprint(self.study) for name, source in sources.items()}

    @cached_property
    def checker(self) -> "Checker":
        from ..quality.checker import Checker

        return Checker(self)

    def run_aside(
        self, task: Callable[..., Result], *arguments: object, lane: str = "checks"
    ) -> Future[Result]:
        """The task must write nothing, so that an orphan cannot disturb the next run."""
        from ..compute.sidecar import sidecar

        future: Future[Result] = sidecar(lane).submit(task, *arguments)
        return future

    def ensure(self, name: str) -> Receipt:
        try:
            return self._ensure(name)
        except DamagedFileError:
            # The disk has changed a file behind the system's back, so read them all.
            self.suspicious = True
            self._verified.clear()
            return self._ensure(name)

    def matches_inputs(self) -> bool:
        """Whether every step was last made from today's inputs. Reads receipts only."""
        receipts: dict[str, Receipt] = {}
        for name, step in self.pipeline.steps.items():
            receipt = Receipt.read(self.study, name)
            if receipt is None or receipt.key != self._key(step, receipts):
                return False
            receipts[name] = receipt
        return True

    def is_intact(self, names: Iterable[str] | None = None) -> bool:
        """Whether these steps (by default all) are up to date, with all their files whole."""
        steps = self.pipeline.steps
        return all(
            name in self._verified
            or (self.is_intact(steps[name].needs) and self._reuse(steps[name]))
            for name in (steps if names is None else names)
            if name in steps
        )

    def _ensure(self, name: str) -> Receipt:
        if name not in self._verified:
            step = self.pipeline.steps[name]
            for need in step.needs:
                if need in self.pipeline.steps:
                    self._ensure(need)
            if not self._reuse(step):
                self._verified[name] = self._make(step)
        return self._verified[name]

    def _key(self, step: Step, receipts: dict[str, Receipt]) -> str:
        inputs = {
            need: self.fingerprints.get(need) or receipts[need].content for need in step.needs
        }
        return key_of(step.version, inputs)

    def _reuse(self, step: Step) -> bool:
        receipt = Receipt.read(self.study, step.name)
        if receipt is None or receipt.key != self._key(step, self._verified):
            return False
        if not receipt.verify_files(self.study, step.name, self.suspicious):
            return False
        self._verified[step.name] = receipt
        return True

    def _make(self, step: Step) -> Receipt:
        from .job import Job

        self.listener.starting(step.name)
        job = Job(self, step, Receipt.read(self.study, step.name))
        receipt = job.receipt
        receipt.key = receipt.content = self._key(step, self._verified)
        result = step.make(job, **step.settings)
        if step.is_table:
            path = table_path(self.study, step.name)
            if result is not None:
                _write_table(path, result)
            receipt.content = file_hash(path)
            receipt.rows, receipt.preview = _summarise(path)
        receipt.write(self.study, step.name)
        self.made.append(step.name)
        for later in self.pipeline.steps.values() if self.makes_everything else ():
            if step.name in later.head_starts:
                later.head_starts[step.name](Job(self, later, None))
        return receipt


def _write_table(path: Path, result: "pl.DataFrame | Iterable[pl.DataFrame]") -> None:
    import polars as pl
    import pyarrow.parquet as pq

    from ..storage.files import replacing

    parts = (part.to_arrow() for part in ([result] if isinstance(result, pl.DataFrame) else result))
    first = next(parts)
    with (
        replacing(path) as draft,
        draft.open("wb") as sink,
        pq.ParquetWriter(sink, first.schema, compression="lz4", use_dictionary=False) as writer,
    ):
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def _summarise(path: Path) -> tuple[int, str]:
    import polars as pl

    from .preview import markdown_table

    table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return table.select(pl.len()).collect().item(), markdown_table(
        table.head(_PREVIEW_ROWS).collect()
    )
