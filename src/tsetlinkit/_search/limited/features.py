"""What a rule can ask of a row, and how the answers are numbered."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.columns import ONE_BIT_KINDS, Column, first_bits


class Term(NamedTuple):
    """A condition on one feature: `low < value <= high`, or that it is among `listed`."""

    feature: int
    low: float = -math.inf
    high: float = math.inf
    listed: tuple[int, ...] = ()
    """Positions among the categories."""
    negated: bool = False
    """Of `listed`."""
    share: float = 0.0
    """How far a missing value meets it: the share of the other values that do."""

    @property
    def is_range(self) -> bool:
        return -math.inf < self.low and self.high < math.inf

    def opposite(self) -> "Term":
        """Of any term but a range."""
        share = round(1 - self.share, 2)
        if self.listed:
            return self._replace(negated=not self.negated, share=share)
        if self.high == math.inf:
            return Term(self.feature, high=self.low, share=share)
        return Term(self.feature, low=self.high, share=share)


Conjunction = tuple[Term, ...]
"""Sorted, with at most one term on a feature. The empty one holds on every row."""


class Features:
    """First those with a value: numbers and categories. Then the flags, which are single bits.

    A histogram has a cell for each bin or category of a value, and one where it is missing; then
    a cell for each flag; then one that no row is in, and last one that every row is in.
    """

    def __init__(self, columns: Sequence[Column], movable: Collection[str] = ()) -> None:
        """The thresholds of the `movable` input columns are only where the search starts."""
        self.columns = columns
        firsts = first_bits(columns)
        valued, flags = [], []
        for at, column in enumerate(columns):
            if _has_value(column, movable):
                valued.append(at)
            elif column.n_value_bits:
                flags.append((at, firsts[at], False))
            if column.has_gaps:
                flags.append((at, firsts[at] + column.n_value_bits, True))
        self.n_valued, self.n_flags = len(valued), len(flags)
        self.column_of = np.array([*valued, *(at for at, _, _ in flags)], dtype=np.intp)
        self.flag_bits = np.array([bit for _, bit, _ in flags], dtype=np.intp)
        self.is_gap = np.array([False] * len(valued) + [gap for _, _, gap in flags], dtype=bool)
        """The flags `is missing`."""
        self.names = [columns[at].name for at in self.column_of.tolist()]
        gaps = {self.names[at]: at for at in np.flatnonzero(self.is_gap).tolist()}
        self.gap_of = np.where(self.is_gap, -1, [gaps.get(name, -1) for name in self.names])
        """The flag that says that a feature is missing, or -1."""

        own = [columns[at] for at in valued]
        self.is_set = np.zeros(len(self), dtype=bool)
        self.is_set[: len(own)] = [c.kind == "category" and not c.ordered for c in own]
        self.is_movable = np.zeros(len(self), dtype=bool)
        self.is_movable[: len(own)] = [c.kind == "number" and c.name in movable for c in own]
        self.cuts = list(map(_cuts, own))
        sizes = [len(cuts) + 2 for cuts in self.cuts] + [1] * len(flags)
        self.first_cells = np.concatenate([[0], np.cumsum(sizes)]).astype(np.intp)
        self.n_cells = int(self.first_cells[-1]) + 2
        self.gap_cells = np.where(self.gap_of < 0, self.n_cells - 2, self.first_cells[self.gap_of])
        self.gap_cells[: len(own)] = self.first_cells[1 : len(own) + 1] - 1

    def __len__(self) -> int:
        return len(self.column_of)

    def column(self, feature: int) -> Column:
        return self.columns[self.column_of[feature]]

    def rounded(self, feature: int, cuts: Floats | float) -> Floats:
        """As the floats of the column hold them."""
        with np.errstate(over="ignore"):
            return np.asarray(cuts, f"float{self.column(feature).precision}").astype(np.float64)


def _has_value(column: Column, movable: Collection[str]) -> bool:
    if column.kind == "word" or not column.n_value_bits:
        return False
    if column.kind in ONE_BIT_KINDS:
        return column.has_gaps
    is_one_bit = len(column.thresholds) == 1 and column.name not in movable
    return not is_one_bit or column.has_gaps


def _cuts(column: Column) -> Floats:
    """A category's value is its position."""
    if column.kind == "category":
        return np.arange(len(column.named_categories) - column.ordered, dtype=np.float64)
    return np.array(column.thresholds or (0.0,), dtype=np.float64)
