"""The training loop. A run that is resumed ends exactly as one that was never stopped."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from .batch import Batch
from .checkpoints import Point, load_checkpoint, save_checkpoint, save_weights
from .examples import Example, Recipe, batches_by_length, checkpoint_steps, weights_at

_WARM_UP = 0.1  # of the steps; without it a Transformer can stay in CTC's all-blank output
_MAX_GRADIENT_NORM = 1.0


def train(
    make_model: Callable[[], nn.Module],
    loss_of: Callable[[nn.Module, Batch], Tensor],
    evaluate: Callable[[nn.Module], dict[str, float]],
    examples: Sequence[Example],
    recipe: Recipe,
    checkpoint: Path,
    device: str,
) -> tuple[nn.Module, list[Point]]:
    """The trained model, and its learning curve: the step, the loss and what `evaluate` gives."""
    torch.manual_seed(recipe.seed)
    model = make_model().to(device)
    optimiser = torch.optim.AdamW(
        model.parameters(),
        betas=(0.9, 0.98),
        weight_decay=recipe.weight_decay,
        fused=device != "mps",
    )
    curve = load_checkpoint(checkpoint, model, optimiser)
    done = int(curve[-1]["step"]) if curve else 0
    stops = checkpoint_steps(recipe.steps)
    losses = []
    for step, indices in islice(
        enumerate(_endless_batches(examples, recipe), start=1), done, recipe.steps
    ):
        # Every draw follows from the seed and the step, so no generator's state need be saved.
        torch.manual_seed(int(np.random.SeedSequence([recipe.seed, step]).generate_state(1)[0]))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * _schedule(recipe, step)
        loss = loss_of(
            model.train(), Batch.of([examples[i] for i in indices], device, recipe.augment)
        )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        optimiser.step()
        losses.append(loss.detach())
        if step in stops:
            with torch.no_grad():
                scores = evaluate(model.eval())
            curve.append(
                {"step": step, "training_loss": float(torch.stack(losses).mean()), **scores}
            )
            losses = []
            if recipe.keeps_history:
                save_weights(weights_at(checkpoint, step), model)
            save_checkpoint(checkpoint, model, optimiser, curve)
    return model.eval(), curve


def _endless_batches(examples: Sequence[Example], recipe: Recipe) -> Iterator[list[int]]:
    frames = [example.frames for example in examples]
    for epoch in count():
        yield from batches_by_length(
            frames, recipe.batch_frames, np.random.default_rng([recipe.seed, epoch])
        )


def _schedule(recipe: Recipe, step: int) -> float:
    progress = step / recipe.steps
    if recipe.decays_by_root:
        return min(progress / _WARM_UP, math.sqrt(_WARM_UP / progress))
    return min(progress / _WARM_UP, (1.01 - progress) / (1.01 - _WARM_UP))
