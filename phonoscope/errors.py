"""Errors whose message is written for the user."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

OFFENDERS_SHOWN = 10


class PhonoscopeError(Exception):
    """A step failed for a reason that the message names, with its mend."""

    exit_code = 1


class UsageError(PhonoscopeError):
    """A command, a setting or a file that the user typed is wrong."""

    exit_code = 2


class DamagedFileError(PhonoscopeError):
    """A stored file failed its checksum and was removed; building again restores it."""


def first_offenders(offenders: Sequence[str], total: int | None = None) -> str:
    """Indented lines for the first few offenders, and a count of the rest."""
    lines = list(offenders[:OFFENDERS_SHOWN])
    rest = (len(offenders) if total is None else total) - len(lines)
    if rest > 0:
        lines.append(f"... and {rest:,} more")
    return "".join(f"\n  {line}" for line in lines)


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name most like `name`."""
    matches = get_close_matches(name, list(known), n=1, cutoff=0)
    return f"The nearest is '{matches[0]}'." if matches else "There are none."
