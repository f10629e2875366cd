"""The probes: scikit-learn's MLPClassifier with its defaults, in float32 and with torch's draws.

A linear probe is the same classifier without a hidden layer. The steps are in NumPy, since a small
probe's step takes less time than torch needs to dispatch it.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from phonoscope.arrays import Floats, Indices

HIDDEN = {"mlp": (200,), "linear": ()}
MAX_EPOCHS = 200
BATCH = 200
_L2 = 1e-4
_RATE, _MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 1e-3, 0.9, 0.999, 1e-8  # Adam's
_TOLERANCE, _PATIENCE = 1e-4, 10  # stop after this many epochs that improve the loss by less


@dataclass(frozen=True)
class Probe:
    weights: list[Floats]  # (out, in)
    biases: list[Floats]
    losses: list[float]  # by epoch

    def activations(self, inputs: Floats) -> list[Floats]:
        """The inputs, each hidden layer, and the logits."""
        found = [inputs]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            found.append(values := found[-1] @ weight.T)
            values += bias
            if weight is not self.weights[-1]:
                np.maximum(values, 0, out=values)
        return found

    def predict(self, features: Floats) -> Indices:
        return np.asarray(self.activations(features)[-1].argmax(axis=1))


class _Adam:
    def __init__(self, values: Floats) -> None:
        self._values, self._steps = values, 0
        # Both moments lack their factor of 1 - decay, which saves two passes at each step.
        self._sum, self._squares = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Floats) -> None:
        """It overwrites the gradient."""
        self._steps += 1
        self._sum *= _MEAN_DECAY
        self._sum += gradient
        self._squares *= _SQUARE_DECAY
        self._squares += np.square(gradient, out=gradient)
        to_mean, to_square = ((1 - d) / (1 - d**self._steps) for d in (_MEAN_DECAY, _SQUARE_DECAY))
        change = np.sqrt(self._squares, out=gradient)
        change += _EPSILON / math.sqrt(to_square)
        np.divide(self._sum, change, out=change)
        change *= _RATE * to_mean / math.sqrt(to_square)
        self._values -= change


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
    *ends, size = np.cumsum([math.prod(shape) for shape in shapes])
    flat, gradient = np.empty((2, size), np.float32)  # flat, so that Adam takes all at once
    values, gradients = (
        list(map(np.reshape, np.split(each, ends), shapes, strict=True))
        for each in (flat, gradient)
    )
    for index, value in enumerate(values):
        bound = math.sqrt(6 / sum(sizes[index // 2 : index // 2 + 2]))  # Glorot's
        torch.from_numpy(value).uniform_(-bound, bound, generator=random)
    probe, optimiser = Probe(values[::2], values[1::2], []), _Adam(flat)

    share = len(labels) / np.count_nonzero(counts) / counts[labels]
    importance = (share if balanced else np.ones_like(share)).astype(np.float32)
    best, stalled = math.inf, 0
    while len(probe.losses) < epochs and stalled <= _PATIENCE:
        total, order = 0.0, torch.randperm(len(labels), generator=random).numpy()
        for rows in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
            total += _backpropagate(
                probe, features[rows], labels[rows], importance[rows], gradients
            )
            optimiser.step(gradient)
        probe.losses.append(total / len(labels))
        stalled = stalled + 1 if probe.losses[-1] > best - _TOLERANCE else 0
        best = min(best, probe.losses[-1])
    return probe


def _backpropagate(
    probe: Probe, x: Floats, y: Indices, importance: Floats, gradients: list[Floats]
) -> float:
    """Fill in the gradient of the batch's mean loss; return its total loss."""
    *inputs, logits = probe.activations(x)
    logits -= logits.max(axis=1, keepdims=True)
    delta, truth, scale = np.exp(logits), (np.arange(len(y)), y), importance / len(y)
    totals = delta.sum(axis=1)
    loss = float((np.log(totals) - logits[truth]) @ importance)
    delta *= (scale / totals)[:, None]
    delta[truth] -= scale
    for index in reversed(range(len(inputs))):
        weight, by_weight = probe.weights[index], gradients[2 * index]
        loss += _L2 / 2 * float(np.vdot(weight, weight))
        np.matmul(delta.T, inputs[index], out=by_weight)
        by_weight += _L2 / len(y) * weight
        delta.sum(axis=0, out=gradients[2 * index + 1])
        if index:
            delta = delta @ weight
            delta *= inputs[index] > 0
    return loss
