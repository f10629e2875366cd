"""The tables of losses around each checkpoint. Every point is stored as soon as it is known."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ..compute.spreading import on_device, processes, spread
from ..pipeline.job import Job
from ..storage.files import read_record, write_record
from ..storage.keys import key_of
from ..training.examples import CHECKPOINTS, checkpoint_steps, weights_at
from ..training.runs import checkpoint_of
from .material import Material
from .subjects import Subject, TrainedSubject
from .variants import Variant

if TYPE_CHECKING:
    from .geometry import Objective

# Raise this whenever a change to geometry.py or to a subject alters a loss.
_SURFACES_VERSION = 2
_PLACE = {"variant": pl.String(), "seed": pl.Int64(), "checkpoint": pl.Int64()}
Place = tuple[str, int, int]


def landscape_points(
    job: Job, subjects: dict[str, Any], points: int, span: float, planes: int
) -> pl.DataFrame:
    half = points // 2
    axis = [round(span * index / half, 12) for index in range(-half, half + 1)]
    lines, due = {}, {}
    for place, subject in _subjects(job, **subjects):
        for plane, alpha in product(range(planes), axis):
            seeds = subjects["material"]["seed"], plane
            path = lines[*place, plane, alpha] = _path(job, subject, seeds, alpha)
            known = read_record(path) or {}
            if missing := [beta for beta in axis if repr(beta) not in known]:
                job.count("computed", len(missing))
                due[path] = partial(_walk_line, path, subject, seeds, alpha, missing)
    _run(job, due)
    rows = []
    for labels, path in lines.items():
        job.keep(path)
        line = read_record(path)
        rows += [(*labels, beta, *line[repr(beta)]) for beta in axis]
    numbers = dict.fromkeys(("alpha", "beta", "loss"), pl.Float64())
    schema = {**_PLACE, "plane": pl.Int64(), **numbers, "weights_unchanged": pl.Boolean()}
    return pl.DataFrame(rows, schema, orient="row")


def landscape_checkpoints(job: Job, subjects: dict[str, Any], hessian: bool) -> pl.DataFrame:
    seed = subjects["material"]["seed"] if hessian else None
    found = {place: (s, _path(job, s, seed)) for place, s in _subjects(job, **subjects)}
    due = {p: partial(_measure, p, s, seed) for s, p in found.values() if read_record(p) is None}
    job.count("computed", len(due))
    _run(job, due)
    for _, path in found.values():
        job.keep(path)
    return pl.DataFrame(
        [(*place, *read_record(path)) for place, (_, path) in found.items()],
        {**_PLACE, "checkpoint_loss": pl.Float64(), "top_eigenvalue": pl.Float64()},
        orient="row",
    )


def _subjects(
    job: Job, material: dict[str, Any], evolution: list[str], checkpoints: list[int]
) -> Iterator[tuple[Place, Subject]]:
    given = Material(job, **material)
    sample, steps = given.sample(is_pretrained=False), checkpoint_steps(given.size.steps)
    for run in job.table("landscape_runs").iter_rows(named=True):
        name, revision = run["variant"], run["revision"]
        if run["is_pretrained"]:
            yield (name, run["seed"], 100), given.pretrained(name, revision)
            continue
        variant = Variant.named(name)
        examples, content = given.examples(sample, variant), given.content(sample, name)
        for percent in sorted({100, *(checkpoints if name in evolution else ())}):
            step = steps[percent * CHECKPOINTS // 100 - 1]
            yield (
                (name, run["seed"], percent),
                TrainedSubject(
                    key_of(revision, step, content),
                    weights_at(checkpoint_of(job.study, revision), step),
                    variant,
                    given.size,
                    len(given.symbols),
                    examples,
                ),
            )


def _path(job: Job, subject: Subject, *parts: object) -> Path:
    name = key_of(_SURFACES_VERSION, subject.key, parts)
    return job.study.store / "cache" / job.step.name / f"{name}.json"


def _run(job: Job, due: Mapping[Path, Callable[[str], None]]) -> None:
    if due:
        device = job.study.settings.compute.device
        tasks = ((path, partial(on_device, work, device)) for path, work in due.items())
        list(job.tracked(spread(job.study, tasks, partial(processes, device)), len(due)))


@lru_cache(maxsize=1)  # a worker's next line is mostly of the same subject
def _loaded(subject: Subject, device: str) -> tuple["Objective", str]:
    objective = subject.objective(device)
    return objective, objective.fingerprint()


def _walk_line(
    path: Path,
    subject: Subject,
    seeds: tuple[int, int],
    alpha: float,
    betas: list[float],
    device: str,
) -> None:
    objective, as_loaded = _loaded(subject, device)
    first, second = objective.direction(*seeds, 0), objective.direction(*seeds, 1)
    line = read_record(path) or {}
    for beta in betas:
        loss = objective.loss_along((alpha, first), (beta, second))
        line[repr(beta)] = _finite(loss), objective.fingerprint() == as_loaded
        write_record(path, line)


def _measure(path: Path, subject: Subject, hessian_seed: int | None, device: str) -> None:
    loss, top = subject.own_loss(device), math.nan
    if hessian_seed is not None:
        top = _loaded(subject, device)[0].top_eigenvalue(hessian_seed)
    write_record(path, [_finite(loss), _finite(top)])


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
