from itertools import combinations

import numpy as np
import pytest
from builders import RATE, configure, table, tones, write_audio

from phonoscope.demo.study import THESIS_WORDS
from phonoscope.errors import PhonoscopeError
from phonoscope.pairs.comparison import Word, align, curve_rows, similarities, with_metrics
from phonoscope.pairs.minimal_pairs import find_pairs


def record(root, *names):
    for seed, name in enumerate(names):
        write_audio(root / "recordings" / "anna" / f"{name}.wav", tones("pat", seed))
    return root


def test_the_thesis_has_1960_pairs(tmp_path):
    pairs = table(record(tmp_path, *THESIS_WORDS), "minimal_pairs")
    assert len(pairs) == 1960
    assert len(pairs.filter(word_a="nan")) + len(pairs.filter(word_b="nan")) == 16


@pytest.mark.parametrize("seed", range(5))
def test_pairs_match_comparing_every_two_words(seed):
    random = np.random.default_rng(seed)
    units = {f"w{n}": random.choice(list("abc"), random.integers(1, 5)).tolist() for n in range(60)}
    expected = set()
    for a, b in combinations(sorted(units), 2):
        if len(units[a]) == len(units[b]):
            differences = np.flatnonzero(np.array(units[a]) != np.array(units[b]))
            if len(differences) == 1:
                expected.add((a, b, differences[0]))
    assert sorted(find_pairs(units)) == sorted(expected)


def test_labels_that_look_like_values_stay_text(tmp_path):
    pairs = table(
        record(tmp_path, "null", "dull", "NA", "ma", "007", "008", "true", "tree"), "minimal_pairs"
    )
    assert pairs.select("word_a", "word_b").rows() == [
        ("007", "008"),
        ("NA", "ma"),
        ("dull", "null"),
        ("tree", "true"),
    ]


def test_with_a_lexicon_pairs_are_by_phones(tmp_path):
    record(tmp_path, "night", "knight", "kite", "nine", "might")
    (tmp_path / "lexicon.csv").write_text(
        "word,phones\nnight,N AY1 T\nknight,N AY1 T\nkite,K AY2 T\nnine,N AY N\n"
    )
    assert table(tmp_path, "minimal_pairs").rows() == [
        ("kite", "knight", 0, 3, "K", "N", "consonant"),
        ("kite", "night", 0, 3, "K", "N", "consonant"),
        ("knight", "nine", 2, 3, "T", "N", "consonant"),
        ("night", "nine", 2, 3, "T", "N", "consonant"),
    ]
    assert table(tmp_path, "exclusions").rows() == [
        ("word", "might", "missing from the lexicon; add its phones")
    ]


def test_which_letters_are_vowels_is_a_setting(tmp_path):
    record(tmp_path, "gym", "gum")
    assert table(tmp_path, "minimal_pairs")["change"].to_list() == ["mixed"]
    configure(tmp_path, ["unused"], pairs={"vowels": "aeiouy"})
    assert table(tmp_path, "minimal_pairs")["change"].to_list() == ["vowel"]


def test_no_pairs_is_one_message(tmp_path):
    with pytest.raises(PhonoscopeError, match="no minimal pairs among the 2 words"):
        table(record(tmp_path, "pat", "dog"), "minimal_pairs")


@pytest.mark.parametrize(
    ("lengths", "selected"),
    [
        ({1: 5000, 2: 6001, 3: 9000}, 2),
        ({2: 7001, 10: 4803}, 2),  # two takes always tie, and 2 is lower than 10
        ({1: 4000, 2: 5000, 3: 7000, 4: 8000}, 2),
    ],
)
def test_the_take_nearest_the_mean_is_selected(tmp_path, lengths, selected):
    for take, length in lengths.items():
        write_audio(tmp_path / f"recordings/anna/pat_{take}.wav", tones("abcdefghij")[:length])
    assert table(tmp_path, "selected_takes")["take"].to_list() == [selected]


def test_durations_are_compared_across_sample_rates(tmp_path):
    for take, (seconds, rate) in enumerate([(0.3, 48_000), (0.5, RATE), (0.8, 8_000)], start=1):
        samples = tones("abcdefghijk", rate=rate)[: round(seconds * rate)]
        write_audio(tmp_path / f"recordings/anna/pat_{take}.wav", samples, rate)
    assert table(tmp_path, "selected_takes")["take"].to_list() == [2]


def cheapest_path_cost(costs):
    """symmetric2 by the textbook recursion."""
    total = np.full((len(costs) + 1, len(costs[0]) + 1), np.inf)
    for (i, j), cost in np.ndenumerate(costs):
        options = total[i, j] + 2 * cost, total[i, j + 1] + cost, total[i + 1, j] + cost
        total[i + 1, j + 1] = cost if i == j == 0 else min(options)
    return total[-1, -1]


@pytest.mark.parametrize("seed", range(5))
def test_comparison_matches_plain_loops(seed):
    random = np.random.default_rng(seed)
    a, b = (random.normal(size=(3, random.integers(2, 12), 6)).astype(np.float32) for _ in "ab")

    def cosine(x, y):
        return x @ y / np.linalg.norm(x) / np.linalg.norm(y)

    path = align(Word(a), Word(b))
    costs = np.array([[1 - cosine(x, y) for y in b[0]] for x in a[0]])
    assert path.cost == pytest.approx(cheapest_path_cost(costs), abs=1e-4)

    curves = similarities(Word(a), Word(b), path.frames_a, path.frames_b)
    rows = with_metrics(curve_rows(["pair"], [curves]))
    assert len(rows) == 6
    for row in rows.iter_rows(named=True):
        measure, layer = {"cosine": cosine, "dot": np.dot}[row["measure"]], row["layer"]
        steps = zip(path.frames_a, path.frames_b, strict=True)
        curve = np.array([measure(a[layer, i], b[layer, j]) for i, j in steps])
        assert row["valley_position"] == curve.argmin() / len(curve)
        assert row["min_similarity"] == pytest.approx(curve.min(), abs=1e-5)
        assert row["similarity_std"] == pytest.approx(curve.std(ddof=1), abs=1e-5)
