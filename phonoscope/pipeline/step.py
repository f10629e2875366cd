"""The parts of a pipeline."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..storage.keys import code_version, key_of, signature
from ..study.folder import Study

if TYPE_CHECKING:
    import polars as pl

    from ..quality.suites import Suite
    from .job import Job


@dataclass(frozen=True)
class Source:
    """Files that the user provides."""

    name: str
    description: str
    files: Callable[[Study], Iterable[Path]]

    def fingerprint(self, study: Study) -> str:
        return key_of([(study.relative(path), signature(path)) for path in self.files(study)])


@dataclass(frozen=True)
class Step:
    """One asset.

    `make(job, **settings)` can read only the steps named in `needs`, so whatever it depends on is
    in its key. It returns the table, or yields it in parts, or returns None after writing its
    own files.
    """

    name: str
    description: str
    make: Callable[..., pl.DataFrame | Iterable[pl.DataFrame] | None]
    needs: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    group: str = "pairs"
    kind: str = "python"
    is_table: bool = True
    columns: Mapping[str, str] = field(default_factory=dict)  # comments, ahead of the glossary
    # Called as soon as the named need is made, to start work aside. It must write nothing.
    head_starts: Mapping[str, Callable[[Job], None]] = field(default_factory=dict)

    @cached_property
    def version(self) -> str:
        return key_of(code_version(), self.description, dict(self.settings), dict(self.columns))


@dataclass(frozen=True)
class Pipeline:
    sources: Mapping[str, Source]
    steps: Mapping[str, Step]  # each after those it needs
    suites: tuple[Suite, ...]
