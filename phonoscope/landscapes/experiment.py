"""Training one variant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from ..training.batch import Batch, transcribe_all
from ..training.examples import Example, Recipe, watched
from ..training.loop import train
from ..training.scoring import error_rate
from .transducer import Transducer
from .variants import Size, Variant


@dataclass(frozen=True)
class Experiment:
    variant: Variant
    size: Size
    seed: int
    symbols: int  # with the blank
    training: Sequence[Example]
    test: Sequence[Example]

    def __call__(self, checkpoint: Path, device: str) -> dict[str, object]:
        size, few = self.size, watched(self.test)

        def transcribe(model: Any, examples: Sequence[Example]) -> list[list[int]]:
            return transcribe_all(model.transcribe, examples, size.batch_frames, device)

        model, curve = train(
            partial(Transducer, self.variant, size, self.symbols),
            _loss_for_each_symbol,
            lambda model: {"cer": error_rate([e.target for e in few], transcribe(model, few))},
            self.training,
            Recipe(
                size.steps,
                size.batch_frames,
                size.learning_rate,
                self.seed,
                weight_decay=0,
                decays_by_root=True,
                keeps_history=True,
            ),
            checkpoint,
            device,
        )
        return {
            "parameters": sum(each.numel() for each in model.parameters()),
            "device": device,
            "curve": curve,
            "hypotheses": transcribe(model, self.test),
        }


def _loss_for_each_symbol(model: nn.Module, batch: Batch) -> Tensor:
    total: Tensor = model(batch)
    return total / sum(len(example.target) for example in batch.examples)
