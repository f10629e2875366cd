"""The tables of the recognisers whose landscapes are drawn, and of what they transcribe."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import product
from string import ascii_lowercase
from typing import Any

import polars as pl

from ..audio.spans import Span
from ..compute.spreading import on_device, processes, spread
from ..corpora.layout import TEST, TRAIN
from ..encoders.checkpoints import find_checkpoint
from ..pipeline.job import Job
from ..storage.keys import code_version, key_of
from ..training.examples import Example
from ..training.runs import Run, results_of
from ..training.utterances import corpus_name
from .pretrained import PretrainedSubject
from .variants import SIZES, Size, Variant

# Raise this whenever a change to training/ or to the transducer alters a trained model.
_TRAINING_VERSION = 1
_ENGLISH = f" '{ascii_lowercase}"  # with the blank, the paper's 29 symbols
_POINT = pl.Struct({"step": pl.Int64, "training_loss": pl.Float64, "cer": pl.Float64})
_RUNS: dict[str, Any] = {
    "variant": pl.String,
    "seed": pl.Int64,
    "is_pretrained": pl.Boolean,
    "revision": pl.String,
    "parameters": pl.Int64,
    "steps": pl.Int64,
    "device": pl.String,
    "curve": pl.List(_POINT),
    "utterances": pl.List(pl.String),
    "hypotheses": pl.List(pl.String),
}


@dataclass(frozen=True)
class Material:
    """The study's corpus, as each kind of recogniser takes it."""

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
        count = self.utterances or (8 if is_pretrained else 200)
        return rows.sort(pl.col("split") != TEST, draws, "path").head(count)

    def examples(self, rows: pl.DataFrame, variant: Variant) -> list[Example]:
        stored = self.job.table("utterance_features").filter(features=variant.features)
        rows = rows.join(stored, ["corpus", "path"], maintain_order="left")
        codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        return [
            Example(self.job.study.root / file, frames, [codes[letter] for letter in text])
            for file, frames, text in rows["file", "frames", "text"].rows()
        ]

    def content(self, rows: pl.DataFrame, variant: str) -> str:
        """A key for these utterances as that variant hears them."""
        stored = self.job.table("utterance_features").filter(
            features=Variant.named(variant).features
        )
        joined = rows.join(stored, ["corpus", "path"], maintain_order="left")
        return key_of(joined["file", "split", "text"].rows())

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


def landscape_runs(
    job: Job, material: dict[str, Any], variants: list[str], seeds: list[int], ctc_models: list[str]
) -> pl.DataFrame:
    given = Material(job, **material)
    # The pretrained ones first: a mistake in them should not wait for hours of training.
    rows = [*(_pretrained(given, name) for name in ctc_models), *_trained(given, variants, seeds)]
    return pl.DataFrame(rows, _RUNS).sort("is_pretrained", maintain_order=True)


def _pretrained(given: Material, name: str) -> dict[str, Any]:
    study, subject = given.job.study, given.pretrained(name)
    device = study.settings.compute.device

    def describe() -> dict[str, Any]:
        task = partial(on_device, subject.describe, device)
        return dict(spread(study, [(name, task)], partial(processes, device)))[name]

    return {
        "variant": name,
        "seed": 0,
        "is_pretrained": True,
        "revision": subject.checkpoint.revision,
        "utterances": [span.path for span, _ in subject.utterances],
        **given.job.memo([code_version(), subject.key], describe),
    }


def _trained(given: Material, variants: list[str], seeds: list[int]) -> Iterator[dict[str, Any]]:
    data = {name: given.content(given.rows, name) for name in variants}
    keys = {
        key_of(_TRAINING_VERSION, asdict(given.size), data[name], name, seed): (name, seed)
        for name, seed in product(variants, seeds)
    }
    results = results_of(
        given.job,
        {key: (given.size.steps, partial(_experiment, given, *run)) for key, run in keys.items()},
    )
    for key, (name, seed) in keys.items():
        yield {
            **results[key],
            "variant": name,
            "seed": seed,
            "is_pretrained": False,
            "revision": key,
            "steps": given.size.steps,
            "utterances": given.rows.filter(split=TEST)["path"].to_list(),
            "hypotheses": [
                "".join(given.symbols[code] for code in each) for each in results[key]["hypotheses"]
            ],
        }


def _experiment(given: Material, name: str, seed: int) -> Run:
    from .experiment import Experiment

    variant = Variant.named(name)
    training, test = (given.examples(given.rows.filter(split=s), variant) for s in (TRAIN, TEST))
    return Experiment(variant, given.size, seed, len(given.symbols), training, test)


def landscape_predictions(job: Job, corpus: str) -> pl.DataFrame:
    from ..training.scoring import edits

    spoken = job.table("transcribed_utterances").filter(corpus=corpus_name(corpus))
    rows = (
        job.table("landscape_runs")
        .select("variant", "seed", utterance="utterances", hypothesis="hypotheses")
        .explode("utterance", "hypothesis")
        .join(
            spoken.select("speaker", utterance="path", reference="text"),
            "utterance",
            maintain_order="left",
        )
    )
    words = [(a.split(), b.split()) for a, b in rows["reference", "hypothesis"].rows()]
    return rows.with_columns(
        n_words=pl.Series([len(reference) for reference, _ in words]),
        word_errors=pl.Series([edits(*both) for both in words]),
    )
