"""Which columns of a sparse matrix hold numbers, and which say only that a word is there.

A matrix may hold both, as from a ColumnTransformer. A word that is taken for a number costs a few
bits, but a number that is taken for a word is lost. So a word needs evidence.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.sites import Sites
from tsetlinkit._booleanize.given import Given
from tsetlinkit._booleanize.table import Table
from tsetlinkit._booleanize.tallies import Tally

_ENTRIES_AT_ONCE = 1 << 19
_COMMON = 0.25
"""The share of rows from which a column is mostly filled."""
_MOST_RARE, _FEWEST_CELLS = 32, 10
"""More rare columns of several values are a vocabulary; and one needs some cells to be cut."""
_FEWEST_WORDS, _FEW_VALUES, _OFTEN_ZERO = 10, 3, 0.6
_NEARLY_ALL, _CORRELATED, _ROUNDING = 0.8, 0.4, 1e-6


@dataclass(frozen=True)
class SparseSummary:
    """Of each column's non-zero values. Those of partitions add up."""

    n_rows: int
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]
    sums: Counter[str]
    """An array for each of `_terms`."""

    @classmethod
    def of(cls, matrix: Any) -> Self:
        n_rows, width = matrix.shape
        lowest, highest = np.full(width, np.inf), np.full(width, -np.inf)
        sums: Any = Counter()
        step = max(1, n_rows * _ENTRIES_AT_ONCE // (matrix.nnz + 1))
        for first in range(0, n_rows, step):
            chunk = matrix[first : first + step].astype(np.float64)
            chunk.eliminate_zeros()
            np.minimum.at(lowest, chunk.indices, chunk.data)
            np.maximum.at(highest, chunk.indices, chunk.data)
            sums.update({key: np.bincount(chunk.indices, x, width) for key, x in _terms(chunk)})
        return cls(n_rows, lowest, highest, sums)

    def __add__(self, other: "SparseSummary") -> "SparseSummary":
        sums = self.sums.copy()
        sums.update(other.sums)
        ends = np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        return SparseSummary(self.n_rows + other.n_rows, *ends, sums)

    def numeric(self) -> list[int]:
        """The columns that get thresholds."""
        filled: Any = self.sums["filled"]
        varied = (self.lowest < self.highest) & ~self._are_weights()
        common = filled >= _COMMON * self.n_rows
        rare = ~common & (filled >= _FEWEST_CELLS) & (np.sum(varied & ~common) <= _MOST_RARE)
        return np.flatnonzero(varied & (common | rare) & ~self._are_counts()).tolist()

    def _are_weights(self) -> NDArray[np.bool_]:
        """TF-IDF: columns that are scaled together in each row, and of which most are rare."""
        sums: Any = self.sums
        filled = sums["filled"]
        # A 1 has a norm of 1 by itself, so it says nothing.
        scaled: NDArray[np.bool_] = sums["scaled"] > _NEARLY_ALL * (filled - sums["ones"])
        usual = np.median(filled[scaled]) / self.n_rows if scaled.any() else 1
        # Such as the sine and cosine of an hour.
        signed = (self.lowest < 0) & (self.highest > 0) & (filled > _NEARLY_ALL * self.n_rows)
        return scaled & ~signed & (usual < _NEARLY_ALL)

    def _are_counts(self) -> NDArray[np.bool_]:
        """Most words seldom occur twice in a text. A common one stands among those, or grows
        with the number of words in the row."""
        sums: Any = self.sums
        filled, whole = sums["filled"], sums["whole"] == sums["filled"]
        with np.errstate(all="ignore"):
            x, n = sums["x"] / filled, sums["n"] / filled
            spread = np.sqrt((sums["xx"] / filled - x * x) * (sums["nn"] / filled - n * n))
            follows = abs(sums["xn"] / filled - x * n) > _CORRELATED * spread
            times = np.array([self.highest, sums["x"]]) / self.lowest
            # TF-IDF without a norm is counts, times one number for each column.
            scaled = ~whole & (self.lowest > 1) & (abs(times - times.round()) < 1e-3).all(axis=0)
        mostly_once = np.where(scaled, x < 2 * self.lowest, whole & (2 * sums["ones"] >= filled))
        mostly_once &= filled < _NEARLY_ALL * self.n_rows
        words = np.flatnonzero(mostly_once & (self.highest > self.lowest))
        if len(words) < _FEWEST_WORDS:
            return np.zeros(len(filled), dtype=bool)
        among = np.zeros(len(filled), dtype=bool)
        among[words[0] : words[-1]] = True
        unit = np.where(scaled, self.lowest, 1)
        is_part = sums["x"] / unit < filled[mostly_once].sum()  # unlike the length of the text
        return mostly_once | (
            (whole | scaled) & is_part & (follows | (among & (self.lowest == unit)))
        )


def _terms(chunk: Any) -> Iterator[tuple[str, Any]]:
    """For each entry, what is summed by column. n is the number of entries in its row."""
    x, lengths = chunk.data.clip(-1e100, 1e100), np.diff(chunk.indptr)
    n, whole = np.repeat(lengths.astype(np.float64), lengths), (x > 0) & (x == np.floor(x))
    yield from {"filled": None, "whole": whole, "ones": x == 1, "x": x, "n": n}.items()
    yield from {"xx": x * x, "nn": n * n, "xn": x * n}.items()
    scaled, sizes = np.zeros(len(x), dtype=bool), np.minimum(abs(x), 2)
    if (sizes < 1).any():
        ends = np.repeat(chunk.indptr[1:], lengths)
        scaled = _add_up_to_one(sizes, ends) | _add_up_to_one(sizes * sizes, ends)
    yield "scaled", scaled & (x != 1)


def _add_up_to_one(sizes: NDArray[np.float64], ends: NDArray[Any]) -> NDArray[np.bool_]:
    """The entries in a run that does so. `ends` is where the row of each ends."""
    running = np.append(0, np.cumsum(sizes))
    stops = np.searchsorted(running, running[:-1] + 1 - _ROUNDING).clip(max=ends)
    starts = np.flatnonzero(abs(running[stops] - running[:-1] - 1) <= _ROUNDING)
    edges = np.bincount(starts, None, len(running)) - np.bincount(stops[starts], None, len(running))
    return np.cumsum(edges)[:-1] > 0


def numeric_places(sites: Sites[Table], given: Given) -> list[int]:
    """Those that the values call for, and those that the user gave thresholds."""
    found = sites.total(_summary).numeric() if sites.total(_n_other_than_one) else []
    return sorted({*found, *(int(name.removeprefix("x")) for name in given.cuts)})


def _summary(table: Table) -> SparseSummary:
    return SparseSummary.of(table.matrix)


def _n_other_than_one(table: Table) -> int:
    return int(np.count_nonzero(table.matrix.data != 1))


def without_short_counts(tallies: dict[int, Tally], given: Given) -> dict[int, Tally]:
    """Many columns of a few values each, and often of 0, are a small vocabulary too."""
    filled = {
        at: one.counts[one.values != 0].sum() / one.counts.sum()
        for at, one in tallies.items()
        if np.count_nonzero(one.values) <= _FEW_VALUES and f"x{at}" not in given.cuts
    }
    if len(filled) <= _MOST_RARE or np.median(list(filled.values())) > _OFTEN_ZERO:
        return tallies
    return {at: one for at, one in tallies.items() if at not in filled}


def tallies_of(matrix: Any, places: list[int]) -> Iterator[Tally]:
    """Of these columns, with their zeros."""
    columns = matrix[:, places].tocsc()
    return (Tally.of(columns[:, [at]].toarray()) for at in range(len(places)))
