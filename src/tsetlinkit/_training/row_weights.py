"""What the weights of a rule model's rows mean: counts of equal rows, or only their importance."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._booleanize.cells import Categories
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._rule_search.objective import Additive

_LARGE, _FEW_ROWS, _NEARLY_ALL = 10, 50, 0.75
_MOST_COUNT = 2.0**53
_TRIMMED = 0.01
"""The share of rows whose relative weights the search may cut to those of the next."""
_MOST_REPEATED_CELLS = 4_000_000


class Reading(NamedTuple):
    are_counts: bool
    heaviest: float = np.inf
    """Of relative weights, in the search: a few heavy rows would leave no evidence for any rule."""

    def parted(self, weights: Floats) -> tuple[Floats, Floats]:
        """The counts and the relative weights."""
        ones = np.ones(len(weights))
        return (weights, ones) if self.are_counts else (ones, weights)

    def repeated(self, table: Table, weights: Floats) -> Table:
        """The rows to choose bits on: each as often as it counts, or in proportion if too often."""
        if not self.are_counts or (weights == 1).all():
            return table
        share = min(1, max(_MOST_REPEATED_CELLS // table.shape[1], len(weights)) / weights.sum())
        times = np.maximum(np.ceil(weights * share), np.minimum(weights, 2)).astype(np.intp)
        return table.take(np.repeat(np.arange(len(weights)), times))


@dataclass(frozen=True)
class WeightCensus(Additive):
    """Of the rows that have a weight."""

    n_whole: int
    n_large: int
    n_distinct: int
    exponents: Counter[int]
    """How many weights have each power of two."""

    @classmethod
    def of(cls, table: Table, weights: Floats) -> Self:
        whole = (weights % 1 == 0) & (weights < _MOST_COUNT)
        n_large = int(np.count_nonzero(whole & (weights >= _LARGE)))
        exponents = Counter(pd.Series(np.frexp(weights)[1]).value_counts().to_dict())
        n_distinct = _n_distinct(table) if n_large else len(weights)
        return cls(int(whole.sum()), n_large, n_distinct, exponents)

    def reading(self, weight_type: str) -> Reading:
        n_rows = self.exponents.total()
        are_counts = weight_type != "relative" and self.n_whole == n_rows
        if weight_type == "counts" and not are_counts:
            raise InputError(
                'With weight_type="counts", each sample_weight must be a whole number. Round '
                'them, or use weight_type="relative".'
            )
        is_unclear = n_rows >= _FEW_ROWS and 2 * self.n_large > n_rows
        if (
            weight_type == "auto"
            and are_counts
            and is_unclear
            and self.n_distinct > _NEARLY_ALL * n_rows
        ):
            are_counts = False
            warn(
                "The sample weights are large whole numbers on rows that nearly all differ, so "
                "they are read as relative, like those of a survey. If each is a number of equal "
                'rows, set weight_type="counts".'
            )
        if are_counts:
            return Reading(True)
        exponents, counts = np.array(sorted(self.exponents.items())).T
        usual = exponents[np.searchsorted(np.cumsum(counts), (1 - _TRIMMED) * n_rows - 1)]
        return Reading(False, 2.0 ** min(int(usual) + 1, 1023))


def _n_distinct(table: Table) -> int:
    if table.matrix is not None and not isinstance(table.matrix, np.ndarray):
        return table.shape[0]
    keys = np.zeros(table.shape[0], dtype=np.uint64)
    for cells in map(table.column, range(table.shape[1])):
        codes = cells.codes if isinstance(cells, Categories) else pd.factorize(cells.values)[0]
        keys = stream.derive(keys, codes + 1)
    return len(pd.unique(keys))
