"""The probes: scikit-learn's MLPClassifier with its defaults, written out in torch for speed.

A linear probe is the same classifier without a hidden layer.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from phonoscope.arrays import Floats, Indices
from phonoscope.speech.encoders.linear import product

HIDDEN = {"mlp": (200,), "linear": ()}
MAX_EPOCHS = 200
_BATCH = 200
_L2 = 1e-4
_TOLERANCE, _PATIENCE = 1e-4, 10  # stop after this many epochs that improve the loss by less


@dataclass(frozen=True)
class Probe:
    weights: list[Tensor]  # (out, in)
    biases: list[Tensor]
    losses: list[float]  # by epoch

    def activations(self, inputs: Tensor) -> list[Tensor]:
        """The inputs, each hidden layer, and the logits."""
        found = [inputs]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            found.append(product(found[-1], weight, bias))
            if weight is not self.weights[-1]:
                found[-1].relu_()
        return found

    def predict(self, features: Floats) -> Indices:
        return self.activations(torch.from_numpy(features))[-1].argmax(dim=1).numpy()


@torch.no_grad()
def fit(
    features: Floats,
    labels: Indices,
    hidden: tuple[int, ...],
    seed: int,
    balanced: bool = False,
    epochs: int = MAX_EPOCHS,
) -> Probe:
    """Adam on the cross-entropy. `balanced` weighs each class inversely to its frequency."""
    random = torch.Generator().manual_seed(seed)
    counts = np.bincount(labels)
    sizes = [features.shape[1], *hidden, len(counts)]
    shapes = [shape for n, m in pairwise(sizes) for shape in ((m, n), (m,))]
    # One flat tensor, so that Adam's step is one call.
    flat = torch.empty(sum(map(math.prod, shapes)))
    flat.grad = torch.empty_like(flat)
    values, gradients = (
        [
            part.view(shape)
            for part, shape in zip(each.split(list(map(math.prod, shapes))), shapes, strict=True)
        ]
        for each in (flat, flat.grad)
    )
    for index, value in enumerate(values):
        bound = math.sqrt(6 / sum(sizes[index // 2 : index // 2 + 2]))  # Glorot's
        value.uniform_(-bound, bound, generator=random)
    probe, optimiser = Probe(values[::2], values[1::2], []), torch.optim.Adam([flat], fused=True)

    x, y = torch.from_numpy(features), torch.from_numpy(labels)
    share = (
        len(labels) / np.count_nonzero(counts) / counts[labels]
        if balanced
        else np.ones(len(labels))
    )
    importance = torch.from_numpy(share).float()
    best, stalled = math.inf, 0
    while len(probe.losses) < epochs and stalled <= _PATIENCE:
        total = 0.0
        for batch in torch.randperm(len(x), generator=random).split(_BATCH):
            total += _backpropagate(
                probe, x.index_select(0, batch), y[batch], importance[batch], gradients
            )
            optimiser.step()
        probe.losses.append(total / len(x))
        stalled = stalled + 1 if probe.losses[-1] > best - _TOLERANCE else 0
        best = min(best, probe.losses[-1])
    return probe


def _backpropagate(
    probe: Probe, x: Tensor, y: Tensor, importance: Tensor, gradients: list[Tensor]
) -> float:
    """Fill in the gradient of the batch's mean loss; return its total loss."""
    *inputs, logits = probe.activations(x)
    log_p, truth, scale = logits.log_softmax(dim=1), y[:, None], importance[:, None]
    loss = -float(log_p.gather(1, truth)[:, 0] @ importance)
    delta = log_p.exp_().mul_(scale).scatter_add_(1, truth, -scale).div_(len(x))
    for index in reversed(range(len(inputs))):
        weight = probe.weights[index]
        loss += _L2 / 2 * float(weight.view(-1) @ weight.view(-1))
        by_weight = product(delta.T.contiguous(), inputs[index].T)
        torch.add(by_weight, weight, alpha=_L2 / len(x), out=gradients[2 * index])
        torch.sum(delta, dim=0, out=gradients[2 * index + 1])
        if index:
            delta = (delta @ weight).mul_(inputs[index].sign())
    return loss
