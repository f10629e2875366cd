"""The study's corpus, as each kind of recogniser takes it."""

from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase

import polars as pl

from ..audio.spans import Span
from ..corpora.layout import TEST
from ..encoders.checkpoints import find_checkpoint
from ..pipeline.job import Job
from ..storage.keys import key_of
from ..training.examples import Example
from ..training.utterances import corpus_name
from .subjects import PretrainedSubject
from .variants import SIZES, Size, Variant

_ENGLISH = f" '{ascii_lowercase}"  # with the blank, the paper's 29 symbols
_UTTERANCES, _UTTERANCES_IF_PRETRAINED = 200, 8


@dataclass(frozen=True)
class Material:
    job: Job
    corpus: str
    size_name: str
    steps: int | None
    utterances: int | None
    part: str
    seed: int

    @cached_property
    def size(self) -> Size:
        return replace(SIZES[self.size_name], steps=self.steps or SIZES[self.size_name].steps)

    @cached_property
    def rows(self) -> pl.DataFrame:
        everything = self.job.table("transcribed_utterances")
        return everything.filter(pl.col("reason").is_null(), corpus=corpus_name(self.corpus))

    @cached_property
    def symbols(self) -> list[str]:
        return ["", *_ENGLISH, *sorted(set("".join(self.rows["text"])) - set(_ENGLISH))]

    def sample(self, is_pretrained: bool) -> pl.DataFrame:
        """The utterances that give a landscape's loss: a seeded choice from the test side.

        A pretrained model has seen neither side, so a small test side is filled from the other.
        """
        rows = self.rows if is_pretrained else self.rows.filter(split=TEST)
        draws = pl.Series([key_of(self.seed, each) for each in rows["audio_hash"]])
        count = self.utterances or (_UTTERANCES_IF_PRETRAINED if is_pretrained else _UTTERANCES)
        return rows.sort(pl.col("split") != TEST, draws, "path").head(count)

    def examples(self, rows: pl.DataFrame, variant: Variant) -> list[Example]:
        rows = self._heard(rows, variant)
        codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        return [
            Example(self.job.study.root / file, frames, [codes[letter] for letter in text])
            for file, frames, text in rows["file", "frames", "text"].rows()
        ]

    def content(self, rows: pl.DataFrame, variant: str) -> str:
        """A key for these utterances as that variant hears them."""
        return key_of(self._heard(rows, Variant.named(variant))["file", "split", "text"].rows())

    def _heard(self, rows: pl.DataFrame, variant: Variant) -> pl.DataFrame:
        stored = self.job.table("utterance_features").filter(features=variant.features)
        return rows.join(stored, ["corpus", "path"], maintain_order="left")

    def pretrained(self, name: str, revision: str | None = None) -> PretrainedSubject:
        checkpoint = find_checkpoint(self.job.study, name, revision)
        rows = self.sample(is_pretrained=True)
        return PretrainedSubject(
            key_of(checkpoint.revision, self.part, rows["audio_hash", "text"].rows()),
            checkpoint,
            self.part,
            self.job.study.root,
            [(Span.of(row), row["text"]) for row in rows.to_dicts()],
        )
