"""The rows of a lexicon table, and the lines of a pronouncing dictionary."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from phonoscope.errors import UsageError
from phonoscope.files.spreadsheet import TABLE_SUFFIXES, read_rows
from phonoscope.files.text import label, not_utf_8, read_text

_PHONES = ("phones", "phonemes", "pronunciation", "transcription")
_HEADER = re.compile(rf"^(?=.*\bword\b)(?=.*\b({'|'.join(_PHONES)})\b)[^;#].*[,;\t|]", re.I)
_SAMPLE = 2_000  # lines, which tell a file's alphabet better than a study's few words do
_DECIMAL = re.compile(r"\d+([.,]\d+|([.,]\d+)?[eE][-+]\d+)")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True)
class Entries:
    """Each transcription is the text of one pronunciation."""

    wanted: list[tuple[str, str]]  # words and transcriptions, the likeliest first
    sample: list[str]  # transcriptions from all over the file
    is_table: bool


def read_entries(path: Path, words: Collection[str], fold: Callable[[str], str]) -> Entries:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        # The classic CMUdict has one line in Latin-1, which matters only if its word is wanted.
        lines = read_text(path, errors="replace").splitlines()
        if not _HEADER.match(next(filter(str.strip, lines), "")):
            return _dictionary(path, lines, words, fold)
    rows = [
        (fold(label(row.required("word"))), label(row.get("phones")))
        for row in read_rows(path, ("word", "phones"), dict.fromkeys(_PHONES, "phones"))
    ]
    sample = [phones for _, phones in rows[:: len(rows) // _SAMPLE + 1]]
    return Entries([row for row in rows if row[0] in words], sample, is_table=True)


def _dictionary(
    path: Path, lines: list[str], words: Collection[str], fold: Callable[[str], str]
) -> Entries:
    sample = [rest for _, rest in map(_split, lines[:: len(lines) // _SAMPLE + 1]) if rest]
    numbered = sum(bool(re.match(r"[\d.]+\s", rest)) for rest in sample) > 0.9 * len(sample)
    skeletons = {_BEYOND_ASCII.sub("\ufffd", word) for word in words}
    found = []
    for number, line in enumerate(lines, start=1):
        head, rest = _split(line)
        word = fold(head if head.isalpha() and head.isascii() else label(head))
        if "\ufffd" in line:
            if _BEYOND_ASCII.sub("\ufffd", word) in skeletons:
                raise not_utf_8(f"{path}, line {number},")
        elif word in words:
            probability, phones = _without_numbers(rest, numbered)
            # Some dictionaries put all of a word's pronunciations on one line: /a/, /b/.
            found += [(probability, word, each) for each in re.split(r"(?<=[/\]]), ?", phones)]
    if not found and sum(bool(re.match(r"[^\s,;]+[,;]", line)) for line in lines) > len(lines) / 2:
        raise UsageError(
            f"{path} has commas or semicolons after its words. Use a tab there, or add the header "
            "word,phones."
        )
    found.sort(key=lambda entry: -entry[0])
    return Entries(
        [(word, phones) for _, word, phones in found],
        [_without_numbers(rest, numbered)[1] for rest in sample if "\ufffd" not in rest],
        is_table=False,
    )


def _split(line: str) -> tuple[str, str]:
    """The headword, which may hold spaces if a tab follows it, and the rest."""
    text = "" if line.startswith(";;;") else line.partition(" #")[0].partition("\t#")[0].strip()
    if "\t" in text:  # a spreadsheet may have quoted each column
        text = re.sub(r'(?:^|(?<=\t))"([^\t]*)"(?=\t|$)', r"\1", text)
    head, rest = [*text.split("\t" if "\t" in text else None, 1), "", ""][:2]
    return re.sub(r"\(\d+\)$", "", head) if head.endswith(")") else head, rest.strip()


def _without_numbers(rest: str, all_are_numbered: bool) -> tuple[float, str]:
    """The MFA puts up to four probabilities before the phones. In SAMPA, 1 is also a vowel."""
    fields, columns = rest.split(), [column.strip() for column in rest.split("\t")]
    count = 0
    for field in fields[: min(4, len(fields) - 1)]:
        has_own_column = columns[count : count + 1] == [field] and len(columns) != len(fields)
        is_probability = (
            has_own_column or (all_are_numbered and not count) or _DECIMAL.match(fields[count + 1])
        )
        if not (_DECIMAL.fullmatch(field) or (field in "01" and is_probability)):
            break
        count += 1
    return float(fields[0].replace(",", ".")) if count else 1.0, label(" ".join(fields[count:]))
