"""Running a model on the clips whose results are not stored yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DamagedFileError
from ..pipeline.job import Job
from ..storage.activation_store import Encoding, read_encoding, write_encoding
from ..study.folder import Study
from .batching import encode_all
from .catalogue import load_encoder
from .encoder import Clip

# Raise this whenever a change to audio/, encoders/, or how a study makes its clips or pools their
# frames, alters what is stored.
ACTIVATIONS_VERSION = 1


@dataclass(frozen=True)
class Wanted:
    duration_s: float
    clip: Callable[[], Clip]
    reduce: Callable[[Encoding], Encoding] | None = None  # before storing


def activation_path(study: Study, key: str) -> Path:
    return study.store / "activations" / key[:2] / f"{key}.arrow"


def store_missing(job: Job, model: Mapping[str, Any], wanted: Mapping[Path, Wanted]) -> None:
    """Afterwards every path holds a whole file that the job keeps. Clips are read in order."""
    missing = {path: each for path, each in wanted.items() if not is_stored(job, path)}
    job.count("computed", len(missing))
    if not missing:
        return
    advance = job.progress(sum(each.duration_s for each in missing.values()))

    def save(path: Path, encoding: Encoding) -> None:
        reduce = missing[path].reduce
        write_encoding(path, reduce(encoding) if reduce else encoding)
        job.keep(path)
        advance(missing[path].duration_s)

    encoder = load_encoder(job.study, model["model"], model["revision"])
    encode_all(encoder, ((path, each.clip()) for path, each in missing.items()), save)


def is_stored(job: Job, path: Path) -> bool:
    """Whether the file is there and whole; if so, the job keeps it."""
    if not job.is_untouched(path):
        try:
            read_encoding(path)
        except DamagedFileError:
            return False
    job.keep(path)
    return True
