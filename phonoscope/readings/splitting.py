"""The table of cuts in readings/<speaker>/<page>.<ext>."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import polars as pl

from ..audio.decoding import AudioFile, UnusableAudioError
from ..audio.textgrids import UnusableLabelsError
from ..figures.gallery import render_plot
from ..pipeline.job import Job
from ..recordings.candidate import Candidate
from ..recordings.file_names import by_speaker
from ..report.outputs import Outputs
from ..storage.keys import bytes_hash, code_version, file_hash, key_of, signature
from .annotation import as_textgrid, label_of, users_cuts
from .judging import Cut, Verdict, heard, judge
from .listening import Contents, listen
from .prompts import Prompt, page_name, read_pages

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


def reading_cuts(job: Job) -> pl.DataFrame:
    files = list(by_speaker(job.study, "readings", "take"))
    pages = read_pages(job.study) if files else {}
    grids = {
        (path.parent, page_name(path)): path
        for path in job.study.files_in("readings")
        if path.suffix.lower() == ".textgrid"
    }
    _reject_rivals(files)
    outputs, advance = Outputs.open(job), job.progress(len(files))
    rows: list[dict[str, object]] = []
    for _, own in groupby(files, key=lambda file: file.speaker):
        readings = [_Reading(file, pages.get(page_name(Path(file.path)), [])) for file in own]
        for reading in readings:
            path = job.study.root / reading.file.path
            _open(job, reading, grids.get((path.parent, page_name(path))))
        for reading in readings:
            if reading.contents:
                _split(job, outputs, reading, reading.contents, readings)
            rows += _rows(reading)
            advance(1)
    outputs.close()
    return pl.DataFrame(rows, _SCHEMA)


def _reject_rivals(files: list[Candidate]) -> None:
    pages = Counter((file.speaker, page_name(Path(file.path))) for file in files if not file.reason)
    for file in files:
        if not file.reason and pages[file.speaker, page_name(Path(file.path))] > 1:
            file.reason = "this speaker has another recording of the same page; remove one"


def _open(job: Job, reading: _Reading, textgrid: Path | None) -> None:
    """Take the user's cuts if there are any; otherwise find the sounds."""
    file, path = reading.file, job.study.root / reading.file.path
    if file.reason:
        return
    try:
        audio = AudioFile.open(path)
        if textgrid:
            duration_s = audio.samples / audio.rate_hz
            reading.verdict = users_cuts(textgrid, reading.prompts, duration_s)
            reading.cut_by = "textgrid"
        elif not reading.prompts:
            file.reason = f"no words are listed in prompts/{path.stem}.csv; add that, or a TextGrid"
        else:
            content = job.memo([file.path, signature(path)], lambda: file_hash(path))
            reading.contents = job.memo([code_version(), content], lambda: listen(path))
    except (UnusableAudioError, UnusableLabelsError) as error:
        file.reason = str(error)


def _split(
    job: Job, outputs: Outputs, reading: _Reading, contents: Contents, pages: list[_Reading]
) -> None:
    others = [
        heard(other.contents, other.prompts)
        for other in pages
        if other is not reading
        and other.contents
        and len(other.contents["words"]) == len(other.prompts)
    ]
    evidence = [(bytes_hash(other.profiles.tobytes()), other.words) for other in others]
    stored = job.memo(
        [code_version(), contents, list(map(vars, reading.prompts)), evidence],
        lambda: asdict(judge(contents, reading.prompts, others)),
    )
    cuts, reason = [Cut(**cut) for cut in stored["cuts"]], stored["reason"]

    source = Path(reading.file.path)
    folder = job.study.report / "readings" / source.parent.name
    grid, picture = folder / f"{source.stem}.TextGrid", folder / f"{source.stem}.png"
    key = key_of(code_version(), contents, stored)
    if not (outputs.reuse(grid, key) and outputs.reuse(picture, key)):
        outputs.write(grid, key, as_textgrid(cuts, contents["duration_s"]), editable=True)
        marks = [(cut.start_s, cut.end_s, label_of(cut), cut.doubtful) for cut in cuts]
        drawn = render_plot("reading.cuts", (contents, marks, reading.file.path, reason), ("png",))
        outputs.write(picture, key, drawn["png"])
    if reason and cuts:
        reason += (
            f"; record it again, or correct {job.study.relative(grid)} and put it beside the audio"
        )
    reading.verdict, reading.file.reason, reading.cut_by = Verdict(cuts), reason, "splitter"


def _rows(reading: _Reading) -> Iterator[dict[str, object]]:
    page = {"path": reading.file.path, "speaker": reading.file.speaker, "cut_by": reading.cut_by}
    if reading.file.reason or not reading.verdict:
        yield {**page, "reason": reading.file.reason}
    else:
        yield from ({**page, **vars(cut)} for cut in reading.verdict.cuts)
