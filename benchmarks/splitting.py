"""The splitter against the thesis's fixed threshold, on pages put together from real words.

python benchmarks/splitting.py RECORDINGS [SEED]
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
import soxr
from pages import RATE, Page, Samples, read_aloud, talker, without_margins

from phonoscope.assets.pipeline import pipeline_of
from phonoscope.engine.receipt import table_path
from phonoscope.study.folder import Study

PAGE_WORDS = 50
SLOW, BRISK = (0.3, 2), (0.15, 0.35)
Cuts = list[tuple[float, float, str]]
Words = list[tuple[str, Samples]]


@dataclass(frozen=True)
class Condition:
    name: str
    rounds: int = 2
    pauses_s: tuple[float, float] = SLOW
    rate_hz: int = RATE


CONDITIONS = [
    Condition("as prompted", 6),
    Condition("brisk", 4, BRISK),
    Condition("brisk, 8 kHz", 4, BRISK, 8_000),
    Condition("a word dropped"),
    Condition("a word added"),
    Condition("one dropped, one added"),
    Condition("brisk, a word dropped", 2, BRISK),
    Condition("brisk, a word added", 2, BRISK),
    Condition("brisk, one dropped, one added", 2, BRISK),
]


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, page: Page, cuts: Cuts | None) -> None:
        self.counts.update(pages=1, accepted=cuts is not None)
        for start, end, word in cuts or ():
            index = np.argmax([min(end, b) - max(start, a) for a, b in page.placed])
            near = np.abs(np.subtract((start, end), page.audible[index])) <= 0.060
            self.counts.update(takes=1, mislabelled=page.words[index] != word, near=int(near.sum()))

    def __str__(self) -> str:
        c = self.counts
        near = f"{c['near'] / 2 / c['takes']:.1%}" if c["takes"] else "-"
        return f"{c['accepted']} of {c['pages']} | {c['mislabelled']} of {c['takes']} | {near}"


def fixed_threshold(samples: Samples) -> list[tuple[float, float]]:
    """The stretches between silences, a silence being 300 ms whose RMS is under -58 dBFS."""
    power = (samples[: len(samples) // 16 * 16].reshape(-1, 16) ** 2).mean(axis=1)
    quiet = np.convolve(power, np.ones(300) / 300, "valid") < 10**-5.8
    sounding = np.convolve(quiet, np.ones(300)) < 0.5
    edges = np.flatnonzero(np.diff(sounding, prepend=False, append=False)) / 1000
    return [(start, end) for start, end in edges.reshape(-1, 2)]


def as_spoken(prompted: Words, pool: Words, condition: str, random: np.random.Generator) -> Words:
    spoken = list(prompted)
    if "dropped" in condition:
        del spoken[random.integers(len(spoken))]
    if "added" in condition:
        place = random.integers(len(spoken))
        spoken.insert(
            place, spoken[place] if random.random() < 0.5 else pool[random.integers(len(pool))]
        )
    return spoken


def split_pages(
    root: Path, pool: Words, condition: Condition, random: np.random.Generator
) -> Iterator[tuple[Page, list[str], Cuts | None]]:
    """Each word once, over six pages that all have the condition."""
    (root / "prompts").mkdir(parents=True)
    (root / "readings" / "talker").mkdir(parents=True)
    pages = {}
    for number, indices in enumerate(random.permutation(len(pool)).reshape(-1, PAGE_WORDS)):
        prompted = [pool[index] for index in indices]
        words = [word for word, _ in prompted]
        spoken = as_spoken(prompted, pool, condition.name, random)
        if condition.pauses_s == BRISK:
            spoken = [(word, without_margins(samples)) for word, samples in spoken]
        page = read_aloud(spoken, random, pauses_s=condition.pauses_s)
        samples = soxr.resample(page.samples, RATE, condition.rate_hz)
        (root / "prompts" / f"{number}.csv").write_text("\n".join(["word", *words]))
        soundfile.write(root / "readings" / "talker" / f"{number}.wav", samples, condition.rate_hz)
        pages[f"readings/talker/{number}.wav"] = page, words
    pipeline_of(Study(root)).build().ensure("reading_cuts")
    table = pl.read_parquet(table_path(Study(root), "reading_cuts")).filter(
        pl.col("reason").is_null()
    )
    for path, (page, words) in pages.items():
        yield page, words, table.filter(path=path).select("start_s", "end_s", "word").rows() or None


def main(recordings: Path, seed: int) -> None:
    random, pools = np.random.default_rng(seed), list(map(talker, sorted(recordings.iterdir())))
    print("| pages | splitter | accepted | mislabelled | boundaries within 60 ms |")
    for condition in CONDITIONS:
        ours, counted, blind = Score(), Score(), Score()
        for pool in pools * condition.rounds:
            with tempfile.TemporaryDirectory() as folder:
                for page, words, cuts in split_pages(Path(folder), pool, condition, random):
                    pieces = fixed_threshold(page.samples)
                    labelled = [(*piece, word) for piece, word in zip(pieces, words, strict=False)]
                    ours.add(page, cuts)
                    counted.add(page, labelled if len(pieces) == len(words) else None)
                    blind.add(page, labelled)
        for name, score in (
            ("Phonoscope", ours),
            ("fixed, count checked", counted),
            ("fixed", blind),
        ):
            print(f"| {condition.name} | {name} | {score} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
