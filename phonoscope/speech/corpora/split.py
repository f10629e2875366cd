"""Holding out part of a corpus for the test."""

import polars as pl

from phonoscope.engine.keys import key_of
from phonoscope.engine.log import Log
from phonoscope.errors import PhonoscopeError

from .layout import TEST, TRAIN


def with_split(log: Log, rows: pl.DataFrame, corpus: str, share: float, seed: int) -> pl.DataFrame:
    """Where `split` is not given, hold out speakers, or with one speaker utterances."""
    unit = "speaker" if rows["speaker"].n_unique() > 1 else "utterance"
    if unit == "utterance":
        log.note(
            f"The corpus '{corpus}' has one speaker, so utterances are held out: its results say "
            "nothing about other voices. (Speakers are told apart by their folders.)"
        )
    if rows["split"].null_count():
        # By content, so that a copy of an utterance falls on the side of its original.
        units = rows["speaker" if unit == "speaker" else "audio_hash"]
        # By hash, so that one more speaker moves at most one other across.
        order = sorted(set(units), key=lambda each: key_of(seed, each))
        is_test = units.is_in(order[: min(max(1, round(share * len(order))), len(order) - 1)])
        rows = rows.with_columns(split=pl.when(is_test).then(pl.lit(TEST)).otherwise(pl.lit(TRAIN)))
    if rows["split"].n_unique() < 2:
        raise PhonoscopeError(f"All usable utterances of '{corpus}' are in {rows['split'][0]}.")
    return rows.with_columns(held_out_by=pl.lit(unit))
