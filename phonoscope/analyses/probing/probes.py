"""Training probes: for each model and layer, the real task and its controls."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonoscope.arrays import Floats
from phonoscope.engine.cache import Cache, costly_key
from phonoscope.engine.keys import bytes_hash
from phonoscope.engine.workers import threads
from phonoscope.speech.corpora.layout import TEST, TRAIN
from phonoscope.speech.encoders.spectral import SPECTRAL

from .embeddings import Vectors, with_files
from .linear import RIDGE, ridge, standardise

RANDOM = "random_features"
_DRIFT = 1e-2  # what rounding grows to on another processor, in the loss and in the answers
# With few examples 200 epochs are few steps, which would leave narrow baselines most undertrained.
_LEAST_STEPS = 4_000
_PROBES = pl.Schema(
    {
        **dict.fromkeys(("model", "probe", "task"), pl.String()),
        **dict.fromkeys(("layer", "epochs"), pl.Int64()),
        "final_loss": pl.Float64(),
        "predicted": pl.List(pl.String),
    }
)
_TARGET_PROBES = pl.Schema({"target": pl.String(), **_PROBES, "estimated": pl.List(pl.Float64)})


@dataclass(frozen=True)
class _Problem:
    train: Vectors
    test: Vectors
    answers: dict[str, Any]  # for each task, the real one first: each training example's
    standardises: bool
    balanced: bool
    seed: int
    least_steps: int = 0

    def solve(self, layer: int, kind: str, key: str) -> pl.DataFrame:
        import torch

        from .classifier import BATCH, HIDDEN, MAX_EPOCHS, fit

        # Dead units' moments decay into denormal numbers, which are many times slower.
        torch.set_flush_denormal(True)
        seen, unseen = self.train.at(layer), self.test.at(layer)
        if self.standardises:
            standardise(seen, unseen)
        rows: list[tuple[str, str, int, float, list[Any]]] = []
        for task, answers in self.answers.items():
            epochs = max(MAX_EPOCHS, self.least_steps // math.ceil(len(seen) / BATCH))
            if task == RANDOM:
                _randomise(seen, unseen, self.seed)
                epochs = rows[0][2]  # as the real probe had: memorising for longer tells nothing
            if kind == RIDGE:
                estimates, loss = ridge(seen, answers, unseen)
                rows.append((key, task, 0, loss, estimates.tolist()))
            else:
                probe = fit(seen, answers, HIDDEN[kind], self.seed, self.balanced, epochs)
                predicted = probe.predict(unseen).tolist()
                rows.append((key, task, len(probe.losses), probe.losses[-1], predicted))
        return pl.DataFrame(
            rows, ["key", "task", "epochs", "final_loss", "predicted"], orient="row"
        )


def train_probes(
    cache: Cache,
    models: pl.DataFrame,
    segments: pl.DataFrame,
    embeddings: pl.DataFrame,
    kinds: list[str],
    balanced: bool,
    seed: int,
) -> Iterator[pl.DataFrame]:
    """Of phones."""
    yield _PROBES.to_frame()
    names, seen = segments["phone"].unique().sort(), segments.filter(split=TRAIN)
    phones, controls = (_numbered(seen[each], names) for each in ("phone", "control_phone"))
    answers = {"phone": phones, "control_task": controls, RANDOM: phones}
    for model in models.iter_rows(named=True) if kinds else ():
        rows = with_files(segments, embeddings, model["model"])
        # A network's layers are probed as they are, as in the paper. Spectra have no such scale.
        standardises = model["model"] in SPECTRAL
        data = _content(rows, "phone", "control_phone") + " standardised" * standardises
        problem = _Problem(*_sides(cache.root, model, rows), answers, standardises, balanced, seed)
        yield _trained(cache, "probes", model, problem, data, kinds).with_columns(_named(names))


def train_target_probes(
    cache: Cache,
    models: pl.DataFrame,
    examples: pl.DataFrame,
    embeddings: pl.DataFrame,
    kinds: list[str],
    balanced: bool,
    seed: int,
) -> Iterator[pl.DataFrame]:
    """Of every other target."""
    yield _TARGET_PROBES.to_frame()
    for (target,), own in examples.group_by("target", maintain_order=True):
        names, seen = own["label"].drop_nulls().unique().sort(), own.filter(split=TRAIN)
        is_number = names.is_empty()
        truth = seen["value"].to_numpy() if is_number else _numbered(seen["label"], names)
        columns = (
            [pl.col("predicted").alias("estimated"), pl.lit(None).alias("predicted")]
            if is_number
            else [_named(names), pl.lit(None).alias("estimated")]
        )
        for model in models.iter_rows(named=True):
            rows = with_files(own, embeddings, model["model"])
            sides, data = _sides(cache.root, model, rows), _content(rows, "label", "value")
            problem = _Problem(
                *sides, {"real": truth, RANDOM: truth}, True, balanced, seed, _LEAST_STEPS
            )
            its_kinds = [RIDGE] if is_number else kinds
            found = _trained(cache, "target_probes", model, problem, data, its_kinds)
            found = found.with_columns(*columns, target=pl.lit(target))
            yield found.select(*_TARGET_PROBES).cast(_TARGET_PROBES)


def _numbered(labels: pl.Series, names: pl.Series) -> Any:
    return labels.cast(pl.Enum(names)).to_physical().cast(pl.Int64).to_numpy(writable=True)


def _named(names: pl.Series) -> pl.Expr:
    return pl.col("predicted").list.eval(pl.element().replace_strict(range(len(names)), names))


def _content(rows: pl.DataFrame, *answers: str) -> str:
    return bytes_hash(rows.select("file", "vector", "split", *answers).write_csv().encode())


def _sides(root: Path, model: Mapping[str, Any], rows: pl.DataFrame) -> tuple[Vectors, Vectors]:
    train, test = (Vectors.of(root, rows.filter(split=s), model["width"]) for s in (TRAIN, TEST))
    return train, test


def _trained(
    cache: Cache,
    ledger: str,
    model: Mapping[str, Any],
    problem: _Problem,
    data: str,
    kinds: list[str],
) -> pl.DataFrame:
    """Each kind of probe at each layer, trained unless it is stored."""
    places = {
        costly_key(data, layer, kind, problem.balanced, problem.seed): (layer, kind)
        for layer in range(model["layers"])
        for kind in kinds
    }
    stored = cache.rows

    def work(key: str, name: str) -> Callable[[], pl.DataFrame]:
        return partial(problem.solve, *places[key], name)

    def comes_out_the_same(key: str, name: str) -> bool:
        again, before = cache.workers.run(work(key, name), threads), stored.rows([name])
        # The controls fit noise, so only the real task is steady enough to compare.
        (loss_a, a), (loss_b, b) = (t["final_loss", "predicted"].row(0) for t in (again, before))
        differ = ~np.isclose(a, b, rtol=0, atol=_DRIFT * np.std(b) * (places[key][1] == RIDGE))
        return bool(np.isclose(loss_a, loss_b, _DRIFT) and differ.mean() <= _DRIFT)

    groups = {key: kind for key, (_, kind) in places.items()}
    names = cache.costly(ledger, groups, stored.__contains__, comes_out_the_same)
    due = [(name, work(key, name)) for key, name in names.items() if name not in stored]
    cache.log.count("trained", len(due) * len(problem.answers))
    if due:
        problem.train.verify()
        problem.test.verify()
        for _, trained in cache.log.tracked(cache.workers.spread(due, threads), len(due)):
            stored.add(trained)
    rows = [(model["model"], *places[key], name) for key, name in names.items()]
    table = pl.DataFrame(rows, ["model", "layer", "probe", "key"], orient="row")
    return table.join(stored.rows(table["key"]), "key", maintain_order="left_right").select(
        *_PROBES
    )


def _randomise(seen: Floats, unseen: Floats, seed: int) -> None:
    """In place, within each column's range."""
    low, high, random = seen.min(axis=0), seen.max(axis=0), np.random.default_rng(seed)
    for features in (seen, unseen):
        random.random(out=features, dtype=np.float32)
        features *= high - low
        features += low
