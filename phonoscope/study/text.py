"""Text that users typed."""

import re
import unicodedata
from pathlib import Path

from ..errors import UsageError

MAX_TEXT_BYTES = 200 * 2**20  # the largest pronouncing dictionaries are a fifth of this
# They would count as letters of a word.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\u200e\u200f\u2060\ufeff]")


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MB for a text file.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from None


def label(text: str) -> str:
    """One spelling for a name, since macOS decomposes accented letters in file names."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def unfenced(text: str) -> str:
    """Without the ``` lines around a table that was pasted from a chat or a README."""
    return re.sub(r"^```\w*$", "", text, flags=re.MULTILINE)
