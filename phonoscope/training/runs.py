"""Many training runs, each keyed by its content and done only once."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..pipeline.job import Job
from ..storage.files import read_record, write_record

# A run is called with its checkpoint's path and a device, in another process, and returns JSON.
Run = Callable[[Path, str], Any]


def results_of(
    job: Job, runs: Mapping[str, tuple[int, Callable[[], Run]]], device: str
) -> dict[str, Any]:
    """By key. Each entry gives the run's number of steps, and makes the run when it is due."""
    folder = job.study.store / "cache" / "training"
    due = [key for key in runs if read_record(folder / f"{key}.json") is None]
    job.count("trained", len(due))
    if due:
        _train(job, {key: runs[key] for key in due}, folder, _chosen(device))
    for key in runs:
        job.keep(folder / f"{key}.json")
        if (weights := folder / f"{key}.safetensors").exists():
            job.keep(weights)
    return {key: read_record(folder / f"{key}.json") for key in runs}


def _chosen(device: str) -> str:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("phonoscope.toml: device is 'cuda', but torch finds no such GPU.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def _train(
    job: Job, runs: Mapping[str, tuple[int, Callable[[], Run]]], folder: Path, device: str
) -> None:
    import torch

    from ..pipeline.sidecar import process_pool

    # One thread for each run, so that its result does not depend on the number of cores.
    workers = min(len(runs), torch.get_num_threads() if device == "cpu" else 1)
    advance = job.progress(sum(steps for steps, _ in runs.values()))
    waiting, reported = list(runs)[::-1], dict.fromkeys(runs, 0)
    running: dict[Future[Any], str] = {}
    pool = process_pool(workers)
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                key = waiting.pop()
                running[
                    pool.submit(_alone, runs[key][1](), folder / f"{key}.safetensors", device)
                ] = key
            done, _ = wait(running, timeout=2, return_when=FIRST_COMPLETED)
            for key in running.values():
                step = _step_of(folder / f"{key}.safetensors")
                advance(step - reported[key])
                reported[key] = step
            for future in done:
                write_record(folder / f"{running.pop(future)}.json", future.result())
    finally:
        pool.shutdown(kill_workers=True)


def _alone(run: Run, checkpoint: Path, device: str) -> Any:
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.allow_tf32 = False
    return run(checkpoint, device)


def _step_of(checkpoint: Path) -> int:
    from safetensors import SafetensorError, safe_open

    with (
        suppress(OSError, SafetensorError, ValueError, KeyError),
        safe_open(checkpoint, "np") as stored,
    ):
        return int(json.loads(stored.metadata()["curve"])[-1]["step"])
    return 0
