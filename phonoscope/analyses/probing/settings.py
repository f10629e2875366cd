"""The [probing] section of phonoscope.toml."""

from typing import Literal

from pydantic import Field

from phonoscope.study.settings import Section, Several


class ProbingSettings(Section):
    corpus: str
    tier: str | None = None
    include_sa: bool = False
    fold: bool = False
    silences: bool = False
    test_share: float = Field(default=0.2, gt=0, lt=1)
    probes: Several[Literal["mlp", "linear"]] = ["mlp", "linear"]
    balanced: bool = False
    mapping: str | None = None
    clustered: list[str] = ["stop", "closure", "fricative", "affricate"]
