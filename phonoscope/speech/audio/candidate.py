"""A stretch of audio that claims to be a take or a carrier."""

from dataclasses import dataclass, field


@dataclass
class Candidate:
    path: str
    role: str = "take"  # or "carrier"
    speaker: str | None = None
    word: str | None = None  # a carrier's name
    take: int | None = None
    start_s: float | None = None
    end_s: float | None = None
    reason: str | None = None  # why it is left out
    number_is_free: bool = False  # gives way if a file has the same take number
    extras: dict[str, str] = field(default_factory=dict)

    @property
    def is_cut(self) -> bool:
        return self.start_s is not None or self.end_s is not None

    @property
    def is_whole_take(self) -> bool:
        return self.role == "take" and not self.is_cut

    @property
    def name(self) -> str:
        return f"{self.speaker}/{self.word}_{self.take}"
