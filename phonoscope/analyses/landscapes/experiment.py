"""Training one variant."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor, nn

from phonoscope.speech.training.batch import Batch
from phonoscope.speech.training.examples import Example, Recipe
from phonoscope.speech.training.loop import Experiment

from .transducer import Transducer
from .variants import Size, Variant


def experiment_of(
    variant: Variant,
    size: Size,
    seed: int,
    symbols: int,
    training: Sequence[Example],
    test: Sequence[Example],
) -> Experiment:
    """`symbols` counts the blank too."""
    recipe = Recipe(
        size.steps,
        size.batch_frames,
        size.learning_rate,
        seed,
        weight_decay=0,
        decays_by_root=True,
        keeps_history=True,
    )
    make_model = partial(Transducer, variant, size, symbols)
    return Experiment(
        make_model, _loss_for_each_symbol, Transducer.transcribe, training, test, recipe
    )


def _loss_for_each_symbol(model: nn.Module, batch: Batch) -> Tensor:
    total: Tensor = model(batch)
    return total / sum(len(example.target) for example in batch.examples)
