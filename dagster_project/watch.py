"""When the sensor starts a run. No Dagster here, so that any sequence of events can be tested."""

from dataclasses import dataclass
from pathlib import Path

from phonoscope.engine.keys import signature

BUSY = "A run is in progress."
MAX_ATTEMPTS = 3
RETRY_AFTER_S = 60  # times the attempts so far
FILES_A_SECOND = 400  # that are looked at, on average, while nothing seems to change


@dataclass
class Watch:
    """The sensor's cursor. Run keys would not do: one is spent even if its run fails."""

    inputs: str = ""
    still_since: float = 0
    attempts: int = 0
    requested_at: float = 0

    def see(self, inputs: str, now: float) -> bool:
        """Note the state of the inputs; return whether it is new."""
        if inputs == self.inputs:
            return False
        self.inputs, self.still_since, self.attempts = inputs, now, 0
        return True

    def reason_to_wait(self, now: float, settle_s: float, busy: bool, current: bool) -> str | None:
        """None means that a run is due, and counts it."""
        if busy:
            return BUSY
        if current:
            self.attempts = 0
            return "The warehouse is up to date."
        if now - self.still_since < settle_s:
            return "The inputs have changed; waiting until they are still."
        if self.attempts >= MAX_ATTEMPTS:
            return f"{MAX_ATTEMPTS} runs failed on these inputs; waiting until they change."
        if now - self.requested_at < RETRY_AFTER_S * self.attempts:
            return "Waiting before another attempt."
        self.attempts += 1
        self.requested_at = now
        return None


@dataclass(frozen=True)
class Look:
    """A look at every file that found nothing to do. It holds for longer the more there are.

    A file that is added, removed or renamed changes its folder, which ends that time early.
    """

    verdict: str
    until: float
    signatures: dict[Path, str | None]  # of the folders, the settings and the like

    @classmethod
    def of(cls, verdict: str, now: float, files: int, landmarks: list[Path]) -> Look:
        return cls(verdict, now + files / FILES_A_SECOND, {p: signature(p) for p in landmarks})

    def holds(self, now: float) -> bool:
        return now < self.until and all(signature(p) == s for p, s in self.signatures.items())
