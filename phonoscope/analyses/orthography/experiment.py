"""One training run of the orthography analysis."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import Tensor, nn

from phonoscope.speech.training.batch import Batch
from phonoscope.speech.training.examples import Example, Recipe
from phonoscope.speech.training.loop import Experiment

from . import losses
from .networks import Recogniser
from .rules import ctc_frames
from .sizes import Size


def experiment_of(
    architecture: str,
    loss: str,
    size: Size,
    recipe: Recipe,
    symbols: int,
    training: Sequence[Example],
    test: Sequence[Example],
) -> Experiment:
    """`symbols` counts the blank too."""
    make_model = partial(Recogniser, architecture, size, test[0].features().shape[1], symbols)
    if loss == "ctc":
        training = [e for e in training if ctc_frames(e.target) <= -(-e.frames // size.stride)]
        transcribe = partial(_transcribe, losses.ctc_decode)
        return Experiment(make_model, losses.ctc_loss, transcribe, training, test, recipe)
    training, test = ([losses.with_room(e, size.stride) for e in side] for side in (training, test))
    transcribe = partial(_transcribe, losses.frame_decode)
    return Experiment(make_model, losses.frame_loss, transcribe, training, test, recipe)


def _transcribe(
    decode: Callable[[Tensor, Example], list[int]], model: nn.Module, batch: Batch
) -> list[list[int]]:
    outputs = zip(batch.examples, *model(batch.features, batch.lengths), strict=True)
    return [decode(logits[:frames], example) for example, logits, frames in outputs]
