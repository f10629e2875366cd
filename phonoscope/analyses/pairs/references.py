"""Comparisons that give a minimal pair's similarity a scale: a ceiling, a floor, and between."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import key_of
from phonoscope.errors import UsageError
from phonoscope.speech.lexicon.pronunciation import Pronunciation
from phonoscope.speech.lexicon.words import pronunciations_in

from .activations import SERIES
from .batches import FILE, Reader, aligned_curves, compare, with_files
from .comparison import Method
from .controls import next_speakers
from .curves import HOP_MS
from .metrics import METRICS, no_metrics, with_metrics
from .parts import PAIR
from .search import unit_pairs

_PARTNERS_TRIED = 200
_LABELS = ["reference", *SERIES, "speaker_b", *PAIR, "differences"]
_NEEDS = {
    "same_word": "a second take of some word",
    "unrelated": "two words of one speaker that share no unit",
    "across_speakers": "a word that two speakers recorded",
    "several_units": "words of one speaker that differ in several units and share some",
}


def compare_references(
    cache: Cache,
    models: pl.DataFrame,
    word_table: pl.DataFrame,
    stored: pl.DataFrame,
    further: pl.DataFrame | None,
    delayed: pl.DataFrame,
    kinds: list[str],
    max_differences: int,
    seed: int,
    method: Method,
    measures: Mapping[str, str],
) -> Iterator[pl.DataFrame]:
    forms = pronunciations_in(word_table)
    units = {word: form.units for word, form in forms.items()}
    chosen = []
    for kind in kinds:
        if kind == "delayed":
            rows = _same_word(stored, delayed.with_columns(speaker_b="speaker"))
        elif kind == "same_word" and further is not None:
            others = further.unique([*SERIES, "word"], keep="first", maintain_order=True)
            rows = _same_word(stored, others.with_columns(speaker_b="speaker"))
        elif kind == "across_speakers":
            # With two speakers, the ring would give their pair twice.
            is_once = (pl.len().over("model", "carrier", "word") > 2) | (
                pl.col("speaker") < pl.col("speaker_b")
            )
            rows = _same_word(stored, next_speakers(stored).filter(is_once))
        else:
            words = (
                _unrelated(units, seed) if kind == "unrelated" else _several(forms, max_differences)
            )
            schema = {"word_a": pl.String, "word_b": pl.String, "differences": pl.Int64}
            listed = pl.LazyFrame(list(words), schema, orient="row")
            rows = with_files(listed, stored, on=[]).with_columns(speaker_b="speaker").collect()
        if rows.is_empty() and kind != "delayed":
            raise UsageError(f"phonoscope.toml: the reference '{kind}' needs {_NEEDS[kind]}.")
        chosen.append(
            rows.with_columns(reference=pl.lit(kind)).select(*_LABELS, "file_a", "file_b")
        )

    pairs = pl.concat(chosen).join(models.select("model", HOP_MS), "model")
    compute = partial(_metrics, method=method, measures=list(measures))
    yield pairs.select(_LABELS).clear().hstack(no_metrics())
    scaled_by = stored if "standardised_cosine" in measures else None
    ordered = pairs.sort("reference", "speaker_b").lazy()
    for part in compare(cache, ordered, compute, [vars(method), measures], scaled_by):
        yield part.select(*_LABELS, "measure", "layer", *METRICS)


def _metrics(
    read: Reader, pairs: pl.DataFrame, method: Method, measures: list[str]
) -> pl.DataFrame:
    curves = aligned_curves(read, pairs, method, measures)
    return with_metrics(curves.join(pairs["key", "hop_ms"], "key", maintain_order="left"))


def _same_word(stored: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    both = stored.join(others.select(*SERIES, "word", "speaker_b", file_b=FILE), [*SERIES, "word"])
    return both.with_columns(
        word_a="word", word_b="word", file_a=FILE, differences=pl.lit(0, pl.Int64)
    )


def _unrelated(units: Mapping[str, Sequence[str]], seed: int) -> set[tuple[str, str, None]]:
    """For each word, the next in a seeded order that shares no unit with it."""
    order = sorted(units, key=lambda word: key_of(seed, word))
    pairs = set()
    for index, word in enumerate(order):
        later = (order[(index + step) % len(order)] for step in range(1, _PARTNERS_TRIED))
        if partner := next(
            (other for other in later if not {*units[word]} & {*units[other]}), None
        ):
            pairs.add((min(word, partner), max(word, partner), None))
    return pairs


def _several(forms: Mapping[str, Pronunciation], most: int) -> set[tuple[str, str, int]]:
    return {(a, b, count) for count in range(2, most + 1) for a, b, _ in unit_pairs(forms, count)}
