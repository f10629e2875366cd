"""The convolutions of wav2vec 2.0 and its relatives, on frames-by-channels tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .linear import FastLinear


def hop_and_reach(kernels: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """In samples: from one frame to the next, and what one frame sees."""
    hop, reach = 1, 1
    for kernel, stride in zip(kernels, strides, strict=True):
        reach += (kernel - 1) * hop
        hop *= stride
    return hop, reach


def _windows(frames: Tensor, conv: nn.Conv1d) -> Tensor:
    """Each row is what one step of the convolution sees."""
    return frames.unfold(0, conv.kernel_size[0], conv.stride[0]).transpose(1, 2).flatten(1)


class WaveformConvolutions:
    """The feature encoder as matrix products, for one clip at a time."""

    def __init__(self, feature_encoder: Any, exact_gelu: bool) -> None:
        self._layers = list(feature_encoder.conv_layers)
        self._fused = [exact_gelu and not hasattr(layer, "layer_norm") for layer in self._layers]
        self._products = [
            FastLinear(
                layer.conv.weight.transpose(1, 2).flatten(1).clone(), layer.conv.bias, gelu=fused
            )
            for layer, fused in zip(self._layers, self._fused, strict=True)
        ]
        self._exact_gelu = exact_gelu
        self.hop, self.reach = hop_and_reach(
            [layer.conv.kernel_size[0] for layer in self._layers],
            [layer.conv.stride[0] for layer in self._layers],
        )

    def __call__(self, samples: Tensor) -> Tensor:
        # Whole frames only: oneDNN compiles a kernel for each new shape.
        used = len(samples) - (len(samples) - self.reach) % self.hop
        frames = samples[:used, None]
        for layer, product, fused in zip(self._layers, self._products, self._fused, strict=True):
            norm = getattr(layer, "layer_norm", None)
            windows = _windows(frames, layer.conv).contiguous()
            if isinstance(norm, nn.GroupNorm):
                frames = self._normalised_over_time(layer, samples)(windows)
                fused = self._exact_gelu
            else:
                frames = product(windows) if norm is None else norm(product(windows))
            if not fused:
                frames = layer.activation(frames)
        return frames

    def _normalised_over_time(self, layer: Any, samples: Tensor) -> FastLinear:
        """The first convolution with its normalisation for this clip folded into the weights.

        Each channel's mean and variance follow from those of the input windows, which are 50 times
        smaller than the output.
        """
        windows = _windows(samples[:, None], layer.conv).double()
        weight, norm = layer.conv.weight[:, 0].double(), layer.layer_norm
        variance = (weight @ torch.cov(windows.T, correction=0) * weight).sum(1)
        weight = weight * (norm.weight * torch.rsqrt(variance + norm.eps))[:, None]
        bias = norm.bias - weight @ windows.mean(0)
        return FastLinear(weight.float(), bias.float(), gelu=self._exact_gelu)


def within_clips(conv: nn.Conv1d, channels: Tensor, lengths: Sequence[int]) -> Tensor:
    """A same-length convolution over joined clips (1, channel, frame) that never mixes two.

    Clips are set apart by zeros, as their own padding would be. Taps that reach past the longest
    clip meet only padding, and are skipped.
    """
    centre = conv.kernel_size[0] // 2
    reach = min(centre, max(lengths) - 1)
    sizes = torch.tensor(lengths)
    places = torch.arange(channels.shape[2]) + reach * (1 + torch.repeat_interleave(sizes))
    spaced = channels.new_zeros(int(places[-1]) + 1 + reach, channels.shape[1])
    spaced[places] = channels[0].T
    taps = conv.weight[:, :, None, centre - reach : centre + reach + 1]
    result = nn.functional.conv2d(spaced.T[None, :, None], taps, conv.bias, groups=conv.groups)
    return result[0, :, 0].T[places - reach].T[None]
