"""Time-aligned phones: Praat TextGrids, TIMIT's .PHN and Festival's .lab."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from phonoscope.errors import UsageError
from phonoscope.files.text import label, read_text
from phonoscope.speech.audio.errors import UnusableLabelsError
from phonoscope.speech.audio.textgrids import PHONE_TIERS, Interval, TextGrid
from phonoscope.speech.lexicon.labels import spoken_phones

SUFFIXES = (".textgrid", ".phn", ".lab")  # in this order, since the MFA's .lab is a transcript
S_FOR_LABELS = 0.01  # to read an utterance's, through Praat

Phone = tuple[float, float, str]  # start and end in seconds, and the label


def read_phones(path: Path, rate_hz: int, tier: str | None) -> list[Phone]:
    if path.suffix.lower() == ".textgrid":
        grid, names = TextGrid.open(path), (tier,) if tier else PHONE_TIERS
        return list(grid.only(grid.named(names), names[0], "[probing] tier"))
    phones = _read_lines(path, rate_hz)
    ends = [0.0, *(end for _, end, _ in phones)]
    if not all(
        before <= start <= end < math.inf
        for before, (start, end, _) in zip(ends, phones, strict=False)
    ):
        raise UnusableLabelsError(f"the times in {path.name} are not in order")
    return phones


def read_words_and_phones(
    files: Sequence[Path], rate_hz: int, word_tier: str | None, phone_tier: str | None
) -> tuple[list[Interval], list[Interval]]:
    """From a TextGrid, or from TIMIT's .WRD and .PHN in that order; without pauses."""
    suffixes = [path.suffix.lower() for path in files]
    if suffixes[:1] == [".textgrid"]:
        grid = TextGrid.open(files[0])
        words, phones = grid.words(word_tier), spoken_phones(grid.phones(phone_tier))
    elif suffixes == [".wrd", ".phn"]:
        # Two words may share a sound, so their times overlap.
        words = [Interval(*each) for each in _read_lines(files[0], rate_hz)]
        phones = spoken_phones(read_phones(files[1], rate_hz, None))
    else:
        raise UnusableLabelsError("it has no TextGrid, or .WRD and .PHN, of the same name")
    # Sphinx numbers a word's pronunciations, and writes noises as ++UM++.
    words = [
        word._replace(label=re.sub(r"(?<=.)\(\d\)$", "", word.label))
        for word in words
        if not word.label.startswith(("+", "<"))
    ]
    if not (words and phones):
        raise UnusableLabelsError(f"{files[0].name} has no {'phones' if words else 'words'}")
    return words, phones


def _read_lines(path: Path, rate_hz: int) -> list[Phone]:
    is_festival = path.suffix.lower() == ".lab"
    try:
        lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
        return list(_festival(lines) if is_festival else _timit(lines, rate_hz))
    except UsageError as error:
        raise UnusableLabelsError(str(error)) from None
    except ValueError:
        layout = "end_seconds 125 phone" if is_festival else "start end phone"
        raise UnusableLabelsError(f"{path.name} does not have lines of '{layout}'") from None


def _timit(lines: list[list[str]], rate_hz: int) -> Iterator[Phone]:
    for start, end, phone in lines:
        yield int(start) / rate_hz, int(end) / rate_hz, label(phone)


def _festival(lines: list[list[str]]) -> Iterator[Phone]:
    start = 0.0
    for end, _colour, phone, *_ in lines[lines.index(["#"]) + 1 :]:
        yield start, float(end), label(phone)
        start = float(end)
