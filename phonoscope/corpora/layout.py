"""Who speaks in a corpus's file, which side of the split it is on, and what lies beside it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..audio.decoding import AUDIO_SUFFIXES
from ..errors import PhonoscopeError, UsageError
from ..pipeline.job import Job
from ..storage.keys import key_of
from ..study.folder import Study, files_below
from ..study.text import label

TRAIN, TEST = "train", "test"
# Folders that sort files by kind or by use, and so name no speaker.
_KINDS = {
    "wav", "wavs", "flac", "audio", "clips", "lab", "labs", "labels", "phn", "txt", "textgrid",
    "textgrids", "aligned", "alignments", "data", TRAIN, TEST,
}  # fmt: skip


@dataclass(frozen=True)
class Corpus:
    root: Path
    audio: list[Path]
    _others: dict[tuple[str, str], list[Path]]  # by stem and suffix

    @classmethod
    def open(cls, study: Study, folder: str) -> "Corpus":
        root = corpus_folder(study, folder)
        if not root.is_dir():
            raise UsageError(f"phonoscope.toml: the corpus '{folder}' is not a folder ({root}).")
        audio, others = [], defaultdict(list)
        for path in files_below(root):
            if path.suffix.lower() in AUDIO_SUFFIXES:
                audio.append(path)
            else:
                others[label(path.stem).lower(), path.suffix.lower()].append(path)
        if not audio:
            raise UsageError(f"phonoscope.toml: the corpus '{folder}' holds no audio ({root}).")
        return cls(root, audio, others)

    def speaker(self, path: Path) -> str:
        """The innermost folder that is not for a kind of file; else the corpus has one speaker."""
        folders = [label(name) for name in path.relative_to(self.root).parts[:-1]]
        return next(
            (name for name in reversed(folders) if _named(name) not in _KINDS), self.root.name
        )

    def side(self, path: Path) -> str | None:
        folders = map(_named, path.relative_to(self.root).parts[:-1])
        return next((name for name in folders if name in (TRAIN, TEST)), None)

    def companion(self, audio: Path, suffixes: Sequence[str]) -> Path | None:
        """Its namesake with the first of these suffixes: beside it, or in a parallel folder."""
        for suffix in suffixes:
            namesakes = self._others.get((label(audio.stem).lower(), suffix), [])
            found = [path for path in namesakes if path.parent == audio.parent] or [
                path
                for path in namesakes
                if (self.speaker(path), self.side(path)) == (self.speaker(audio), self.side(audio))
            ]
            if len(found) == 1:
                return found[0]
        return None


def corpus_folder(study: Study, folder: str) -> Path:
    return study.root / Path(folder).expanduser()


def corpus_files(study: Study, folder: str) -> list[Path]:
    return files_below(corpus_folder(study, folder))


def with_split(job: Job, rows: pl.DataFrame, corpus: str, share: float, seed: int) -> pl.DataFrame:
    """Where `split` is not given, hold out speakers, or with one speaker utterances."""
    unit = "speaker" if rows["speaker"].n_unique() > 1 else "utterance"
    if unit == "utterance":
        job.note(
            f"The corpus '{corpus}' has one speaker, so utterances are held out: its results say "
            "nothing about other voices. (Speakers are told apart by their folders.)"
        )
    if rows["split"].null_count():
        # By content, so that a copy of an utterance falls on the side of its original.
        units = rows["speaker" if unit == "speaker" else "audio_hash"]
        # By hash, so that one more speaker moves at most one other across.
        order = sorted(set(units), key=lambda each: key_of(seed, each))
        is_test = units.is_in(order[: min(max(1, round(share * len(order))), len(order) - 1)])
        rows = rows.with_columns(split=pl.when(is_test).then(pl.lit(TEST)).otherwise(pl.lit(TRAIN)))
    if rows["split"].n_unique() < 2:
        raise PhonoscopeError(f"All usable utterances of '{corpus}' are in {rows['split'][0]}.")
    return rows.with_columns(held_out_by=pl.lit(unit))


def _named(folder: str) -> str:
    """LibriSpeech's train-clean-100 is `train`."""
    name = folder.lower()
    return name.split("-")[0] if name.startswith(("train-", "test-")) else name
