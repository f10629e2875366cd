"""When the sensor starts a run. No Dagster here, so that any sequence of events can be tested."""

from dataclasses import dataclass

MAX_ATTEMPTS = 3
RETRY_AFTER_S = 60  # times the attempts so far; also time enough for a run to take the lock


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
            return "A run is in progress."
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
