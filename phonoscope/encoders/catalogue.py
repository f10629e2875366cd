"""From the names in `models` to encoders."""

from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path

import polars as pl

from ..pipeline.job import Job
from ..storage.keys import code_version
from ..study.folder import Study
from .checkpoints import UNTRAINED, Checkpoint, find_checkpoint, local_files
from .encoder import Encoder
from .spectral import SPECTRAL, SpectralEncoder


def model_files(study: Study) -> list[Path]:
    return [path for name in study.settings.models for path in local_files(study, name)]


def models(job: Job, names: list[str], seed: int, drawn_by: str) -> pl.DataFrame:
    """`seed` and `drawn_by` are in untrained models' revisions, and so must be in the key."""
    rows = []
    for name in names:
        revision = name if name in SPECTRAL else find_checkpoint(job.study, name).revision
        traits = job.memo(
            [code_version(), revision],
            partial(_traits, job.study, name, revision),
        )
        is_baseline = name in SPECTRAL or name.startswith(UNTRAINED)
        rows.append({"model": name, "revision": revision, "is_baseline": is_baseline, **traits})
    return pl.DataFrame(rows)


def _traits(study: Study, name: str, revision: str) -> dict[str, object]:
    return asdict(load_encoder(study, name, revision).traits)


def load_encoder(study: Study, name: str, revision: str) -> Encoder:
    if name in SPECTRAL:
        return SpectralEncoder(name)
    return _load(find_checkpoint(study, name, revision))


@lru_cache(maxsize=1)  # one model in memory at a time
def _load(checkpoint: Checkpoint) -> Encoder:
    from .pretrained import load_pretrained

    return load_pretrained(checkpoint)
