"""One name for each take, wherever its label came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import PurePosixPath

import polars as pl

from phonoscope.errors import UsageError, nearest
from phonoscope.files.text import label, lower_case_for
from phonoscope.speech.audio.candidate import Candidate
from phonoscope.study.folder import Study

from .file_names import named_takes
from .listing import LISTING_FILE, listed_takes


def recorded_takes(study: Study) -> list[Candidate]:
    """The takes of recordings.csv and of recordings/."""
    listed = listed_takes(study)
    paths = {label(take.path).lower() for take in listed}
    folders = {PurePosixPath(path).parent for path in paths}
    named = [take for take in named_takes(study) if label(take.path).lower() not in paths]
    for take in named:
        # Among files with other naming, "rec017" is not a word.
        if PurePosixPath(label(take.path).lower()).parent in folders:
            take.reason = f"not in {LISTING_FILE}, though other files of its folder are; add a row"
    return listed + named


def read_takes(cuts: pl.DataFrame) -> list[Candidate]:
    """The takes that were cut from readings, and the pages that were left out."""
    wanted = cuts.filter(~pl.col("filler").fill_null(False)).drop("cut_by", "filler")
    return [Candidate(**row, number_is_free=True) for row in wanted.iter_rows(named=True)]


def merge_letter_case(takes: Sequence[Candidate]) -> list[str]:
    """Spell `Pat` and `pat` alike where both occur, and say which were merged."""
    lower = lower_case_for(take.word or "" for take in takes)
    spellings = defaultdict(set)
    for take in takes:
        if take.word and not take.reason:
            spellings[lower(take.word)].add(take.word)
    for take in takes:
        if take.word and len(spellings[lower(take.word)]) > 1:
            take.word = lower(take.word)
    return [" = ".join(sorted(forms)) for forms in spellings.values() if len(forms) > 1]


def merge_speakers(candidates: Sequence[Candidate]) -> None:
    """`Anna` and `anna` are one speaker, spelled as most of her files are."""
    counts = Counter(each.speaker for each in candidates if each.speaker)
    usual = {name.lower(): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    for each in candidates:
        each.speaker = each.speaker and usual[each.speaker.lower()]


def number_takes(takes: Sequence[Candidate]) -> None:
    """Give unnumbered takes the lowest free numbers; leave out takes that claim the same one."""
    siblings = defaultdict(list)
    for take in takes:
        if not take.reason:
            siblings[take.role, take.speaker, take.word].append(take)
    for group in siblings.values():
        claims: dict[int | None, list[Candidate]] = defaultdict(list)
        for take in sorted(group, key=lambda take: take.number_is_free):
            claims[None if take.number_is_free and take.take in claims else take.take].append(take)
        unnumbered = claims.pop(None, [])
        for take, number in zip(unnumbered, (n for n in count(1) if n not in claims), strict=False):
            take.take = number
        for rivals in claims.values():
            if len(rivals) > 1:
                paths = " and ".join(rival.path for rival in rivals[:3])
                for take in rivals:
                    take.reason = f"{paths} have the same name and number; rename or remove one"


def takes_named(setting: str, names: Sequence[str], known: dict[str, str]) -> set[str]:
    """Resolve a setting's entries, each `speaker/word_take` or a path, to take names.

    `known` maps every take's name to its path. A path stands for all the takes in that file.
    """
    meanings = defaultdict(set)
    for name, path in known.items():
        for spelling in (name, path, path.partition("/")[2]):
            meanings[label(spelling)].add(name)
    found: set[str] = set()
    for entry in names:
        spelling = re.sub(r"_0+(?=\d+$)", "_", label(entry.replace("\\", "/")))
        if spelling not in meanings:
            raise UsageError(
                f"phonoscope.toml: [pairs] {setting} names '{entry}', which is not a usable take. "
                + nearest(spelling, known)
            )
        found |= meanings[spelling]
    return found
