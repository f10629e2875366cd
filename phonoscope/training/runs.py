"""Many training runs, each keyed by its content and done only once."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..compute.spreading import on_device, processes, spread
from ..pipeline.job import Job
from ..pipeline.receipt import has_hash
from ..storage.files import read_record, write_record
from ..storage.keys import file_hash
from ..study.folder import Study

# A run is called with its checkpoint's path and a device, in another process, and returns JSON.
Run = Callable[[Path, str], Any]


def checkpoint_of(study: Study, key: str) -> Path:
    return study.store / "cache" / "training" / key / "checkpoint.safetensors"


def results_of(job: Job, runs: Mapping[str, tuple[int, Callable[[], Run]]]) -> dict[str, Any]:
    """By key. Each entry gives the run's number of steps, and makes the run when it is due."""
    checkpoints = {key: checkpoint_of(job.study, key) for key in runs}
    due = {key: runs[key] for key in runs if not _is_finished(job, checkpoints[key])}
    job.count("trained", len(due))
    if due:
        _train(job, due)
    for checkpoint in checkpoints.values():
        for path in (*_weights(checkpoint), _record(checkpoint)):
            job.keep(path)
    return {key: read_record(_record(path))["result"] for key, path in checkpoints.items()}


def _record(checkpoint: Path) -> Path:
    return checkpoint.with_name("result.json")


def _weights(checkpoint: Path) -> list[Path]:
    return sorted(checkpoint.parent.glob("*.safetensors"))


def _is_finished(job: Job, checkpoint: Path) -> bool:
    """A run with a damaged file is cleared, and so starts afresh."""
    if (record := read_record(_record(checkpoint))) is None:
        return False
    files = {checkpoint.with_name(name): written for name, written in record["files"].items()}
    if all(job.is_untouched(path) or has_hash(path, written) for path, written in files.items()):
        return True
    for path in (*_weights(checkpoint), _record(checkpoint)):
        path.unlink()
    return False


def _train(job: Job, runs: Mapping[str, tuple[int, Callable[[], Run]]]) -> None:
    study, device = job.study, job.study.settings.compute.device
    advance = job.progress(sum(steps for steps, _ in runs.values()))
    reported = dict.fromkeys(runs, 0)

    def report() -> None:
        for key, (steps, _) in runs.items():
            if reported[key] < steps:
                step = _step_of(checkpoint_of(study, key))
                advance(step - reported[key])
                reported[key] = step

    tasks = (
        (key, partial(on_device, partial(make(), checkpoint_of(study, key)), device))
        for key, (_, make) in runs.items()
    )
    for key, result in spread(study, tasks, partial(processes, device), report):
        checkpoint = checkpoint_of(study, key)
        files = {path.name: file_hash(path) for path in _weights(checkpoint)}
        write_record(_record(checkpoint), {"result": result, "files": files})


def _step_of(checkpoint: Path) -> int:
    from safetensors import SafetensorError, safe_open

    with (
        suppress(OSError, SafetensorError, ValueError, KeyError),
        safe_open(checkpoint, "np") as stored,
    ):
        return int(json.loads(stored.metadata()["curve"])[-1]["step"])
    return 0
