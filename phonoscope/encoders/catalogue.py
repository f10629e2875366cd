"""From the names in `models` to encoders."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import polars as pl

from ..pipeline.job import Job
from ..study.folder import Study
from .checkpoints import Checkpoint, find_checkpoint, local_files
from .encoder import Encoder


def model_files(study: Study) -> list[Path]:
    return [path for name in study.settings.models for path in local_files(study, name)]


def models(job: Job, names: list[str]) -> pl.DataFrame:
    rows = []
    for name in names:
        checkpoint = find_checkpoint(job.study, name)
        traits = _load(checkpoint).traits
        rows.append({"model": name, "revision": checkpoint.revision, **asdict(traits)})
    return pl.DataFrame(rows)


def load_encoder(study: Study, name: str, revision: str) -> Encoder:
    return _load(find_checkpoint(study, name, revision))


@lru_cache(maxsize=1)  # one model in memory at a time
def _load(checkpoint: Checkpoint) -> Encoder:
    from .pretrained import load_pretrained

    return load_pretrained(checkpoint)
