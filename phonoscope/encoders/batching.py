"""Keeping every core busy with a bounded number of clips in memory."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from typing import TypeVar

from ..storage.activation_store import Encoding
from .encoder import Clip, Encoder

Name = TypeVar("Name")
Item = TypeVar("Item")
Result = TypeVar("Result")
_BATCH_FRAMES = 800  # enough rows for full-speed matrix products


def encode_all(
    encoder: Encoder, clips: Iterable[tuple[Name, Clip]], save: Callable[[Name, Encoding], None]
) -> None:
    """Encode named clips, calling `save` from worker threads while this one decodes audio."""

    def work(batch: list[tuple[Name, Clip]]) -> None:
        encodings = encoder.encode([clip for _, clip in batch])
        for (name, _), encoding in zip(batch, encodings, strict=True):
            save(name, encoding)

    for _ in on_all_cores(work, _batches(clips, _BATCH_FRAMES * encoder.traits.hop_samples)):
        pass


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results as they finish. Items are drawn only a little ahead of the workers."""
    with _one_thread_each() as workers:
        pool = ThreadPoolExecutor(workers)
        try:
            running: set[Future[Result]] = set()
            for item in items:
                running.add(pool.submit(work, item))
                if len(running) > workers + 1:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            yield from (future.result() for future in as_completed(running))
        finally:
            pool.shutdown(cancel_futures=True)


def _batches(clips: Iterable[tuple[Name, Clip]], samples: int) -> Iterator[list[tuple[Name, Clip]]]:
    batch: list[tuple[Name, Clip]] = []
    size = 0
    for named in clips:
        batch.append(named)
        size += len(named[1].samples)
        if size >= samples:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@contextmanager
def _one_thread_each() -> Iterator[int]:
    """One single-threaded worker a core beats one team: small operations do not parallelise."""
    torch = sys.modules.get("torch")
    if torch is None:  # a spectral baseline
        yield 1
        return
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield cores
    finally:
        torch.set_num_threads(cores)
