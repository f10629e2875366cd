"""A bidirectional LSTM and a Transformer of about equal size. Padding changes neither's output."""

import torch
from torch import Tensor, nn

from phonoscope.speech.training.batch import inside

from .sizes import Size

_HEADS = 4
_POSITION_KERNEL = 15


class Recogniser(nn.Module):
    def __init__(self, architecture: str, size: Size, features: int, symbols: int) -> None:
        super().__init__()
        self.stride = size.stride
        self.front = nn.Conv1d(
            features, size.width, 2 * size.stride + 1, size.stride, padding=size.stride
        )
        self.body = _Lstm(size) if architecture == "lstm" else _Transformer(size)
        self.head = nn.Linear(self.body.width, symbols)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (example, frame, symbol), and how many frames each example has."""
        states = nn.functional.gelu(self.front(features.transpose(1, 2))).transpose(1, 2)
        lengths = (lengths + self.stride - 1) // self.stride
        return self.head(self.body(states, lengths)), lengths


class _Lstm(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.width = 2 * size.lstm_units
        inputs = [size.width] + [self.width] * (size.layers - 1)
        self.forwards, self.backwards = (
            nn.ModuleList(nn.LSTM(each, size.lstm_units, batch_first=True) for each in inputs)
            for _ in range(2)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(self.width) for _ in inputs)
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        # Each example is reversed within its own length; packed sequences are far slower on a CPU.
        frames = torch.arange(states.shape[1], device=states.device)
        mirror = torch.where(frames < lengths[:, None], lengths[:, None] - 1 - frames, frames)

        def mirrored(values: Tensor) -> Tensor:
            return values.gather(1, mirror[..., None].expand_as(values))

        for ahead, back, norm in zip(self.forwards, self.backwards, self.norms, strict=True):
            both = torch.cat([ahead(states)[0], mirrored(back(mirrored(states))[0])], dim=2)
            states = self.dropout(norm(both))
        return states


class _Transformer(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.width = width = size.width
        # Positions by convolution, as in wav2vec 2.0: a little data does not teach absolute ones.
        self.positions = nn.Conv1d(
            width, width, _POSITION_KERNEL, padding="same", groups=width // 8
        )
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, _HEADS, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(size.layers)
        )
        self.dropout = nn.Dropout(size.dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        real = inside(lengths, states.shape[1])
        states = states * real[..., None]
        states = states + nn.functional.gelu(self.positions(states.transpose(1, 2))).transpose(1, 2)
        for block in self.blocks:
            states = block(self.dropout(states), src_key_padding_mask=~real)
        normalised: Tensor = self.norm(states)
        return normalised
