"""The error of a cell: how often an X of A's category is nearer to a B than to another A."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from phonoscope.arrays import Doubles, Floats, Indices
from phonoscope.engine.cache import Cache
from phonoscope.engine.workers import threads

from .distances import distances

_TRIPLES_AT_ONCE = 4_000_000
_A, _B, _X = (pl.col(name).list for name in "abx")
# An item is never both A and X.
N_TRIPLES = _B.len().cast(pl.Int64) * (
    _A.len().cast(pl.Int64) * _X.len() - _A.set_intersection("x").list.len()
)


def errors(cells: pl.DataFrame, layers: Iterable[Sequence[Floats]]) -> Doubles:
    """(cell, layer), where a tie counts half.

    The columns `a`, `b` and `x` list items by number, and each layer gives every item's frames.
    One layer is in memory at a time, and the triples only a part at a time.
    """
    rows = cells.select("a", "b", "x").with_row_index("cell").explode("x")
    shapes = list(_by_shape(rows))
    count = 1 + max(int(each.max()) for _, x, others, _ in shapes for each in (x, others))
    # The distance is symmetric, so each two items are compared once.
    codes = [np.minimum(x, each) * count + np.maximum(x, each) for _, x, each, _ in shapes]
    pairs, places = np.unique(np.concatenate(codes, axis=None), return_inverse=True)
    lookups = np.split(places, np.cumsum([each.size for each in codes]))
    first, second = np.divmod(pairs, count)
    differ, found = first != second, []
    for items in layers:
        lengths, apart = np.array([len(each) for each in items]), np.full(len(pairs), np.nan)
        apart[differ] = distances(np.concatenate(items), lengths, first[differ], second[differ])
        wrong = np.zeros(len(cells))
        for (cell, _, others, size), lookup in zip(shapes, lookups, strict=False):
            to = apart[lookup].reshape(others.shape)
            to_a, to_b = to[:, :size, None], to[:, None, size:]  # NaN, where A is X, counts nothing
            halves = (to_a > to_b).sum(axis=(1, 2)) + (to_a >= to_b).sum(axis=(1, 2))
            np.add.at(wrong, cell, halves / 2)
        found.append(wrong)
    return np.asarray(np.transpose(found) / cells.select(N_TRIPLES).to_numpy())


def _by_shape(rows: pl.DataFrame) -> Iterator[tuple[Indices, Indices, Indices, int]]:
    """For rows with as many A and B: the cell, X (row, 1), A and then B, and the number of A."""
    sized = rows.with_columns(n_a=_A.len(), n_b=_B.len())
    for (n_a, n_b), alike in sized.partition_by("n_a", "n_b", as_dict=True).items():
        for part in alike.iter_slices(max(1, _TRIPLES_AT_ONCE // (n_a * n_b))):
            x, a, b = (
                each.to_numpy().astype(np.int64).reshape(len(part), -1)
                for each in (part["x"], part["a"].explode(), part["b"].explode())
            )
            yield part["cell"].to_numpy(), x, np.hstack([a, b]), n_a


def scored(
    cache: Cache, parts: Mapping[str, tuple[pl.DataFrame, Callable[[], Doubles]]]
) -> Iterator[pl.DataFrame]:
    """A row for each cell and layer. Each key has its cells, and a task that gives their errors."""
    stored = cache.rows
    due = [(key, task) for key, (_, task) in parts.items() if key not in stored]
    cache.log.count("computed", len(due))
    for key, found in cache.log.tracked(cache.workers.spread(due, threads), len(due)):
        stored.add(pl.DataFrame({"error": found}).with_columns(key=pl.lit(key)))
    for key, (cells, _) in parts.items():
        error = stored.rows([key])["error"].arr.to_list()
        yield (
            cells.with_columns(layer=pl.int_ranges(error.list.len()), error=error)
            .with_columns(n_triples=N_TRIPLES)
            .drop("a", "b", "x")
            .explode("layer", "error")
        )
