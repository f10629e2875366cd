"""The table of cuts in readings/<speaker>/<page>.<ext>."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import by_speaker
from phonoscope.analyses.pairs.recordings.labels import recorded_takes
from phonoscope.engine.cache import Cache
from phonoscope.engine.keys import file_hash, key_of, signature
from phonoscope.engine.software import software_version
from phonoscope.errors import UsageError, nearest
from phonoscope.report.gallery import render_plot
from phonoscope.report.outputs import Outputs
from phonoscope.speech.audio.audio_file import AudioFile
from phonoscope.speech.audio.candidate import Candidate
from phonoscope.speech.audio.errors import UnusableAudioError, UnusableLabelsError
from phonoscope.speech.audio.textgrids import TextGrid
from phonoscope.study.folder import Study

from .annotation import as_textgrid, label_of, users_cuts
from .contents import Contents, listen
from .evidence import Heard, Takes
from .labelled_takes import labelled_takes
from .prompts import Prompt, page_name, read_pages
from .verdict import Cut, Verdict, judge

_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("path", "speaker", "cut_by", "word"), pl.String),
        "take": pl.Int64,
        "filler": pl.Boolean,
        "start_s": pl.Float64,
        "end_s": pl.Float64,
        "reason": pl.String,
    }
)


@dataclass
class _Reading:
    file: Candidate
    prompts: list[Prompt]
    contents: Contents | None = None
    verdict: Verdict | None = None
    cut_by: str | None = None


def reading_cuts(
    study: Study, cache: Cache, outputs: Outputs, word_tier: str | None
) -> pl.DataFrame:
    files = list(by_speaker(study, "readings", "take"))
    pages = read_pages(study) if files else {}
    grids = {
        (path.parent, page_name(path)): path
        for path in study.files_in("readings")
        if path.suffix.lower() == ".textgrid"
    }
    _reject_rivals(files)
    if word_tier and grids:
        _require_tier(word_tier, grids.values())
    readings = [_Reading(file, pages.get(page_name(Path(file.path)), [])) for file in files]
    for reading in cache.log.tracked(readings, len(readings)):
        path = cache.root / reading.file.path
        _open(cache, reading, grids.get((path.parent, page_name(path))), word_tier)
    takes = _all_takes(study, cache, readings)
    for reading in cache.log.tracked(readings, len(readings)):
        if reading.contents:
            _split(cache, outputs, reading, reading.contents, takes)
    return pl.DataFrame([row for reading in readings for row in _rows(reading)], _SCHEMA)


def _require_tier(tier: str, paths: Collection[Path]) -> None:
    """Some TextGrids may use the usual names instead, but a name that none has is a mistake."""
    names: set[str] = set()
    for path in paths:
        with suppress(UnusableLabelsError):
            grid = TextGrid.open(path)
            if grid.named([tier]):
                return
            names.update(grid.tier_names.values())
    raise UsageError(
        f"phonoscope.toml: no TextGrid in readings/ has the word_tier '{tier}'. "
        + nearest(tier, names)
    )


def _all_takes(study: Study, cache: Cache, readings: list[_Reading]) -> Takes:
    """The pages to split, and the takes of their words that the user has labelled."""
    pages, labelled = [], []
    wanted: set[str] = set()
    for reading in readings:
        file, words = reading.file, [prompt.word for prompt in reading.prompts]
        if reading.contents and (profiles := reading.contents["profiles"]):
            counted = words if len(profiles) == len(words) else []
            pages.append(Heard(file.path, str(file.speaker), counted, profiles))
            wanted.update(word.lower() for word in words)
        elif reading.verdict:
            labelled += [
                replace(file, word=cut.word, start_s=cut.start_s, end_s=cut.end_s)
                for cut in reading.verdict.cuts
            ]
    labelled += recorded_takes(study) if pages else []
    useful = [take for take in labelled if not take.reason and str(take.word).lower() in wanted]
    return Takes([*labelled_takes(cache, useful), *pages])


def _reject_rivals(files: list[Candidate]) -> None:
    pages = Counter((file.speaker, page_name(Path(file.path))) for file in files if not file.reason)
    for file in files:
        if not file.reason and pages[file.speaker, page_name(Path(file.path))] > 1:
            file.reason = "this speaker has another recording of the same page; remove one"


def _open(cache: Cache, reading: _Reading, textgrid: Path | None, tier: str | None) -> None:
    """Take the user's cuts if there are any; otherwise find the sounds."""
    file, path = reading.file, cache.root / reading.file.path
    if file.reason:
        return
    try:
        audio = AudioFile.open(path)
        if textgrid:
            duration_s = audio.samples / audio.rate_hz
            reading.verdict = users_cuts(textgrid, reading.prompts, duration_s, tier)
            reading.cut_by = "textgrid"
        elif not reading.prompts:
            file.reason = f"no words are listed in prompts/{path.stem}.csv; add that, or a TextGrid"
        else:
            content = cache.memo([file.path, signature(path)], lambda: file_hash(path))
            count = len(reading.prompts)
            reading.contents = cache.memo([content, count], lambda: listen(path, count))
    except (UnusableAudioError, UnusableLabelsError) as error:
        file.reason = str(error)


def _split(
    cache: Cache, outputs: Outputs, reading: _Reading, contents: Contents, takes: Takes
) -> None:
    words = [prompt.word for prompt in reading.prompts]
    evidence = takes.evidence_for(reading.file.path, str(reading.file.speaker), words)
    examples = [vars(each) for each in evidence.examples]
    stored = cache.memo(
        [contents, list(map(vars, reading.prompts)), evidence.profiles, examples],
        lambda: asdict(judge(contents, reading.prompts, evidence)),
    )
    cuts, reason = [Cut(**cut) for cut in stored["cuts"]], stored["reason"]

    source = Path(reading.file.path)
    folder = outputs.folder / "readings" / source.parent.name
    grid, picture = folder / f"{source.stem}.TextGrid", folder / f"{source.stem}.png"
    key = key_of(software_version(), contents, stored)
    if not (outputs.reuse(grid, key) and outputs.reuse(picture, key)):
        outputs.write(grid, key, as_textgrid(cuts, contents["duration_s"]))
        marks = [(cut.start_s, cut.end_s, label_of(cut), cut.doubtful) for cut in cuts]
        drawn = render_plot(
            f"{__package__}.picture:cuts", (contents, marks, reading.file.path, reason), ("png",)
        )
        outputs.write(picture, key, drawn["png"])
    if reason and cuts:
        reason += (
            f"; record it again, or correct {cache.relative(grid)} and put it beside the audio"
        )
    reading.verdict, reading.file.reason, reading.cut_by = Verdict(cuts), reason, "splitter"


def _rows(reading: _Reading) -> Iterator[dict[str, object]]:
    page = {"path": reading.file.path, "speaker": reading.file.speaker, "cut_by": reading.cut_by}
    if reading.file.reason or not reading.verdict:
        yield {**page, "reason": reading.file.reason}
    else:
        yield from ({**page, **vars(cut)} for cut in reading.verdict.cuts)
