"""A process that loads the model early, for re-runs with only a few new clips.

Importing torch is then most of the work, and this way it overlaps with starting the run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..errors import PhonoscopeError, UsageError
from ..pipeline.build import Build
from ..pipeline.receipt import Receipt, table_path
from ..pipeline.sidecar import process_pool
from ..storage.activation_store import Encoding
from ..study.folder import Study
from .catalogue import load_encoder
from .encoder import Clip


@dataclass(frozen=True)
class Standby:
    MAX_AUDIO_S = 20

    study: Study
    pool: Any

    @classmethod
    def start(cls, build: Build) -> "Standby | None":
        """Only if the study has been run before and its audio has changed since."""
        import polars as pl

        if "activations" not in build.pipeline.steps or not Receipt.read(
            build.study, "activations"
        ):
            return None
        if build.is_intact(["audio_inventory"]) or not build.is_intact(["models"]):
            return None
        standby = cls(build.study, process_pool(1))
        first = pl.read_parquet(table_path(build.study, "models").read_bytes()).row(0, named=True)
        standby.pool.submit(_encode, build.study, first, [])
        return standby

    def encode(self, model: Mapping[str, Any], clips: Sequence[Clip]) -> list[Encoding]:
        future = self.pool.submit(_encode, self.study, model, clips)
        for module in ("pandas", "phonoscope.figures.curves"):  # needed next; this process is idle
            import_module(module)
        encodings: list[Encoding] = future.result()
        return encodings

    def stop(self) -> None:
        self.pool.shutdown(kill_workers=True)


def _encode(study: Study, model: Mapping[str, Any], clips: Sequence[Clip]) -> list[Encoding]:
    try:
        encoder = load_encoder(study, model["model"], model["revision"])
    except PhonoscopeError as error:  # as a class that survives pickling
        raise UsageError(str(error)) from None
    return encoder.encode(clips) if clips else []
