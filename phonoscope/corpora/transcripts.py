"""Transcribed speech: Common Voice, LibriSpeech, and audio with a .txt beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import regex

from ..errors import UsageError
from ..study.text import label, read_text
from .layout import TEST, TRAIN, Corpus


@dataclass(frozen=True)
class Transcribed:
    path: Path
    speaker: str
    side: str | None
    text: str | None  # None if it has no transcript


def normalised(text: str) -> str:
    """Lower case, without punctuation. Double letters and accents stay as they are."""
    spaced = regex.sub(r"[^\p{L}\p{M}\p{N}']|(?<!\w)'|'(?!\w)", " ", text.replace("’", "'"))
    return label(spaced).lower()


def read_transcripts(corpus: Corpus) -> Iterator[Transcribed]:
    tables = {side: corpus.root / f"{side}.tsv" for side in (TRAIN, TEST)}
    if all(path.exists() for path in tables.values()):
        for side, path in tables.items():
            yield from _common_voice(path, side)
    elif (corpus.root / "validated.tsv").exists():
        yield from _common_voice(corpus.root / "validated.tsv", None)
    else:
        yield from _beside_the_audio(corpus)


def _common_voice(table: Path, side: str | None) -> Iterator[Transcribed]:
    # Not a CSV reader: these files are never quoted, and their sentences hold lone quotes.
    header, *lines = table.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    names = [name.strip().lower() for name in header.split("\t")]
    if not {"client_id", "path", "sentence"} <= set(names):
        raise UsageError(f"{table} needs Common Voice's columns client_id, path and sentence.")
    for number, line in enumerate(lines, start=2):
        row = dict(zip(names, line.split("\t"), strict=False))
        if line.strip() and ("sentence" not in row or "\ufffd" in row["sentence"]):
            raise UsageError(f"{table}, line {number}: this is not a row of tab-separated UTF-8.")
        if line.strip():
            clip = table.parent / "clips" / row["path"].strip()
            yield Transcribed(
                clip if clip.suffix else clip.with_suffix(".mp3"),
                row["client_id"],
                side,
                row["sentence"],
            )


def _beside_the_audio(corpus: Corpus) -> Iterator[Transcribed]:
    @cache
    def chapter(path: Path) -> dict[str, str]:
        lines = read_text(path).splitlines() if path.exists() else []
        return {name: text for name, _, text in (line.partition(" ") for line in lines)}

    for path in corpus.audio:
        # LibriSpeech: <speaker>-<chapter>-<number>.flac, listed in <speaker>-<chapter>.trans.txt.
        listed = chapter(path.with_name(f"{path.stem.rpartition('-')[0]}.trans.txt"))
        if path.stem in listed:
            yield Transcribed(path, path.stem.split("-")[0], corpus.side(path), listed[path.stem])
        else:
            own = corpus.companion(path, (".txt",))
            yield Transcribed(
                path, corpus.speaker(path), corpus.side(path), read_text(own) if own else None
            )
