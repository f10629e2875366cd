"""Words from running speech: the tokens of a corpus that has word and phone boundaries."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from phonoscope.engine.cache import Cache
from phonoscope.engine.workers import mapped
from phonoscope.errors import PhonoscopeError, UsageError, first_offenders
from phonoscope.speech.audio.audio_file import AudioFile
from phonoscope.speech.audio.candidate import Candidate
from phonoscope.speech.audio.errors import UnusableAudioError, UnusableLabelsError
from phonoscope.speech.audio.measurements import inspect
from phonoscope.speech.audio.spans import Span
from phonoscope.speech.corpora.corpus import Corpus, Utterance
from phonoscope.speech.corpora.phone_labels import S_FOR_LABELS, read_words_and_phones

MOST_FILES, MOST_HOURS = 100_000, 300
_WHOLE_S, _WINDOW_S = 29, 20  # within Whisper's 30 s
_FILES_IN_A_PART = 500
_END_SLACK_S = 0.05  # aligners round the last label up to a frame
_TIERS = {
    "words": ("word_starts_s", "word_ends_s", "words"),
    "phones": ("starts_s", "ends_s", "labels"),
}
_READ = pl.Schema(
    {
        **dict.fromkeys(("key", "reason"), pl.String()),
        "duration_s": pl.Float64(),
        **{
            name: pl.List(pl.Float64 if name.endswith("_s") else pl.String)
            for names in _TIERS.values()
            for name in names
        },
    }
)


def corpus_utterances(
    cache: Cache, folder: str, word_tier: str | None, phone_tier: str | None
) -> pl.DataFrame:
    corpus = Corpus.open(cache.root, folder)
    if doubt := corpus.doubt_about_speakers():
        cache.log.note(doubt)
    too_large = UsageError(
        f"{corpus.root} is over the limit of {MOST_FILES:,} files or {MOST_HOURS} hours. Name a "
        "part of it as [pairs] corpus."
    )
    if len(utterances := corpus.utterances(include_sa=True, is_split=False)) > MOST_FILES:
        raise too_large
    stored, labels, due = cache.rows, [], {}
    for each in utterances:
        found = (corpus.companion(each.path, [end]) for end in (".textgrid", ".wrd", ".phn"))
        files = list(filter(None, found))
        states = cache.states(each.path, *files)
        key = cache.key(states, word_tier, phone_tier, each.reason)
        labels.append((key, states[0][0], each.speaker, states[1][0] if files else None))
        if key not in stored:
            due[key] = each, files
    read = mapped(lambda two: _read(*two, word_tier, phone_tier), [*due.values()], S_FOR_LABELS)
    new = ({"key": k, **row} for row, k in zip(cache.log.tracked(read, len(due)), due, strict=True))
    names = dict.fromkeys(("key", "path", "speaker", "textgrid"), pl.String)
    parts, hours = [], 0.0
    for part in pl.DataFrame(labels, names, orient="row").iter_slices(_FILES_IN_A_PART):
        if rows := list(islice(new, len(due.keys() & set(part["key"])))):
            stored.add(pl.DataFrame(rows, _READ))
        parts.append(part.join(stored.rows(part["key"]), "key").drop("key"))
        if (hours := hours + float(parts[-1]["duration_s"].sum()) / 3600) > MOST_HOURS:
            raise too_large
    read.close()
    table = pl.concat(parts).sort("path")
    if not table["reason"].has_nulls():
        reasons = [f"{path}: {why}" for path, why in table.select("path", "reason").rows()]
        raise PhonoscopeError(f"{corpus.root} has no usable utterance:{first_offenders(reasons)}")
    return table


def _read(
    utterance: Utterance, labels: list[Path], word_tier: str | None, phone_tier: str | None
) -> dict[str, Any]:
    if utterance.reason:
        return {"reason": utterance.reason}
    try:
        audio = AudioFile.open(utterance.path)
        duration_s = audio.samples / audio.rate_hz
        tiers = read_words_and_phones(labels, audio.rate_hz, word_tier, phone_tier)
        if (last_s := max(tier[-1].end for tier in tiers)) > duration_s + _END_SLACK_S:
            raise UnusableLabelsError(
                f"{labels[0].name} lasts {last_s:.2f} s, but the audio {duration_s:.2f} s"
            )
    except (UnusableAudioError, UnusableLabelsError) as error:
        return {"reason": str(error)}
    columns = {
        name: list(values)
        for names, tier in zip(_TIERS.values(), tiers, strict=True)
        for name, values in zip(names, zip(*tier, strict=True), strict=True)
    }
    return {"duration_s": duration_s, **columns}


def tokens(utterances: pl.DataFrame) -> Iterator[Candidate]:
    """Each word as a take, and each utterance that is left out."""
    for row in utterances.drop(_TIERS["phones"]).iter_rows(named=True):
        about = {"path": row["path"], "speaker": row["speaker"]}
        if row["reason"]:
            yield Candidate(**about, reason=row["reason"])
            continue
        for start_s, end_s, word in zip(*(row[name] for name in _TIERS["words"]), strict=True):
            yield Candidate(
                **about, word=word, start_s=start_s, end_s=min(end_s, row["duration_s"])
            )


def in_their_utterances(
    cache: Cache, takes: pl.DataFrame, utterances: pl.DataFrame, is_heard: bool
) -> pl.DataFrame:
    """With the utterance's signal-to-noise ratio, which a word in running speech cannot tell.

    Of a long file, the model hears a window that reaches well beyond the word on both sides.
    """
    middle_s = (pl.col("start_sample") + pl.col("end_sample")) / 2 / pl.col("sample_rate_hz")
    is_long, margin_s = pl.col("duration_s") > _WHOLE_S, (_WHOLE_S - _WINDOW_S) / 2
    from_s = pl.when(is_long).then(middle_s // _WINDOW_S * _WINDOW_S - margin_s).otherwise(0)
    ends = takes.join(utterances["path", "duration_s"], "path", maintain_order="left").select(
        "path", from_s=from_s.clip(0), to_s=pl.min_horizontal(from_s + _WHOLE_S, "duration_s")
    )
    windows = ends.drop_nulls().unique(maintain_order=True)
    heard = [Candidate(path, "utterance", start_s=a, end_s=b) for path, a, b in windows.rows()]
    measured = ends.join(
        windows.hstack(inspect(cache, heard)), ends.columns, how="left", maintain_order="left"
    )
    audio = measured.select(utterance_audio=pl.struct(list(Span.__dataclass_fields__)))
    return takes.with_columns(
        measured["snr_db"],
        pl.coalesce("reason", measured["fault"]).str.replace(
            "; record it again", "; the file's other words are used"
        ),
        *(audio if is_heard else ()),
    )


def paired_tokens(
    recordings: pl.DataFrame, boundaries: pl.DataFrame, minimal_pairs: pl.DataFrame
) -> pl.DataFrame:
    """Those that are said in their word's usual way, by someone who also says a partner of it."""
    usual = recordings.join(
        boundaries.drop_nulls("starts_s"), ["speaker", "word", "take"], how="semi"
    )
    said = usual.select("speaker", "word").unique()
    pairs = minimal_pairs.join(said.rename({"word": "word_a"}), "word_a").join(
        said.rename({"word": "word_b"}), ["speaker", "word_b"]
    )
    paired = pl.concat(pairs.select("speaker", word=name) for name in ("word_a", "word_b"))
    if paired.is_empty():
        raise PhonoscopeError(
            "No speaker of the corpus says both words of any pair with the phones that the "
            "table words gives them."
        )
    return usual.join(paired, ["speaker", "word"], how="semi").sort("speaker", "word", "take")
