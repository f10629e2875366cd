"""Examples as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .examples import Example

_TIME_MASKS_PER_FRAME, _LONGEST_TIME_MASK = 0.01, 12
_FEATURE_MASK_SHARE = 0.1


@dataclass(frozen=True)
class Batch:
    examples: Sequence[Example]
    features: Tensor  # (example, frame, feature), zero past each example's end
    lengths: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example], device: str, augment: bool = False) -> "Batch":
        features = [torch.from_numpy(example.features()) for example in examples]
        padded = pad_sequence(
            [_augmented(each) if augment else each for each in features], batch_first=True
        )
        lengths = torch.tensor([len(each) for each in features], device=device)
        return cls(examples, padded.to(device), lengths)


def inside(lengths: Tensor, frames: int) -> Tensor:
    """(example, frame): which frames are not padding."""
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


def _augmented(features: Tensor) -> Tensor:
    """SpecAugment: blank out some features, and some stretches of time."""
    frames, width = features.shape
    masked = features * (torch.rand(width) > _FEATURE_MASK_SHARE)
    count = round(_TIME_MASKS_PER_FRAME * frames)
    starts, lengths = torch.randint(frames, (count,)), torch.randint(_LONGEST_TIME_MASK, (count,))
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        masked[start : start + length] = 0
    return masked
