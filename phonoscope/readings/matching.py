"""Which sound is which prompt, judged by ear as well as by count.

Counting misses a skipped word that is made up for by a repeated one. But words that begin, rhyme
or end alike also sound alike, so a regression from spelling to sound, fitted on the speaker's own
reading, shows where the labels have slipped.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Doubles, Indices
from ..lexicon.units import Alphabet, is_vowel, letters

_RIDGE = 1.0
_EDIT_COST = 8.0  # in log likelihood; what a skip and a repeat must each earn to be believed
_OUTLIER = 3.0  # deviations beyond which one odd feature counts no further
_ROUNDS = 4
_EXAMPLES = 600
_BAND = 50  # the furthest that sounds and prompts may drift apart

Step = tuple[int | None, int | None]  # a sound and its prompt; None where either has no partner


@dataclass(frozen=True)
class Heard:
    profiles: Doubles  # (sound, feature)
    words: Sequence[str]


def match(page: Heard, others: Sequence[Heard]) -> list[Step]:
    """The likeliest pairing. `others` are pages by this speaker with as many sounds as prompts."""
    sounds, prompts = len(page.profiles), len(page.words)
    shared = min(sounds, prompts)
    steps: list[Step] = [
        (i if i < sounds else None, i if i < prompts else None) for i in range(max(sounds, prompts))
    ]
    if shared < 2 or abs(sounds - prompts) > _BAND:
        return steps
    known_words = [word for other in others for word in other.words][:_EXAMPLES]
    known = np.concatenate([page.profiles[:0], *(other.profiles for other in others)])[:_EXAMPLES]
    spelling = _spelling([*page.words, *known_words])
    everything = np.concatenate([page.profiles, known])
    features = (everything - everything.mean(axis=0)) / (everything.std(axis=0) + 1e-9)

    def improved(steps: list[Step]) -> tuple[float, list[Step]]:
        misfit = np.inf
        for _ in range(_ROUNDS):
            pairs = [(s, p) for s, p in steps if s is not None and p is not None]
            pairs += [(sounds + i, prompts + i) for i in range(len(known))]
            rows, labels = np.array(pairs).T
            expected = _predictions(spelling, labels, features[rows])
            spread = (features[rows] - expected[labels]).std(axis=0) + 0.1
            misfit = float(np.log(spread).sum())
            before, steps = (
                steps,
                _cheapest_pairing(features[:sounds] / spread, expected[:prompts] / spread),
            )
            if steps == before:
                break
        return misfit, steps

    if sounds == prompts:
        return improved(steps)[1]
    # The fit favours the pairing that it starts from, so start from slips in several places.
    slips = np.unique(np.linspace(0, shared, 7).round()).astype(int)
    return min(
        (improved(_slipped_at(slip, sounds, prompts)) for slip in slips), key=lambda found: found[0]
    )[1]


def _slipped_at(slip: int, sounds: int, prompts: int) -> list[Step]:
    shared = min(sounds, prompts)
    return [
        (i + (sounds - shared) * (i >= slip), i + (prompts - shared) * (i >= slip))
        for i in range(shared)
    ]


def _spelling(words: Sequence[str]) -> Doubles:
    """For each word, indicators of its parts."""
    columns: dict[tuple[int, str], int] = {}
    cells = []
    for row, word in enumerate(words):
        units = letters(word.lower())
        vowels = "".join(unit for unit in units if is_vowel(unit, Alphabet.LETTERS, None))
        end = units[:-1] if len(units) > 3 and units[-1] == "e" else units  # often silent
        parts = ["".join(units), "".join(units[:1]), "".join(end[-1:]), vowels, "".join(units[1:])]
        cells += [(row, columns.setdefault(part, len(columns))) for part in enumerate(parts)]
    indicators = np.zeros((len(words), len(columns)))
    indicators[tuple(np.array(cells).T)] = 1
    return indicators


def _predictions(spelling: Doubles, labels: Indices, features: Doubles) -> Doubles:
    """Each word's features by ridge regression, never from the sound that is paired with it."""
    kernel = spelling @ spelling[labels].T
    inverse = np.linalg.inv(kernel[labels] + _RIDGE * np.eye(len(labels)))
    weights = inverse @ features
    expected: Doubles = kernel @ weights
    expected[labels] = features - weights / np.diag(inverse)[:, None]
    return expected


def _cheapest_pairing(heard: Doubles, expected: Doubles) -> list[Step]:
    """An edit distance, in which a pair costs its misfit beyond that of a typical right one."""
    sounds, prompts = len(heard), len(expected)
    total = np.full((sounds + 1, prompts + 1), np.inf)
    edits = _EDIT_COST * np.arange(prompts + 1)
    total[0] = edits
    costs = np.empty((sounds, prompts))
    for i in range(sounds):
        misfit = np.minimum((heard[i] - expected) ** 2, _OUTLIER**2).sum(axis=1)
        # A quarter and not a half, since the features overlap.
        costs[i] = np.clip((misfit - heard.shape[1]) / 4, -_EDIT_COST, _EDIT_COST)
        reached = np.minimum(total[i] + _EDIT_COST, np.r_[np.inf, total[i, :-1] + costs[i]])
        total[i + 1] = np.minimum.accumulate(reached - edits) + edits
    steps: list[Step] = []
    i, j = sounds, prompts
    while i or j:
        if i and j and np.isclose(total[i, j], total[i - 1, j - 1] + costs[i - 1, j - 1]):
            i, j = i - 1, j - 1
            steps.append((i, j))
        elif i and np.isclose(total[i, j], total[i - 1, j] + _EDIT_COST):
            i -= 1
            steps.append((i, None))
        else:
            j -= 1
            steps.append((None, j))
    return steps[::-1]
