"""The table of probes: for each model and layer, the real task and its two controls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ..arrays import Floats, Indices
from ..compute.spreading import spread, threads
from ..corpora.layout import TEST, TRAIN
from ..pipeline.job import Job
from ..storage.activation_store import read_encoding
from ..storage.keys import bytes_hash, key_of

# Raise this whenever a change to classifier.py or this file alters predictions.
_PROBES_VERSION = 1
_TASKS = ("phone", "control_task", "random_features")


@dataclass(frozen=True)
class Examples:
    """One side of the split."""

    files: list[tuple[Path, Indices]]  # and which of each file's vectors
    phones: Indices
    control_phones: Indices

    def features(self, layer: int, width: int) -> Floats:
        """One layer at a time: all of them would not fit in memory."""
        found, start = np.empty((len(self.phones), width), np.float32), 0
        for path, vectors in self.files:
            found[start : start + len(vectors)] = read_encoding(path, verify=False).layers[
                layer, vectors
            ]
            start += len(vectors)
        return found


def probes(job: Job, kinds: list[str], balanced: bool, seed: int) -> Iterator[pl.DataFrame]:
    segments, stored = job.table("phone_segments"), job.row_cache()
    names = segments["phone"].unique().sort()
    for model in job.table("models").iter_rows(named=True):
        files = job.table("phone_embeddings").filter(model=model["model"])
        rows = segments.join(files, ["path", "window"], maintain_order="left")
        train, test = (_examples(job, rows.filter(split=side), names) for side in (TRAIN, TEST))
        data = bytes_hash(
            rows.select("file", "vector", "split", "phone", "control_phone").write_csv().encode()
        )
        keys = {
            (layer, kind): key_of(_PROBES_VERSION, data, layer, kind, balanced, seed)
            for layer in range(model["layers"])
            for kind in kinds
        }
        due = {place: key for place, key in keys.items() if key not in stored}
        job.count("trained", len(due) * len(_TASKS))
        if due:
            import torch  # noqa: F401  (before the workers are counted)

            for path, _ in train.files + test.files:
                read_encoding(path)
            work = partial(_train, train, test, model["width"], balanced, seed)
            tasks = ((key, partial(work, *place, key)) for place, key in due.items())
            for _, trained in job.tracked(spread(job.study, tasks, threads), len(due)):
                stored.add(trained)
        places = pl.DataFrame(
            [(*place, key) for place, key in keys.items()], ["layer", "probe", "key"], orient="row"
        )
        yield places.join(stored.rows(places["key"]), "key", maintain_order="left_right").select(
            pl.lit(model["model"]).alias("model"),
            *("probe", "task", "layer", "epochs", "final_loss"),
            pl.col("predicted").list.eval(pl.element().replace_strict(range(len(names)), names)),
        )


def _examples(job: Job, rows: pl.DataFrame, names: Sequence[str] | pl.Series) -> Examples:
    files = rows.group_by("path", "window", "file", maintain_order=True).agg("vector")
    phones, controls = (
        rows[column].cast(pl.Enum(names)).to_physical().cast(pl.Int64).to_numpy(writable=True)
        for column in ("phone", "control_phone")
    )
    paths = [
        (job.study.root / file, np.array(vectors))
        for file, vectors in files["file", "vector"].rows()
    ]
    return Examples(paths, phones, controls)


def _train(
    train: Examples,
    test: Examples,
    width: int,
    balanced: bool,
    seed: int,
    layer: int,
    kind: str,
    key: str,
) -> pl.DataFrame:
    import torch

    from .classifier import HIDDEN, MAX_EPOCHS, fit

    # Dead units' moments decay into denormal numbers, which are many times slower.
    torch.set_flush_denormal(True)
    seen, unseen = train.features(layer, width), test.features(layer, width)
    rows: list[tuple[str, str, int, float, list[int]]] = []
    for task in _TASKS:
        epochs = MAX_EPOCHS
        if task == "random_features":
            low, high, random = seen.min(axis=0), seen.max(axis=0), np.random.default_rng(seed)
            for features in (seen, unseen):
                random.random(out=features, dtype=np.float32)
                features *= high - low
                features += low
            epochs = rows[0][2]  # as the real probe had: memorising noise for longer tells nothing
        labels = train.control_phones if task == "control_task" else train.phones
        probe = fit(seen, labels, HIDDEN[kind], seed, balanced, epochs)
        rows.append(
            (key, task, len(probe.losses), probe.losses[-1], probe.predict(unseen).tolist())
        )
    return pl.DataFrame(rows, ["key", "task", "epochs", "final_loss", "predicted"], orient="row")
