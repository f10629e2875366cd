"""Every corpus, rule, architecture, loss and seed: the runs, and what they transcribe."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import Any

import polars as pl

from ..corpora.layout import TEST, TRAIN
from ..errors import PhonoscopeError
from ..pipeline.job import Job
from ..storage.keys import key_of
from ..study.settings import INVENTED_CORPUS
from ..training.examples import Example, Recipe
from ..training.runs import Run, results_of
from .language import SPACE, sentences
from .sizes import Size
from .targets import size_of

# Raise this whenever a change to training/ or orthography/ alters a trained model.
_TRAINING_VERSION = 1
RUN = ["corpus", "rule", "architecture", "loss", "seed"]


def training_runs(
    job: Job, grid: dict[str, Any], steps: int | None, noise: float, seed: int
) -> pl.DataFrame:
    runs: dict[str, tuple[int, Callable[[], Run]]] = {}
    labels = []
    files = dict(job.table("utterance_features").filter(features="mfcc")["path", "file"].rows())
    for (corpus, rule), rows in job.table("orthography_targets").group_by(
        "corpus", "rule", maintain_order=True
    ):
        if (
            "ctc" in grid["losses"]
            and rows.filter(pl.col("ctc_frames") <= pl.col("model_frames"), split=TRAIN).is_empty()
        ):
            raise PhonoscopeError(
                f"Under the rule '{rule}', every training utterance of '{corpus}' is too short "
                "for its text."
            )
        size = replace(size_of(corpus), steps=steps or size_of(corpus).steps)
        audio = (
            [noise, seed]
            if corpus == INVENTED_CORPUS
            else [files[each] for each in rows["utterance"]]
        )
        data = key_of(_TRAINING_VERSION, asdict(size), audio, rows["split", "symbols"].rows())
        # The blank comes first. A symbol that only the test has can never be right, as it should.
        symbols = ["", *sorted(rows["symbols"].explode().drop_nulls().unique())]
        for choice in product(grid["architectures"], grid["losses"], grid["seeds"]):
            key = key_of(data, choice)
            runs[key] = (
                size.steps,
                partial(_experiment, job, rows, symbols, size, choice, noise, seed),
            )
            labels.append((key, symbols, dict(zip(RUN, (corpus, rule, *choice), strict=True))))
    results = results_of(job, runs)
    return pl.DataFrame(
        [
            {
                **names,
                **results[key],
                "steps": runs[key][0],
                "hypotheses": [
                    [symbols[code] for code in each] for each in results[key]["hypotheses"]
                ],
            }
            for key, symbols, names in labels
        ],
        schema_overrides={"hypotheses": pl.List(pl.List(pl.String))},
    )


def _experiment(
    job: Job,
    rows: pl.DataFrame,
    symbols: list[str],
    size: Size,
    choice: tuple[str, str, int],
    noise: float,
    seed: int,
) -> Run:
    from .experiment import Experiment

    architecture, loss, own_seed = choice
    codes = {symbol: code for code, symbol in enumerate(symbols)}
    is_invented = rows["corpus"][0] == INVENTED_CORPUS
    stored = {
        path: (file, frames)
        for path, file, frames in job.table("utterance_features")
        .filter(features="mfcc")["path", "file", "frames"]
        .rows()
    }

    def example(utterance: str, spelled: list[str]) -> Example:
        target = [codes[symbol] for symbol in spelled]
        if is_invented:
            sentence = sentences(noise, seed)[int(utterance)]
            return Example(sentence.features, len(sentence.features), target, sentence.durations)
        return Example(job.study.root / stored[utterance][0], stored[utterance][1], target)

    training, test = (
        [example(*row) for row in rows.filter(split=side)["utterance", "symbols"].rows()]
        for side in (TRAIN, TEST)
    )
    recipe = Recipe(
        size.steps, size.batch_frames, size.learning_rate, own_seed, augment=not is_invented
    )
    return Experiment(architecture, loss, size, recipe, len(symbols), training, test)


def orthography_predictions(job: Job) -> Iterator[pl.DataFrame]:
    from ..training.scoring import edits, words_of

    tested = job.table("orthography_targets").filter(split=TEST)
    for run in job.table("training_runs").iter_rows(named=True):
        references = tested.filter(corpus=run["corpus"], rule=run["rule"])[
            "utterance", "symbols"
        ].rows()
        rows = []
        for (utterance, reference), hypothesis in zip(references, run["hypotheses"], strict=True):
            words = words_of(reference, SPACE), words_of(hypothesis, SPACE)
            rows.append(
                {
                    **{name: run[name] for name in RUN},
                    "utterance": utterance,
                    "reference": "".join(reference),
                    "hypothesis": "".join(hypothesis),
                    "n_symbols": len(reference),
                    "symbol_errors": edits(reference, hypothesis),
                    "n_words": len(words[0]),
                    "word_errors": edits(*words),
                }
            )
        yield pl.DataFrame(rows)
