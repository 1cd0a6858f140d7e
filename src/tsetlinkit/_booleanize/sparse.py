"""Which columns of a sparse matrix hold numbers, and which say only that a word is there.

A matrix may hold both, as from a ColumnTransformer. A word that is taken for a number costs a few
bits, but a number that is taken for a word is lost. So a word needs evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.partitions import Partitions, Sums
from tsetlinkit._booleanize.column_kind import Given, Limits
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._booleanize.numbers import NumberKind, bounded, number_column
from tsetlinkit._booleanize.summaries import ValueCounts
from tsetlinkit._model.columns import Column

_ENTRIES_AT_ONCE = 1 << 19
_COMMON = 0.25
"""The fraction of rows from which a column is mostly filled."""
_MOST_RARE, _FEWEST_CELLS = 32, 10
"""More rare columns of several values are a vocabulary; and one needs some cells to be cut."""
_WEAK, _STRONG = 0.15, 0.4
"""Correlations with the length of the text: of a word that mostly occurs once, and of another."""
_FEW_VALUES, _OFTEN_ZERO = 3, 0.6
_NEARLY_ALL, _ROUNDING = 0.8, 1e-6


class SparseKind(NumberKind):
    """The bit `x != 0`. It is chosen for the whole matrix at once, by `sparse_columns`."""

    holds = "sparse"


def sparse_columns(
    partitions: Partitions[Table], width: int, limits: Limits, *, exactly: bool = False
) -> tuple[Column, ...]:
    """Numbers get thresholds, and all other columns a presence bit."""
    places = _numeric_places(partitions, limits.given)
    counts = partitions.total(partial(_count, places, limits, exactly))
    columns = Column("", "nonzero").alike(f"x{at}" for at in range(width))
    by_place = dict(zip(places, counts, strict=True))
    for at, value_counts in _without_short_counts(by_place, limits.given).items():
        columns[at] = number_column(
            f"x{at}", value_counts, limits, boolean=False, has_missing=False
        )
    return tuple(columns)


def _count(places: list[int], limits: Limits, exactly: bool, table: Table) -> Sums:
    """The values of these columns, with their zeros."""
    columns = table.matrix[:, places].tocsc()
    counts = (ValueCounts.of(columns[:, [at]].toarray()) for at in range(len(places)))
    return Sums(counts if exactly else (bounded(one, limits) for one in counts))


def _numeric_places(partitions: Partitions[Table], given: Given) -> list[int]:
    """Those that the values call for, and those that the user gave thresholds."""
    found = (
        np.flatnonzero(_are_numbers(partitions)).tolist()
        if partitions.total(_n_other_than_one)
        else []
    )
    return sorted({*found, *(int(name.removeprefix("x")) for name in given.cuts)})


def _are_numbers(partitions: Partitions[Table]) -> NDArray[np.bool_]:
    found = partitions.total(_Extremes.of)
    n_rows, filled, lowest, highest = found.n_rows, found.filled, found.lowest, found.highest
    rare, varied = filled < _COMMON * n_rows, lowest < highest
    (x, xx, xn, ones, normed), (n, nn) = np.split(partitions.total(partial(_sums, rare)), [5])
    is_tf_idf = normed > _NEARLY_ALL * (filled - ones)
    numbers: NDArray[np.bool_] = varied & ~is_tf_idf & (~rare | (filled >= _FEWEST_CELLS))
    if np.count_nonzero(varied & rare) <= _MOST_RARE:
        return numbers
    with np.errstate(all="ignore"):
        # Signs aside. TF-IDF without a norm is counts, times one number for each column.
        unit = np.where(lowest < 0, 1, lowest)
        times = np.array([highest, x]) / unit
        is_count, usual = (abs(times - times.round()) < 1e-2).all(axis=0), x / unit / filled
        spread = np.sqrt((xx - x * x / n_rows) * (nn - n * n / n_rows))
        correlation = (xn - x * n / n_rows) / spread
    mostly_once = (usual < 2) & (filled < _NEARLY_ALL * n_rows)
    follows = correlation > np.maximum(np.where(mostly_once, _WEAK, _STRONG), 3 / n_rows**0.5)
    is_part = times[1] < filled.sum() / 2  # unlike the length of the text itself
    is_rare_word = (is_count & (usual < 10)) | (np.maximum(-lowest, highest) <= 1)
    is_common_word = is_count & ((follows & is_part) | (mostly_once & (ones > 0.9 * filled)))
    return numbers & ~np.where(rare, is_rare_word, is_common_word)


@dataclass(frozen=True)
class _Extremes:
    """The number of rows, and each column's number, least and greatest of values besides 0."""

    n_rows: int
    filled: NDArray[np.float64]
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]

    @classmethod
    def of(cls, table: Table) -> Self:
        n_rows, width = table.shape
        filled, lowest, highest = np.zeros(width), np.full(width, np.inf), np.full(width, -np.inf)
        for chunk in _chunks(table.matrix):
            filled += np.bincount(chunk.indices, minlength=width)
            np.minimum.at(lowest, chunk.indices, chunk.data)
            np.maximum.at(highest, chunk.indices, chunk.data)
        return cls(n_rows, filled, lowest, highest)

    def __add__(self, other: "_Extremes") -> "_Extremes":
        ends = np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        return _Extremes(self.n_rows + other.n_rows, self.filled + other.filled, *ends)


def _sums(rare: NDArray[np.bool_], table: Table) -> NDArray[np.float64]:
    """By column. x is the size of an entry, and n the number of rare entries in its row."""
    sums = np.zeros((7, len(rare)))
    for chunk in _chunks(table.matrix):
        x, lengths = np.minimum(abs(chunk.data), 1e50), np.diff(chunk.indptr)
        n_rare = np.append(0, np.cumsum(rare[chunk.indices]))
        n = np.diff(n_rare[chunk.indptr])
        normed = _in_unit_run(x, np.repeat(chunk.indptr[1:], lengths), n_rare) & (x != 1)
        for at, term in enumerate((x, x * x, x * np.repeat(n, lengths), x == 1, normed)):
            sums[at] += np.bincount(chunk.indices, term, len(rare))
        sums[5:] += [[n.sum()], [n @ n]]
    return sums


def _in_unit_run(x: NDArray[Any], ends: NDArray[Any], n_rare: NDArray[Any]) -> NDArray[np.bool_]:
    """The entries in a run that has a rare one and a norm of 1, as a vectorizer writes it.

    For each entry, `ends` is where its row ends, and `n_rare` counts the rare ones before it.
    """
    running = np.append(0, np.cumsum(np.minimum(x, 2) ** 2))
    stops = np.searchsorted(running, running[:-1] + 1 - _ROUNDING).clip(max=ends)
    is_unit = abs(running[stops] - running[:-1] - 1) <= _ROUNDING
    starts = np.flatnonzero(is_unit & (n_rare[stops] > n_rare[:-1]))
    edges = np.bincount(starts, None, len(running)) - np.bincount(stops[starts], None, len(running))
    return np.cumsum(edges)[:-1] > 0


def _chunks(matrix: Any) -> Iterator[Any]:
    step = max(1, matrix.shape[0] * _ENTRIES_AT_ONCE // (matrix.nnz + 1))
    for first in range(0, matrix.shape[0], step):
        chunk = matrix[first : first + step].astype(np.float64)
        chunk.eliminate_zeros()
        yield chunk


def _n_other_than_one(table: Table) -> int:
    return int(np.count_nonzero(table.matrix.data != 1))


def _without_short_counts(counts: dict[int, ValueCounts], given: Given) -> dict[int, ValueCounts]:
    """Many columns of a few values each, and often of 0, are a small vocabulary too."""
    filled = {
        at: one.counts[one.values != 0].sum() / one.counts.sum()
        for at, one in counts.items()
        if np.count_nonzero(one.values) <= _FEW_VALUES and f"x{at}" not in given.cuts
    }
    if len(filled) <= _MOST_RARE or np.median(list(filled.values())) > _OFTEN_ZERO:
        return counts
    return {at: one for at, one in counts.items() if filled.get(at, 1) > _NEARLY_ALL}
