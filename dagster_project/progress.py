"""Progress as events in a run's log."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from phonoscope.engine.log import Advance, Listener

_EVERY_S = 5.0


@dataclass
class ProgressEvents(Listener):
    log: Callable[[str], object]

    def track(self, step: str, total: float) -> Advance:
        started = reported = time.monotonic()
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done, reported
            done, now = done + amount, time.monotonic()
            if done and now - reported >= _EVERY_S:
                left = timedelta(seconds=round((now - started) * (total - done) / done))
                self.log(f"{step}: {done:,.0f} of {total:,.0f}, about {left} left")
                reported = now

        return advance
