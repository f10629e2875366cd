"""The tone, the stress and the pitch of phone segments."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

from phonoscope.arrays import Doubles, Floats
from phonoscope.engine.cache import Cache
from phonoscope.speech.audio.spans import Span, SpanReader
from phonoscope.speech.audio.spectra import RATE_HZ
from phonoscope.speech.lexicon.alphabets import Alphabet
from phonoscope.speech.lexicon.pronunciation import Notation

from .phones import alphabet_of_corpus
from .utterances import usable_windows

_FLOOR_HZ, _CEILING_HZ = 75, 600  # Praat's defaults
_S_FOR_A_SECOND = 4e-3  # of speech
_F0 = {"value": pl.List(pl.Float64)}
_Edges = list[tuple[float, float]]  # of phones, in seconds


def with_tone(phones: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The phones that are written with a tone, each with its word."""
    notation = Notation(alphabet_of_corpus(phones["label"]))
    tones = {text: " ".join(notation.read([text]).tones) for text in phones["label"].unique()}
    rows = _in_words(phones, words).with_columns(pl.col("label").replace(tones))
    return rows.filter(pl.col("label") != "")


def with_stress(phones: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The vowels of words with several syllables, as with the main stress or without it."""
    notation, rows = Notation(alphabet_of_corpus(phones["label"])), _in_words(phones, words)
    spoken = rows.group_by("path", "word_start_s", maintain_order=True).agg("label")["label"]
    labels = [each for word in spoken.to_list() for each in _stresses(word, notation)]
    return rows.with_columns(label=pl.Series(labels, dtype=pl.String)).drop_nulls("label")


def _stresses(labels: list[str], notation: Notation) -> list[str | None]:
    stressed_at, at = notation.read(labels).stressed_at, 0
    found: list[str | None] = []
    for text in labels:
        units = notation.read([text]).units
        is_stressed = stressed_at in range(at, at + len(units))
        # In IPA, a vowel just after the stressed one may be the rest of its diphthong.
        is_doubtful = notation.alphabet is Alphabet.IPA and stressed_at == at - 1
        is_known = (
            stressed_at is not None and any(map(notation.is_vowel, units)) and not is_doubtful
        )
        found.append("stressed" if is_stressed else "unstressed" if is_known else None)
        at += len(units)
    return found


def _in_words(phones: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Each phone with the word that holds its middle."""
    words = words.select("path", word="label", word_start_s="start_s", word_end_s="end_s")
    return (
        phones.with_columns(middle=(pl.col("start_s") + pl.col("end_s")) / 2)
        .sort("path", "middle")
        .join_asof(
            words.sort("path", "word_start_s"),
            left_on="middle",
            right_on="word_start_s",
            by="path",
            check_sortedness=False,
        )
        .filter(pl.col("middle") < pl.col("word_end_s"))
    )


def with_f0(cache: Cache, windows: pl.DataFrame, phones: pl.DataFrame) -> pl.DataFrame:
    """The phones that are voiced for at least half their length, with their median F0."""
    spans = {
        (row["path"], row["window"]): Span.of(row) for row in usable_windows(windows).to_dicts()
    }
    rows = phones.sort("path", "window", maintain_order=True)
    by_file: dict[str, list[tuple[Span, _Edges]]] = defaultdict(list)  # each is decoded once
    for window, own in rows.partition_by("path", "window", as_dict=True).items():
        by_file[spans[window].path].append((spans[window], own["start_s", "end_s"].rows()))
    files = [([(vars(span), edges) for span, edges in own], own) for own in by_file.values()]
    each_s = _S_FOR_A_SECOND * fmean(sum(s.duration_s for s, _ in own) for _, own in files)
    found = cache.row_of_each(files, partial(_medians, cache.root), _F0, each_s)
    return rows.with_columns(found["value"].explode()).drop_nulls("value")


def _medians(root: Path, windows: list[tuple[Span, _Edges]]) -> dict[str, object]:
    reader, values = SpanReader(root), []
    for span, edges in windows:
        times_s, hertz = _pitch(reader.read(span, RATE_HZ))
        frames = np.searchsorted(span.start_s + times_s, edges)
        values += [_semitones(hertz[first:stop]) for first, stop in frames]
    return {"value": values}


def _pitch(samples: Floats) -> tuple[Doubles, Doubles]:
    """By Praat's autocorrelation: times, and hertz, which is 0 where there is no voice."""
    import parselmouth

    if len(samples) <= 3 * RATE_HZ / _FLOOR_HZ:  # Praat needs three periods
        return np.empty(0), np.empty(0)
    sound = parselmouth.Sound(samples.astype(float), RATE_HZ)
    pitch = sound.to_pitch_ac(pitch_floor=_FLOOR_HZ, pitch_ceiling=_CEILING_HZ)
    return pitch.xs(), pitch.selected_array["frequency"]


def _semitones(hertz: Doubles) -> float | None:
    """Above 100 Hz."""
    voiced = hertz[hertz > 0]
    is_voiced = 2 * len(voiced) >= len(hertz) > 0
    return float(12 * np.log2(np.median(voiced) / 100)) if is_voiced else None
