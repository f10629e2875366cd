"""What every encoder offers. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from phonoscope.arrays import Floats

from .arrow_files import Encoding

SPEECH_LEVEL = 0.05  # -26 dB of full scale, for models that do not normalise their input


@dataclass(frozen=True)
class Clip:
    samples: Floats
    skip_frames: int = 0  # context for the model, left out of the result


@dataclass(frozen=True)
class Traits:
    architecture: str
    model_rate_hz: int
    hop_samples: int
    centre_samples: int  # of the first frame
    layers: int
    width: int
    normalises: bool
    carries_position: bool = False

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Traits":
        return cls(**{name: row[name] for name in cls.__dataclass_fields__})


class Encoder(Protocol):
    @property
    def traits(self) -> Traits: ...

    def encode(self, clips: Sequence[Clip]) -> list[Encoding]:
        """Each clip as if it were alone. Safe to call from several threads at once."""
        ...


def at_level(samples: Floats, normalises: bool) -> Floats:
    """Scaled to one standard deviation, so that a recording's gain cannot change a result."""
    level = 1.0 if normalises else SPEECH_LEVEL
    precise = samples.astype(np.float64)
    return np.asarray(precise * (level / precise.std()), dtype=np.float32)
