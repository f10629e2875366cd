"""Text that users typed."""

import codecs
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from phonoscope.errors import UsageError

MAX_TEXT_BYTES = 200 * 2**20  # the largest pronouncing dictionaries are a fifth of this
# They would count as letters of a word.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\u200e\u200f\u2060\ufeff]")
_JOINERS = str.maketrans("", "", "\u200c\u200d")  # such as the Persian half-space
_TURKISH_SHARE = 0.1  # of all i's; in Turkish text over a third are ı or İ


def require_within_limit(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MB for such a file.")


def read_text(path: Path, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 where the file's byte order mark says so."""
    require_within_limit(path)
    with path.open("rb") as stream:
        is_utf_16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        return path.read_text("utf-16" if is_utf_16 else "utf-8-sig", errors)
    except UnicodeDecodeError:
        raise not_utf_8(str(path)) from None


def not_utf_8(place: str) -> UsageError:
    return UsageError(f"{place} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').")


def label(text: str) -> str:
    """One spelling for a name, since macOS decomposes accented letters in file names."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def lower_case_for(texts: Iterable[str]) -> Callable[[str], str]:
    """How to lower the case of these texts: in Turkish and Azeri, I is the capital of ı."""
    everything = "".join(texts)
    turkish = sum(map(everything.count, "ıİ"))
    is_turkish = turkish > _TURKISH_SHARE * sum(map(everything.count, "ıİiI"))
    capitals = str.maketrans({"İ": "i", "I": "ı" if is_turkish else "i"}) | _JOINERS
    return lambda text: text.translate(capitals).lower()


def unfenced(text: str) -> str:
    """Without the ``` lines around a table that was pasted from a chat or a README."""
    return re.sub(r"^```\w*$", "", text, flags=re.MULTILINE)
