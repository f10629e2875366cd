"""The table of phone segments."""

import numpy as np
import polars as pl

from phonoscope.engine.keys import key_of
from phonoscope.errors import PhonoscopeError
from phonoscope.speech.corpora.layout import TEST, TRAIN

from .phones import SILENCE, phones_of
from .utterances import usable_windows

_PAUSE_S = 0.02  # an unlabelled gap this long between two phones is a silence


def segments_of(
    windows: pl.DataFrame, utterances: pl.DataFrame, fold: bool, silences: bool, seed: int
) -> pl.DataFrame:
    labelled = (
        usable_windows(windows)
        .select("path", "window", label="labels", start_s="starts_s", end_s="ends_s")
        .with_columns(vector=pl.int_ranges(pl.col("label").list.len()))
        .explode("label", "start_s", "end_s", "vector")
    )
    classes = phones_of(labelled["label"], fold)
    phone = pl.col("phone")

    def neighbour(step: int, gap: pl.Expr) -> pl.Expr:
        return pl.when(gap < _PAUSE_S).then(phone.shift(step)).over("path").fill_null(SILENCE)

    before = neighbour(1, pl.col("start_s") - pl.col("end_s").shift())
    after = neighbour(-1, pl.col("start_s").shift(-1) - pl.col("end_s"))
    segments = (
        labelled.with_columns(phone=pl.col("label").replace_strict(classes, return_dtype=pl.String))
        .drop_nulls("phone")
        .with_columns(triphone=pl.concat_str(before, phone, after, separator=" "))
        .filter((phone != SILENCE) | silences)
        .join(
            utterances.select("path", "speaker", "split"),
            "path",
            maintain_order="left",
        )
    )
    trained = segments.filter(split=TRAIN)["phone"].sort()
    if trained.n_unique() < 2 or segments.filter(split=TEST).is_empty():
        raise PhonoscopeError("The probing corpus needs two phones to train on, and some to test.")
    # Hewitt and Liang's control task: a label for each type, as frequent as the true labels are.
    types = segments["triphone"].unique()
    draws = np.array([int(key_of(seed, each)[:12], 16) / 16**12 for each in types])
    control = trained.gather((draws * len(trained)).astype(int))
    return segments.select(
        pl.int_range(pl.len()).alias("segment"),
        *("path", "speaker", "split", "start_s", "end_s", "label", "phone", "triphone"),
        pl.col("triphone").replace_strict(types, control).alias("control_phone"),
        *("window", "vector"),
    )
