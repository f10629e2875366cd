"""Time-aligned phones: Praat TextGrids, TIMIT's .PHN and Festival's .lab."""

import math
from collections.abc import Iterator
from pathlib import Path

from phonoscope.errors import UsageError
from phonoscope.files.text import label, read_text
from phonoscope.speech.audio.errors import UnusableLabelsError
from phonoscope.speech.audio.textgrids import PHONE_TIERS, TextGrid

SUFFIXES = (".textgrid", ".phn", ".lab")  # in this order, since the MFA's .lab is a transcript

Phone = tuple[float, float, str]  # start and end in seconds, and the label


def read_phones(path: Path, rate_hz: int, tier: str | None) -> list[Phone]:
    if path.suffix.lower() == ".textgrid":
        grid, names = TextGrid.open(path), (tier,) if tier else PHONE_TIERS
        return list(grid.only(grid.named(names), names[0], "[probing] tier"))
    try:
        lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
        phones = list(_timit(lines, rate_hz) if path.suffix.lower() == ".phn" else _festival(lines))
    except UsageError as error:
        raise UnusableLabelsError(str(error)) from None
    except ValueError:
        layout = "start end phone" if path.suffix.lower() == ".phn" else "end_seconds 125 phone"
        raise UnusableLabelsError(f"{path.name} does not have lines of '{layout}'") from None
    ends = [0.0, *(end for _, end, _ in phones)]
    if not all(
        before <= start <= end < math.inf
        for before, (start, end, _) in zip(ends, phones, strict=False)
    ):
        raise UnusableLabelsError(f"the times in {path.name} are not in order")
    return phones


def _timit(lines: list[list[str]], rate_hz: int) -> Iterator[Phone]:
    for start, end, phone in lines:
        yield int(start) / rate_hz, int(end) / rate_hz, label(phone)


def _festival(lines: list[list[str]]) -> Iterator[Phone]:
    start = 0.0
    for end, _colour, phone, *_ in lines[lines.index(["#"]) + 1 :]:
        yield start, float(end), label(phone)
        start = float(end)
