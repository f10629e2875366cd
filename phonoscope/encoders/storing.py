"""Running a model on the clips whose results are not stored yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DamagedFileError
from ..pipeline.job import Job
from ..storage.activation_store import Encoding, read_encoding, write_encoding
from ..storage.keys import file_hash
from .batching import encode_all
from .encoder import Clip

# Raise this whenever a change to audio/, encoders/, or how a study makes its clips or pools their
# frames, alters what is stored.
ACTIVATIONS_VERSION = 1
Reduce = Callable[[Encoding], Encoding]


@dataclass(frozen=True)
class Wanted:
    duration_s: float
    clip: Callable[[], Clip]
    reduce: Reduce | None = None  # before storing, on the worker


def store_missing(job: Job, model: Mapping[str, Any], wanted: Mapping[Path, Wanted]) -> None:
    """Afterwards every path holds a whole file that the job keeps. Clips are read in order."""
    missing = {path: each for path, each in wanted.items() if not is_stored(job, path)}
    job.count("computed", len(missing))
    if not missing:
        return
    advance = job.progress(sum(each.duration_s for each in missing.values()))
    clips = (((path, each.reduce), each.clip()) for path, each in missing.items())
    for path, content in encode_all(job.study, model, clips, _store):
        job.keep(path, content)
        advance(missing[path].duration_s)


def _store(place: tuple[Path, Reduce | None], encoding: Encoding) -> tuple[Path, str]:
    path, reduce = place
    write_encoding(path, reduce(encoding) if reduce else encoding)
    return path, file_hash(path)


def is_stored(job: Job, path: Path) -> bool:
    """Whether the file is there and whole; if so, the job keeps it."""
    if not job.is_untouched(path):
        try:
            read_encoding(path)
        except DamagedFileError:
            return False
    job.keep(path)
    return True
