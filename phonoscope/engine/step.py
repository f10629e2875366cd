"""The parts of a pipeline."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from .keys import key_of
from .software import software_version


@dataclass(frozen=True)
class Source:
    """Files that the user provides."""

    name: str
    description: str
    files: Callable[[], Iterable[Path]]


@dataclass(frozen=True)
class Step:
    """One asset.

    `make(job, **settings)` can read only the steps named in `needs`, so whatever it depends on is
    in its key. It returns the table, or yields it in parts, or returns None after writing its
    own files.
    """

    name: str
    description: str
    make: Callable[..., Any]
    needs: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    group: str = "outputs"
    kind: str = "python"
    is_table: bool = True
    columns: Mapping[str, str] = field(default_factory=dict)  # comments, also for absent columns

    @cached_property
    def version(self) -> str:
        return key_of(software_version(), dict(self.settings))
