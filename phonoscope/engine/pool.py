"""What threads, processes and a cluster have in common."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Callable[[], Any]], Future[Any]]
    room: Callable[[], int]  # for how many unfinished tasks
