"""A corpus's utterances, cut into windows that a model can hear."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.engine.log import Log
from phonoscope.errors import PhonoscopeError, first_offenders
from phonoscope.speech.audio.audio_file import AudioFile
from phonoscope.speech.audio.candidate import Candidate
from phonoscope.speech.audio.errors import UnusableAudioError, UnusableLabelsError
from phonoscope.speech.audio.measurements import QUALITY, inspect
from phonoscope.speech.corpora.corpus import Corpus, Utterance
from phonoscope.speech.corpora.phone_labels import S_FOR_LABELS, SUFFIXES, Phone, read_phones
from phonoscope.speech.corpora.split import with_split
from phonoscope.speech.lexicon.labels import is_silence

_WINDOW_S, _CONTEXT_S = 20, 2  # bounded memory, and within Whisper's 30 s
END_SLACK_S = 0.05  # aligners round the last label up to a frame
WINDOW_START_S, WINDOW_END_S = (
    pl.col(name) / pl.col("sample_rate_hz") for name in ("start_sample", "end_sample")
)
_PHONES = {
    "labels": pl.List(pl.String),
    "starts_s": pl.List(pl.Float64),
    "ends_s": pl.List(pl.Float64),
}
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("path", "speaker", "split", "reason"), pl.String()),
        "window": pl.Int64(),
        **_PHONES,
    }
)
_READ = {
    "reason": pl.String,
    "windows": pl.List(pl.Struct({"start_s": pl.Float64, "end_s": pl.Float64, **_PHONES})),
}


def read_windows(cache: Cache, corpus: str, tier: str | None, include_sa: bool) -> pl.DataFrame:
    files = Corpus.open(cache.root, corpus)
    if doubt := files.doubt_about_speakers():
        cache.log.note(doubt)
    rows: list[dict[str, Any]] = []
    candidates, left_out = [], []
    found, labelled = files.utterances(include_sa), []
    for utterance in found:
        labels = files.companion(utterance.path, SUFFIXES)
        states = cache.states(utterance.path, labels)
        labelled.append(([states, utterance.reason, tier], (utterance, labels)))
    read = cache.row_of_each(labelled, lambda two: _read(*two, tier), _READ, S_FOR_LABELS)
    for utterance, (reason, cuts) in zip(found, read.iter_rows(), strict=True):
        path = cache.relative(utterance.path)
        about = {"path": path, "speaker": utterance.speaker}
        if reason:
            left_out.append({**about, "reason": reason})
        for number, cut in enumerate(cuts or ()):
            edges = {name: cut.pop(name) for name in ("start_s", "end_s")}
            candidates.append(Candidate(path, "utterance", **edges))
            rows.append({**about, **cut, "window": number, "split": utterance.side})

    measured = inspect(cache, candidates).drop(QUALITY)
    windows = (
        pl.DataFrame(rows, _SCHEMA)
        .hstack(measured)
        .with_columns(reason=pl.col("fault").max().over("path"))
    )
    table = pl.concat([windows.drop("fault"), pl.DataFrame(left_out, _SCHEMA)], how="diagonal")
    if table.filter(pl.col("reason").is_null())["path"].n_unique() < 2:
        reasons = [
            f"{path}: {why}" for path, why in table.select("path", "reason").drop_nulls().rows()
        ]
        raise PhonoscopeError(
            f"{files.root} has fewer than two usable utterances.{first_offenders(reasons)}"
        )
    return table.sort("path", "window")


def _read(utterance: Utterance, labels: Path | None, tier: str | None) -> dict[str, object]:
    if utterance.reason or labels is None:
        return {
            "reason": utterance.reason or "it has no TextGrid, .PHN or .lab file of the same name"
        }
    windows = []
    try:
        for start_s, end_s, phones in _windows(utterance.path, labels, tier):
            starts_s, ends_s, texts = map(list, zip(*phones, strict=True))
            columns = {"labels": texts, "starts_s": starts_s, "ends_s": ends_s}
            windows.append({"start_s": float(start_s), "end_s": end_s, **columns})
    except (UnusableAudioError, UnusableLabelsError) as error:
        return {"reason": str(error)}
    return {"windows": windows}


def _windows(
    path: Path, labels: Path, tier: str | None
) -> Iterator[tuple[float, float, list[Phone]]]:
    """Each phone belongs to the window that holds its middle, with context on both sides."""
    audio = AudioFile.open(path)
    duration_s = audio.samples / audio.rate_hz
    phones = read_phones(labels, audio.rate_hz, tier)
    spoken = [phone for phone in phones if not is_silence(phone[2])]
    if not spoken:
        raise UnusableLabelsError(f"{labels.name} has no phones")
    # A final silence may be labelled generously, but no phone may lie past the end.
    if spoken[-1][1] > duration_s + END_SLACK_S or phones[-1][1] > duration_s + 10 * END_SLACK_S:
        raise UnusableLabelsError(
            f"{labels.name} runs to {phones[-1][1]:.2f} s, past the audio's end at "
            f"{duration_s:.2f} s"
        )
    if duration_s <= _WINDOW_S + 2 * _CONTEXT_S:
        yield 0, duration_s, phones
        return
    groups = defaultdict(list)
    for phone in phones:
        groups[min((phone[0] + phone[1]) / 2, duration_s) // _WINDOW_S * _WINDOW_S].append(phone)
    for start_s, group in groups.items():
        if not all(is_silence(phone[2]) for phone in group):
            yield (
                max(start_s - _CONTEXT_S, 0),
                min(start_s + _WINDOW_S + _CONTEXT_S, duration_s),
                group,
            )


def usable_windows(utterance_windows: pl.DataFrame) -> pl.DataFrame:
    return utterance_windows.filter(pl.col("reason").is_null())


def in_windows(rows: pl.DataFrame, windows: pl.DataFrame) -> pl.DataFrame:
    """Each stretch with the window in which its middle lies deepest, if any holds it."""
    middle = (pl.col("start_s") + pl.col("end_s")) / 2
    edges = windows.select("path", "window", opens=WINDOW_START_S, closes=WINDOW_END_S)
    depth = pl.min_horizontal(middle - pl.col("opens"), pl.col("closes") - middle)
    return (
        rows.with_row_index("stretch")
        .join(edges, "path")
        .filter(depth >= 0)
        .sort("stretch", -depth, "window")
        .unique("stretch", keep="first", maintain_order=True)
        .drop("stretch", "opens", "closes")
    )


def split_utterances(
    windows: pl.DataFrame, log: Log, corpus: str, test_share: float, seed: int
) -> pl.DataFrame:
    rows = (
        usable_windows(windows)
        .group_by("path", "speaker", "split", maintain_order=True)
        .agg(
            audio_hash=pl.first("audio_hash"),
            n_labels=pl.col("labels").list.len().sum().cast(pl.Int64),
        )
    )
    return with_split(log, rows, corpus, test_share, seed)
