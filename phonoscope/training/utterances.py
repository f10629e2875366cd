"""The table of transcribed utterances."""

from pathlib import Path

import polars as pl

from ..corpora.layout import Corpus, corpus_folder, with_split
from ..corpora.transcripts import normalised, read_transcripts
from ..errors import PhonoscopeError, first_offenders
from ..pipeline.job import Job
from ..recordings.candidate import Candidate
from ..recordings.inspection import MEASURED, inspect

_TEST_SHARE = 0.1
_LABELS = pl.Schema(dict.fromkeys(("corpus", "path", "speaker", "split", "text"), pl.String()))


def corpus_name(folder: str) -> str:
    return Path(folder).name


def transcribed_utterances(job: Job, folders: list[str], seed: int) -> pl.DataFrame:
    empty = pl.DataFrame(schema={**_LABELS, **MEASURED}).rename({"fault": "reason"})
    tables = [empty, *(_of_corpus(job, folder, seed) for folder in folders)]
    return pl.concat(tables, how="diagonal").drop("clipped_share", "snr_db")


def _of_corpus(job: Job, folder: str, seed: int) -> pl.DataFrame:
    rows = [
        (
            corpus_name(folder),
            job.study.relative(each.path),
            each.speaker,
            each.side,
            each.text and normalised(each.text),
        )
        for each in read_transcripts(Corpus.open(job.study, folder))
    ]
    table = pl.DataFrame(rows, _LABELS, orient="row").sort("path")
    has_sides = table["split"].drop_nulls().n_unique() == 2
    measured = inspect(job, [Candidate(path, "utterance") for path in table["path"]])
    reason = (
        pl.when(pl.col("text").is_null()).then(pl.lit("it has no .txt of the same name"))
        .when(text="").then(pl.lit("its transcript is empty"))
        .when(pl.col("split").is_null() & has_sides).then(pl.lit("it is outside train/ and test/"))
        .when(pl.col("path").is_duplicated()).then(pl.lit("it is listed twice"))
        .otherwise("fault")
    )  # fmt: skip
    table = table.hstack(measured).with_columns(reason=reason).drop("fault")
    usable, left_out = table.filter(pl.col("reason").is_null()), table.drop_nulls("reason")
    if len(usable) < 2:
        reasons = [f"{path}: {why}" for path, why in left_out["path", "reason"].rows()]
        raise PhonoscopeError(
            f"{corpus_folder(job.study, folder)} has fewer than two usable "
            f"utterances.{first_offenders(reasons)}"
        )
    usable = usable if has_sides else usable.with_columns(split=pl.lit(None, pl.String))
    return pl.concat(
        [with_split(job, usable, folder, _TEST_SHARE, seed).drop("held_out_by"), left_out]
    )
