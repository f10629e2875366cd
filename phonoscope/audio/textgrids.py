"""Praat TextGrids."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from praatio import textgrid
from praatio.utilities.constants import Interval

from ..errors import PhonoscopeError
from ..study.text import label


class UnusableLabelsError(PhonoscopeError):
    """The message says why, and names the label file."""


@dataclass(frozen=True)
class Tier:
    intervals: list[Interval]  # the labelled ones
    end_s: float


def read_tier(path: Path, names: Sequence[str], or_only: bool = True) -> Tier:
    """The interval tier with one of these names (also as "anna - words"), or else the only one."""
    try:
        grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    except Exception as error:  # praatio's parser lets through whatever it trips on
        raise UnusableLabelsError(
            f"{path.name} is unreadable ({error}); save it from Praat as a text file"
        ) from None
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]
    wanted = {name.lower() for name in names}
    named = [t for t in tiers if {t.name.lower(), t.name.rpartition(" - ")[2].lower()} & wanted]
    if len(named) != 1 and not (or_only and len(tiers) == 1):
        found = ", ".join(f"'{tier.name}'" for tier in tiers) or "none"
        raise UnusableLabelsError(
            f"{path.name} needs one interval tier named '{names[0]}', and has {found}"
        )
    intervals = [
        Interval(start, end, label(text)) for start, end, text in (named or tiers)[0].entries
    ]
    return Tier([each for each in intervals if each.label], float(grid.maxTimestamp))


def textgrid_bytes(name: str, tier: Tier) -> bytes:
    grid = textgrid.Textgrid(0, tier.end_s)
    grid.addTier(textgrid.IntervalTier(name, tier.intervals, 0, tier.end_s))
    with TemporaryDirectory() as folder:
        path = Path(folder) / "grid"
        grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
        return path.read_bytes()
