"""ContextNet's encoder, with depthwise-separable or low-rank convolutions.

States are (example, channel, 1, frame) with the channels adjacent in memory, where a CPU's
convolutions are fastest. Outside training, padding changes no output.
"""

import torch
from torch import Tensor, nn

from phonoscope.speech.audio.spectra import RATE_HZ, WINDOW
from phonoscope.speech.training.batch import augmented, inside
from phonoscope.speech.training.examples import HOP

from .variants import Size, Variant

BANDS = 80
_FILTER_GAIN = 4  # Adam would soon blur smaller filters, as its steps are of one size
_KERNEL = 5
_MODULES_IN_A_BLOCK = 5


def _mask(lengths: Tensor, frames: int) -> Tensor:
    return inside(lengths, frames)[:, None, None].float()


class _Module(nn.Module):
    """Over time and then across channels; low-rank, the other way round."""

    def __init__(self, variant: Variant, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.is_low_rank = low_rank = variant.is_low_rank
        self.stride = stride
        width = outputs if low_rank else inputs
        first, second = (1, stride), (1, 1)
        self.pointwise = nn.Conv2d(inputs, outputs, 1, first if low_rank else second)
        self.depthwise = nn.Conv2d(
            width,
            width,
            (1, _KERNEL),
            second if low_rank else first,
            padding=(0, _KERNEL // 2),
            groups=width,
            bias=low_rank,
        )
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Before the activation."""
        if self.is_low_rank:
            mixed = self.depthwise(self.pointwise(states) * mask[..., :: self.stride])
        else:
            mixed = self.pointwise(self.depthwise(states * mask))
        normalised: Tensor = self.norm(mixed)
        return normalised


class _SqueezeAndExcite(nn.Module):
    def __init__(self, variant: Variant, width: int) -> None:
        super().__init__()
        self.module = _Module(variant, width, width)
        self.gate = nn.Sequential(
            nn.Linear(width, width // 8), nn.SiLU(), nn.Linear(width // 8, width), nn.Sigmoid()
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = nn.functional.silu(self.module(states, mask))
        gate: Tensor = self.gate((states * mask).sum((2, 3)) / mask.sum((2, 3)))
        return states * gate[..., None, None]


class _Block(nn.Module):
    def __init__(self, variant: Variant, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        count = _MODULES_IN_A_BLOCK if variant.is_deep else 1
        self.stride = stride
        self.stack = nn.ModuleList(
            _Module(variant, outputs if i else inputs, outputs, stride if i == count - 1 else 1)
            for i in range(count)
        )
        self.excite = _SqueezeAndExcite(variant, outputs)
        self.residual = _Module(variant, inputs, outputs, stride) if variant.is_deep else None

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Before the activation."""
        states = inputs
        for module in self.stack:
            states = nn.functional.silu(module(states, mask))
        excited: Tensor = self.excite(states, mask[..., :: self.stride])
        return excited if self.residual is None else excited + self.residual(inputs, mask)


class _Filters(nn.Module):
    """One learned convolution in place of the mel filters, read as they are: as log magnitudes."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(1, BANDS, WINDOW, HOP, padding=(WINDOW - HOP) // 2)
        # Band-pass at first, evenly in mel: from noise, an hour of speech teaches them nothing.
        centres_hz = 700 * (
            (1 + RATE_HZ / 2 / 700) ** ((torch.arange(BANDS) + 1) / (BANDS + 1)) - 1
        )
        waves = torch.cos(2 * torch.pi * centres_hz[:, None] * torch.arange(WINDOW) / RATE_HZ)
        self.convolution.weight.data = (_FILTER_GAIN * torch.hann_window(WINDOW) * waves)[:, None]

    def forward(self, hops: Tensor, lengths: Tensor) -> Tensor:
        bands = self.convolution(hops.flatten(1)[:, None]).transpose(1, 2)
        levels = torch.log(bands.square() + 0.1)
        weights = (inside(lengths, hops.shape[1]) / lengths[:, None])[..., None]
        centred: Tensor = levels - (levels * weights).sum(1, keepdim=True)
        return centred * torch.rsqrt((centred.square() * weights).sum(1, keepdim=True) + 1e-6)


class ContextNet(nn.Module):
    def __init__(self, variant: Variant, size: Size) -> None:
        super().__init__()
        self.filters = _Filters() if variant.hears_waves else None
        widths, last = (BANDS, *size.channels), len(size.channels) - 1
        self.strides = [2 if index in size.halvings else 1 for index in range(last + 1)]
        self.blocks = nn.ModuleList(
            (_Module if index in (0, last) else _Block)(
                variant, widths[index], widths[index + 1], stride
            )
            for index, stride in enumerate(self.strides)
        )
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """States (example, frame, channel), and how many frames each example has."""
        if self.filters:
            features = self.filters(features, lengths)
        if self.training:  # after the filters, so that all variants are augmented alike
            features = augmented(features, lengths)
        states = features.contiguous()[:, None].permute(0, 3, 1, 2)
        for block, stride in zip(self.blocks, self.strides, strict=True):
            states = block(states, _mask(lengths, states.shape[3]))
            states = self.dropout(nn.functional.silu(states))
            lengths = (lengths + stride - 1) // stride
        return states[:, :, 0].transpose(1, 2), lengths
