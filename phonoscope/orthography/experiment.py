"""One training run of the orthography study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from torch import nn

from ..training.batch import Batch, transcribe_all
from ..training.examples import Example, Recipe, watched
from ..training.loop import train
from ..training.scoring import error_rate
from . import losses
from .networks import Recogniser
from .rules import ctc_frames
from .sizes import Size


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
        few = watched(test)
        model, curve = train(
            partial(
                Recogniser, self.architecture, self.size, test[0].features().shape[1], self.symbols
            ),
            losses.ctc_loss if self.loss == "ctc" else losses.frame_loss,
            lambda model: {
                "cer": error_rate([e.target for e in few], self._transcribe(model, few, device))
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

    def _transcribe(
        self, model: nn.Module, examples: Sequence[Example], device: str
    ) -> list[list[int]]:
        decode = losses.ctc_decode if self.loss == "ctc" else losses.frame_decode

        def transcribe(batch: Batch) -> list[list[int]]:
            outputs = zip(batch.examples, *model(batch.features, batch.lengths), strict=True)
            return [decode(logits[:frames], example) for example, logits, frames in outputs]

        return transcribe_all(transcribe, examples, self.recipe.batch_frames, device)
