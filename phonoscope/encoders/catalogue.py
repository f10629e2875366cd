"""From the names in `models` to encoders."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl

from ..compute.devices import chosen_device
from ..compute.spreading import on_a_worker
from ..pipeline.job import Job
from ..storage.keys import code_version
from ..study.folder import Study
from .checkpoints import UNTRAINED, find_checkpoint, local_files
from .encoder import Encoder
from .spectral import SPECTRAL, SpectralEncoder

FLOAT32 = "float32"
_loaded: dict[tuple[str, str, str], Encoder] = {}
_loading = Lock()


def model_files(study: Study) -> list[Path]:
    return [path for name in study.settings.models for path in local_files(study, name)]


def models(job: Job, names: list[str], seed: int, drawn_by: str, precision: str) -> pl.DataFrame:
    """`seed` and `drawn_by` are in untrained models' revisions, and so must be in the key."""
    rows = []
    for name in names:
        revision = name if name in SPECTRAL else find_checkpoint(job.study, name).revision
        traits = job.memo(
            [code_version(), revision],
            partial(on_a_worker, job.study, partial(_traits, job.study, name, revision)),
        )
        is_baseline = name in SPECTRAL or name.startswith(UNTRAINED)
        rows.append(
            {
                "model": name,
                "revision": revision,
                "precision": FLOAT32 if name in SPECTRAL else precision,
                "is_baseline": is_baseline,
                **traits,
            }
        )
    return pl.DataFrame(rows)


def _traits(study: Study, name: str, revision: str) -> dict[str, object]:
    return asdict(load_encoder(study, name, revision).traits)


def activations_key(model: Mapping[str, Any]) -> str:
    """What a model's activations depend on, from its row in `models`."""
    return f"{model['revision']} {model['precision']}"


def load_encoder(study: Study, name: str, revision: str, precision: str = FLOAT32) -> Encoder:
    """On the study's device. One model stays in memory, for all threads."""
    if name in SPECTRAL:
        return SpectralEncoder(name)
    key = (revision, study.settings.compute.device, precision)
    with _loading:
        if key not in _loaded:
            from .placed import PlacedEncoder
            from .pretrained import load_pretrained

            _loaded.clear()
            device = chosen_device(study.settings.compute.device)
            inner = load_pretrained(find_checkpoint(study, name, revision), device)
            _loaded[key] = PlacedEncoder(inner, device, precision)
        return _loaded[key]
