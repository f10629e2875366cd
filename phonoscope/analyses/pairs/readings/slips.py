"""Which sound is which prompt, judged by ear as well as by count.

Counting misses a skipped word that is made up for by a repeated one. But takes of one word sound
alike, and so do words that begin, rhyme or end alike. So a regression from spelling to sound,
fitted on the page and on other takes, shows where the labels have slipped.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonoscope.arrays import Doubles, Flags, Indices
from phonoscope.speech.lexicon.letters import is_vowel_letter, letters

_RIDGE = 1.0
_OTHER_VOICE = 0.6  # how much of a word's sound another speaker shares
_EDIT_COST = 8.0  # in log likelihood; what a skip and a repeat must each earn to be believed
_WORST_PAIR = 15.0  # under two edits, so that one odd take alone refuses no page
_OUTLIER = 3.0  # deviations beyond which one odd feature counts no further
_ROUNDS = 4
_BAND = 50  # the furthest that sounds and prompts may drift apart
_RIVAL_COST = 5.0  # a place that fits this little worse than the best may be the true one

Step = tuple[int | None, int | None]  # a sound and its prompt; None where either has no partner


@dataclass(frozen=True)
class Example:
    """Another take. Its profile is standardised within its speaker."""

    word: str
    profile: list[float]
    is_own_voice: bool


@dataclass(frozen=True)
class Match:
    steps: list[Step]
    suspects: Flags  # for each sound, whether a slip may lie at it
    fit: float  # the variance of the sounds that their labels explain


def match(profiles: Doubles, words: Sequence[str], examples: Sequence[Example]) -> Match:
    """The likeliest pairing of standardised profiles with prompted words."""
    sounds, prompts = len(profiles), len(words)
    shared = min(sounds, prompts)
    if shared < 2 or abs(sounds - prompts) > _BAND:
        steps: list[Step] = [
            (i if i < sounds else None, i if i < prompts else None)
            for i in range(max(sounds, prompts))
        ]
        return Match(steps, np.full(sounds, sounds != prompts), np.nan)
    spelling = _spelling([*words, *(each.word for each in examples)])
    own = np.array([True] * prompts + [each.is_own_voice for each in examples])
    kernel = spelling @ spelling.T * np.where(own[:, None] == own, 1, _OTHER_VOICE)
    features = np.vstack([profiles, *(each.profile for each in examples)])

    def improved(steps: list[Step]) -> tuple[float, list[Step], Doubles]:
        for _ in range(_ROUNDS):
            pairs = [(s, p) for s, p in steps if s is not None and p is not None]
            on_page = len(pairs)
            pairs += [(sounds + i, prompts + i) for i in range(len(examples))]
            rows, labels = np.array(pairs).T
            expected = _predictions(kernel, labels, features[rows])
            errors = features[rows] - expected[labels]
            spread = errors[own[labels]].std(axis=0) + 0.1
            costs = _costs(profiles / spread, expected[:prompts] / spread)
            before, steps = steps, _cheapest_pairing(costs)
            if steps == before:
                break
        return float(np.mean(errors[:on_page] ** 2)), steps, costs

    # The fit favours the pairing that it starts from, so start from slips in several places.
    slips = np.unique(np.linspace(0, shared, 1 if sounds == prompts else 7).round()).astype(int)
    tries = [improved(_slipped_at(slip, sounds, prompts)) for slip in slips]
    misfit, steps, costs = min(tries, key=lambda found: found[0])
    return Match(
        steps,
        _suspects(np.minimum(costs, _EDIT_COST)),
        1 - misfit / (float(np.mean(profiles**2)) + 1e-9),
    )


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
        vowels = "".join(filter(is_vowel_letter, units))
        end = units[:-1] if len(units) > 3 and units[-1] == "e" else units  # often silent
        parts = ["".join(units), "".join(units[:1]), "".join(end[-1:]), vowels, "".join(units[1:])]
        cells += [(row, columns.setdefault(part, len(columns))) for part in enumerate(parts)]
    indicators = np.zeros((len(words), len(columns)))
    indicators[tuple(np.array(cells).T)] = 1
    return indicators


def _predictions(kernel: Doubles, labels: Indices, features: Doubles) -> Doubles:
    """Each word's features by ridge regression, never from the sound that is paired with it."""
    inverse = np.linalg.inv(kernel[np.ix_(labels, labels)] + _RIDGE * np.eye(len(labels)))
    weights = inverse @ features
    expected: Doubles = kernel[:, labels] @ weights
    expected[labels] = features - weights / np.diag(inverse)[:, None]
    return expected


def _costs(heard: Doubles, expected: Doubles) -> Doubles:
    """(sound, prompt): the misfit of each pair beyond that of a typical right one."""
    misfits = np.array([np.minimum((each - expected) ** 2, _OUTLIER**2).sum(1) for each in heard])
    # A quarter and not a half, since the features overlap.
    costs: Doubles = np.clip((misfits - heard.shape[1]) / 4, -_EDIT_COST, _WORST_PAIR)
    return costs


def _totals(costs: Doubles) -> Doubles:
    """The edit distance between the first i sounds and the first j prompts."""
    edits = _EDIT_COST * np.arange(costs.shape[1] + 1)
    total = np.tile(edits, (len(costs) + 1, 1))
    for i, row in enumerate(costs):
        reached = np.minimum(total[i] + _EDIT_COST, np.r_[np.inf, total[i, :-1] + row])
        total[i + 1] = np.minimum.accumulate(reached - edits) + edits
    return total


def _cheapest_pairing(costs: Doubles) -> list[Step]:
    total = _totals(costs)
    steps: list[Step] = []
    i, j = costs.shape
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


def _suspects(costs: Doubles) -> Flags:
    """The sounds that are extra, or next to a skip, in any pairing nearly as good as the best."""
    before, after = _totals(costs), _totals(costs[::-1, ::-1])[::-1, ::-1]
    allowed = before[-1, -1] + _RIVAL_COST - _EDIT_COST
    extra = (before[:-1] + after[1:]).min(axis=1) <= allowed
    skips = (before[:, :-1] + after[:, 1:]).min(axis=1) <= allowed
    suspects: Flags = extra | skips[:-1] | skips[1:]
    return suspects
