"""Tells copies of a row from rows that are equal by chance.

A held-out copy of a training row flatters a model, as no new row will be such a copy. But where a
table has few distinct rows, new rows do repeat old ones, and keeping those apart would wrong it.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import bdtrc, gammainc, pdtr

from tsetlinkit._base import stream
from tsetlinkit._base.bits import AnyBits, Floats, SparseBits

Rows = NDArray[np.intp]

_FEWEST_PARTS, _MOST_PARTS, _MOST_HASHES = 4, 32, 2_000_000
_MANY_WORDS = 8
_ROWS_FOR_DEPENDENCE = 5000
_MARGIN = 4
"""How far chance may be underestimated, as columns depend on each other."""
_LEVEL, _MOST_FALSE = 0.01, 0.2
_OFTEN = 5
_USUAL_FRACTION, _USUAL_ROWS = 0.1, 20
_MIXED = 0.15
_MULTIPLES, _MANY_SETS = 0.7, 20
_FEW_TIMES, _MOST_TIMES = 3, 1000


def originals_of(matrix: Any, y: NDArray[Any]) -> Rows:
    """For each row, the first row of which it is a copy, or else itself.

    `matrix` is dense or sparse, and its numbers are only compared. y has a value or a line a row.
    """
    n_rows, parts = len(y), list(_hashed_parts(matrix))
    keys = reduce(np.add, parts)
    sizes, n_distinct = _sizes(keys), len(pd.unique(keys))
    if n_distinct == n_rows:
        return np.arange(n_rows)
    with_y = stream.derive(keys, *_hashed_parts(y.reshape(n_rows, -1)))
    # Such as 50 products in 20 rows each. Nothing but these numbers tells that from 20 copies.
    has_few_rows = n_rows >= n_distinct * max(_OFTEN, n_distinct / 4)
    expected = (
        sizes.astype(np.float64)
        if has_few_rows
        else _chance_repeats(_informative(parts, keys), sizes)
    )
    times = _times_over(with_y, surplus=float(np.mean(sizes - expected)))
    blocks = pd.Series(with_y).groupby(with_y).cumcount().to_numpy() // times
    is_unlikely = _unlikely(keys, sizes, expected, is_mixed=_sizes(with_y) < sizes)
    return _firsts_of(np.where(is_unlikely, keys, stream.derive(with_y, blocks)))


def originals_of_bits(bits: AnyBits, y: NDArray[Any]) -> Rows:
    if isinstance(bits, SparseBits):
        return originals_of(bits.ones.incidence(bits.n_bits, np.uint8), y)
    if bits.true.shape[1] >= _MANY_WORDS:
        return originals_of(bits.true, y)
    as_bytes = np.ascontiguousarray(bits.true).view(np.uint8)
    return originals_of(as_bytes[:, : -(-bits.n_bits // 8)], y)


def are_repeats_unexplained(matrix: Any) -> bool:
    """Whether most rows repeat often, and far more often than their columns explain."""
    parts = list(_hashed_parts(matrix))
    sizes = _sizes(reduce(np.add, parts))
    expected = _chance_repeats(_informative(parts, reduce(np.add, parts)), sizes)
    return bool(np.mean((sizes >= _OFTEN) & (sizes - 1 > _MARGIN * expected)) > 0.5)


def copies_among(originals: Rows, y: NDArray[Any]) -> NDArray[np.bool_]:
    """The rows that add nothing: an earlier one has the same original and the same y."""
    keys = stream.derive(0, originals, *_hashed_parts(y.reshape(len(y), -1)))
    return pd.Series(keys).duplicated().to_numpy()


def _firsts_of(keys: NDArray[Any]) -> Rows:
    """For each row, the first with its key."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


def _hashed_parts(matrix: Any) -> Iterator[stream.Keys]:
    """A hash of each row for each run of columns. Those of neighbouring runs add up."""
    n_rows, n_columns = matrix.shape
    n_parts = min(max(_MOST_HASHES // n_rows, _FEWEST_PARTS), _MOST_PARTS, n_columns)
    for columns in np.array_split(np.arange(n_columns), n_parts):
        part, hashes = matrix[:, columns[0] : columns[-1] + 1], np.zeros(n_rows, dtype=np.uint64)
        if sparse.issparse(part):
            cells = part.tocoo()
            np.add.at(hashes, cells.row, _hashed(cells.data, columns[cells.col]))
        else:
            step = 1 + _MOST_HASHES // len(columns)
            for rows in (slice(at, at + step) for at in range(0, n_rows, step)):
                hashes[rows] = _hashed(part[rows], columns).sum(axis=1)
        yield hashes


def _hashed(values: NDArray[Any], columns: Rows) -> stream.Keys:
    if values.dtype.kind == "f":
        values = (values.astype(np.float64) + 0.0).view(np.uint64)
    return stream.derive(stream.derive(0, columns), values)


def _sizes(keys: stream.Keys) -> Rows:
    """For each row, how many have its key."""
    codes = pd.factorize(keys)[0]
    return np.asarray(np.bincount(codes)[codes])


def _informative(parts: list[stream.Keys], keys: stream.Keys) -> list[stream.Keys]:
    """Without those that follow from another, as a country does from its town."""
    rows = np.unique(keys, return_index=True)[1][:_ROWS_FOR_DEPENDENCE]
    values, is_kept = np.array([part[rows] for part in parts]), np.ones(len(parts), dtype=bool)
    for at, own in enumerate(values):
        firsts = _firsts_of(own)
        if is_kept[at] and 2 * len(set(firsts)) <= len(rows):  # else everything follows from it
            is_kept &= (values[:, firsts] != values).any(axis=1)
            is_kept[at] = True
    return list(compress(parts, is_kept))


def _chance_repeats(parts: list[stream.Keys], sizes: Rows) -> Floats:
    """For each row, how many equal ones chance would give.

    If the left columns of a row say nothing of its right ones, the rows that share only one side
    tell how many should share both, and copies have no part in that. Of all places to cut, the one
    that explains most is taken. The least is what independent columns would give.
    """
    keys = reduce(np.add, parts)
    n_rows, left = len(keys), np.zeros_like(keys)
    independent, by_sides = np.full(n_rows, n_rows - 1.0), np.zeros(n_rows)
    for part in parts:
        independent *= (_sizes(part) - 1) / (n_rows - 1)
        left = left + part
        only_left, only_right = _sizes(left) - sizes, _sizes(keys - left) - sizes
        found = only_left * only_right / np.maximum(n_rows - only_left - only_right - sizes, 1)
        by_sides = max(by_sides, found, key=lambda repeats: np.sum(repeats / (1 + repeats)))
    return np.maximum(independent, by_sides)


def _unlikely(
    keys: stream.Keys, sizes: Rows, expected: Floats, is_mixed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The rows that repeat too often for chance, by the procedure of Benjamini and Hochberg."""
    # One row that fills much of a table, such as all zeros, is the usual case and no accident.
    is_usual = sizes >= max(_USUAL_FRACTION * len(keys), _USUAL_ROWS)
    is_tested = (sizes - 1 > _MARGIN * expected) & ~is_usual
    chances = np.ones(len(keys))
    chances[is_tested] = gammainc(sizes[is_tested] - 1, expected[is_tested])
    is_first = ~pd.Series(keys).duplicated().to_numpy()
    ordered, ranks = np.sort(chances[is_first]), 1 + np.arange(is_first.sum())
    passing = ordered[ordered * len(ordered) <= ranks * np.minimum(_LEVEL * ranks, _MOST_FALSE)]
    is_unlikely = chances <= passing.max(initial=-1)
    sets = is_unlikely & is_first
    # Large sets whose targets differ are separate observations of the same thing.
    if sets.any() and sizes[is_unlikely].mean() >= _OFTEN and is_mixed[sets].mean() > _MIXED:
        return np.zeros(len(keys), dtype=bool)
    return np.asarray(is_unlikely)


def _times_over(keys: stream.Keys, surplus: float) -> int:
    """How often the table was repeated, which shows even among chance repeats.

    By chance, at most half of the distinct rows come an even number of times. A designed experiment
    has equal counts too, but no `surplus` over what its columns explain.
    """
    counts, n_sets = np.unique(np.bincount(pd.factorize(keys)[0]), return_counts=True)
    total = int(n_sets.sum())
    for times in range(min(int(np.median(np.repeat(counts, n_sets))), _MOST_TIMES), 1, -1):
        n_multiples = int(n_sets[counts % times == 0].sum())
        if n_multiples >= _MULTIPLES * total and bdtrc(n_multiples - 1, total, 0.5) < _LEVEL**2:
            is_clear = surplus > times / 2 or (times <= _FEW_TIMES and total >= _MANY_SETS)
            return times if is_clear else 1
    # If a part was repeated, pairs are too many. Rows that are drawn apart, from any distribution,
    # give at least `least` triples.
    singles, pairs, triples = (int(n_sets[counts == size].sum()) for size in (1, 2, 3))
    least = 2 * pairs**2 / (3 * singles + 3)
    return 2 if pairs >= _MANY_SETS and pdtr(triples, least / 2) < _LEVEL**2 else 1
