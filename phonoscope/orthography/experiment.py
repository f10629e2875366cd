"""One training run of the orthography study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import nn

from ..training.batch import Batch
from ..training.examples import Example, Recipe, batches_by_length
from ..training.loop import train
from ..training.scoring import error_rate
from . import losses
from .networks import Recogniser
from .rules import ctc_frames
from .sizes import Size

_CURVE_EXAMPLES = 60


@dataclass(frozen=True)
class Experiment:
    architecture: str
    loss: str
    size: Size
    recipe: Recipe
    symbols: int  # with the blank
    training: Sequence[Example]
    test: Sequence[Example]

    def __call__(self, checkpoint: Path, device: str) -> dict[str, object]:
        stride = self.size.stride
        if self.loss == "ctc":
            training = [e for e in self.training if ctc_frames(e.target) <= -(-e.frames // stride)]
            test = list(self.test)
        else:
            training, test = (
                [losses.with_room(e, stride) for e in side] for side in (self.training, self.test)
            )
        # The curve only looks on: the last step's weights are the result, whatever it shows.
        watched = test[:: max(1, len(test) // _CURVE_EXAMPLES)]
        model, curve = train(
            partial(
                Recogniser, self.architecture, self.size, test[0].features().shape[1], self.symbols
            ),
            losses.ctc_loss if self.loss == "ctc" else losses.frame_loss,
            lambda model: {
                "cer": error_rate(
                    [e.target for e in watched], self._transcribe(model, watched, device)
                )
            },
            training,
            self.recipe,
            checkpoint,
            device,
        )
        return {
            "parameters": sum(each.numel() for each in model.parameters()),
            "n_train": len(training),
            "device": device,
            "curve": curve,
            "hypotheses": self._transcribe(model, test, device),
        }

    @torch.no_grad()
    def _transcribe(
        self, model: nn.Module, examples: Sequence[Example], device: str
    ) -> list[list[int]]:
        decode = losses.ctc_decode if self.loss == "ctc" else losses.frame_decode
        found = {}
        for indices in batches_by_length([e.frames for e in examples], self.recipe.batch_frames):
            batch = Batch.of([examples[i] for i in indices], device)
            for index, logits, frames in zip(
                indices, *model(batch.features, batch.lengths), strict=True
            ):
                found[index] = decode(logits[:frames], examples[index])
        return [found[index] for index in range(len(examples))]
