"""The tables of the recognisers whose landscapes are drawn, and of what they transcribe."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import product
from typing import Any

import polars as pl

from ..compute.spreading import on_a_worker, on_device, processes
from ..corpora.layout import TEST, TRAIN
from ..pipeline.job import Job
from ..storage.keys import code_version, key_of
from ..training.runs import Run, results_of
from ..training.utterances import corpus_name
from .material import Material
from .variants import Variant

# Raise this whenever a change to training/ or to the transducer alters a trained model.
_TRAINING_VERSION = 1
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
    describe = partial(
        on_a_worker, study, partial(on_device, subject.describe, device), partial(processes, device)
    )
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
