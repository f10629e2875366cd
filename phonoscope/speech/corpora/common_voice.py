"""Common Voice, whose tables give each clip's speaker, side and sentence."""

from collections.abc import Iterator
from pathlib import Path

from phonoscope.errors import UsageError

from .layout import TEST, TRAIN

Row = tuple[Path, str, str | None, str]  # the clip, its speaker, its side and its sentence


def common_voice_rows(root: Path) -> Iterator[Row]:
    """None if the corpus has another layout."""
    tables = {side: root / f"{side}.tsv" for side in (TRAIN, TEST)}
    if all(path.exists() for path in tables.values()) and (root / "clips").is_dir():
        for side, path in tables.items():
            yield from _rows(path, side)
    elif (root / "validated.tsv").exists():
        yield from _rows(root / "validated.tsv", None)


def _rows(table: Path, side: str | None) -> Iterator[Row]:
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
            path = clip if clip.suffix else clip.with_suffix(".mp3")
            yield path, row["client_id"], side, row["sentence"]
