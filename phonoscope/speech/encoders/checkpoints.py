"""Finding a model's files, in a folder or on the Hugging Face Hub."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from phonoscope.engine.keys import file_hash, key_of
from phonoscope.errors import UsageError

UNTRAINED = "untrained:"
_SEED = " untrained, seed "
_SAFE_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
# Older hub checkpoints have nothing else; torch reads them with `weights_only`.
_TORCH_WEIGHTS = ("pytorch_model.bin", "pytorch_model-*-of-*.bin")


class UnloadableModelError(UsageError):
    def __init__(self, model: str, problem: str) -> None:
        super().__init__(model, problem)  # unchanged, so that the error can be pickled

    def __str__(self) -> str:
        return "Cannot load the model '{}' that phonoscope.toml names: {}".format(*self.args)


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    revision: str  # the hub's commit, or a hash of the folder's files
    untrained_seed: int | None = None


def local_files(root: Path, name: str) -> list[Path]:
    folder = _folder(root, name)
    return sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")])


def find_checkpoint(
    root: Path, name: str, revision: str | None = None, seed: int = 0
) -> Checkpoint:
    """`revision`, where known, is what an earlier call found, and then holds the seed."""
    if not name.startswith(UNTRAINED):
        return _find(root, name, revision, with_weights=True)
    source, _, drawn = revision.partition(_SEED) if revision else (None, "", "")
    found = _find(root, name, source, with_weights=False)
    number = int(drawn.split()[0]) if drawn else seed
    revision = f"{found.revision}{_SEED}{number} {weights_drawn_by()}"
    return Checkpoint(name, found.folder, revision, number)


@cache
def weights_drawn_by() -> str:
    """The same seed gives other weights in other versions of these."""
    return " ".join(f"{library} {version(library)}" for library in ("torch", "transformers"))


def _find(root: Path, name: str, revision: str | None, with_weights: bool) -> Checkpoint:
    folder = _folder(root, name)
    if folder.is_dir():
        if with_weights and not _holds(folder, _SAFE_WEIGHTS):
            raise UnloadableModelError(
                name,
                f"{folder} has no model.safetensors. Pickled weights are not read; "
                "write the folder with transformers' save_pretrained().",
            )
        found = key_of([(path.name, file_hash(path)) for path in local_files(root, name)])
        if revision not in (None, found):
            raise UnloadableModelError(name, "its files have just changed. Run the study again.")
        return Checkpoint(name, folder, found)
    repository, _, pinned = name.removeprefix(UNTRAINED).partition("@")
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", repository):
        raise UnloadableModelError(name, f"there is no folder {folder}.")
    choices = (_SAFE_WEIGHTS, _TORCH_WEIGHTS) if with_weights else (("config.json",),)
    snapshot = _snapshot(name, repository, revision or pinned or None, choices)
    return Checkpoint(name, snapshot, snapshot.name)


def _folder(root: Path, name: str) -> Path:
    return root / Path(name.removeprefix(UNTRAINED)).expanduser()


def _holds(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _snapshot(
    name: str, repository: str, revision: str | None, choices: tuple[tuple[str, ...], ...]
) -> Path:
    """A copy that is already here wins, so that runs work offline and the revision holds still."""
    from huggingface_hub import snapshot_download

    problem = "it has no weights that transformers can read"
    for offline in (True, False):
        for weights in choices:
            try:
                found = snapshot_download(
                    repository,
                    revision=revision,
                    allow_patterns=["*.json", *weights],
                    local_files_only=offline,
                )
            except Exception as error:  # the hub's errors share no base class
                if offline:
                    continue
                problem = str(error).strip().splitlines()[0]
                break
            if _holds(Path(found), weights) and _holds(Path(found), ("*processor_config.json",)):
                return Path(found)
    raise UnloadableModelError(
        name,
        "it is not a folder, and no speech model of that id could be downloaded. "
        f"Check the spelling and the connection. ({problem})",
    )
