"""Cuts as TextGrid labels: `word`, `(filler)`, and `word?` for a guess."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from praatio.utilities.constants import Interval

from ..audio.textgrids import Tier, UnusableLabelsError, read_tier, textgrid_bytes
from .judging import Cut, Verdict
from .prompts import Prompt

_PAUSES = {"sil", "sp", "spn", "<sil>", "<eps>", "<unk>", "<p:>"}  # as aligners write them
_LENGTH_SLACK_S = 0.15  # MP3 decoders disagree by this much


def label_of(cut: Cut) -> str:
    word = f"({cut.word})" if cut.filler else cut.word or ""
    return f"{word}?" if cut.doubtful else word


def as_textgrid(cuts: Sequence[Cut], duration_s: float) -> bytes:
    intervals = [Interval(cut.start_s, cut.end_s, label_of(cut)) for cut in cuts]
    return textgrid_bytes("words", Tier(intervals, duration_s))


def users_cuts(path: Path, prompts: Sequence[Prompt], duration_s: float) -> Verdict:
    """The TextGrid gives the words; the prompts, if any, add their fillers and take numbers."""
    tier = read_tier(path, ("words", "word"))
    if tier.end_s > duration_s + _LENGTH_SLACK_S:
        raise UnusableLabelsError(
            f"{path.name} lasts {tier.end_s:.1f} s but the audio {duration_s:.1f} s; "
            "it belongs to another recording"
        )
    if guess := next((each for each in tier.intervals if each.label.endswith("?")), None):
        raise UnusableLabelsError(
            f"{path.name} still has the guess '{guess.label}' at {guess.start:.1f} s; "
            "listen, then remove the question marks"
        )
    due = defaultdict(list)
    for prompt in prompts:
        due[prompt.word.lower()].append(prompt)
    spoken = [each for each in tier.intervals if each.label.lower() not in _PAUSES - set(due)]
    if not spoken:
        raise UnusableLabelsError(f"{path.name} has no labelled word")
    as_prompted = [each.label.lower() for each in spoken] == [p.word.lower() for p in prompts]
    cuts = []
    for index, (start_s, end_s, text) in enumerate(spoken):
        bracketed = text.startswith("(") and text.endswith(")")
        word = text[1:-1] if bracketed else text
        listed = due[word.lower()]
        only_a_filler = bool(listed) and all(prompt.filler for prompt in listed)
        filler = prompts[index].filler if as_prompted else bracketed or only_a_filler
        cuts.append(Cut(start_s, min(end_s, duration_s), word, filler))
    numbers = {word: iter([p.take for p in listed if not p.filler]) for word, listed in due.items()}
    return Verdict(
        [
            cut if cut.filler else replace(cut, take=next(numbers[str(cut.word).lower()], None))
            for cut in cuts
        ]
    )
