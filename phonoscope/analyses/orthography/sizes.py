"""How large the recognisers are, and how long they train."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    stride: int  # feature frames for each of the model's
    width: int
    lstm_units: int  # for each direction; chosen to match the Transformer's parameters
    layers: int
    dropout: float
    steps: int
    batch_frames: int
    learning_rate: float


INVENTED = Size(1, 64, 52, 2, dropout=0.0, steps=600, batch_frames=1200, learning_rate=1e-2)
SPOKEN = Size(3, 128, 96, 3, dropout=0.1, steps=3000, batch_frames=4000, learning_rate=3e-3)
