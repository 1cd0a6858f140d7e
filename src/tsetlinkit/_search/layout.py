"""What the search needs to know about the bits, as arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._model.columns import Column, first_bits

Clause = tuple[int, ...]
"""Literals, sorted."""

CONFLICT = 2
"""The sign of a clause that no weight can make monotonic."""


class Layout:
    def __init__(self, columns: Sequence[Column], directions: Sequence[int]) -> None:
        """A direction is +1 if the column may only raise the score, -1 if only lower it, or 0."""
        self.columns, self.directions = columns, directions
        widths = np.array([column.n_bits for column in columns])
        self.n_bits = int(widths.sum())
        self.first_bits = np.array(first_bits(columns)[:-1])
        column_of = np.repeat(np.arange(len(columns)), widths)
        self.column_of = np.tile(column_of, 2)
        """Per literal."""

        def each_bit(values: Sequence[int]) -> NDArray[np.intp]:
            return np.array(values, dtype=np.intp)[column_of]

        bit = np.arange(self.n_bits)
        values_end = (
            each_bit([column.n_value_bits for column in columns]) + self.first_bits[column_of]
        )
        is_value = bit < values_end
        is_category = is_value & (each_bit([c.kind == "category" for c in columns]) > 0)
        self.is_ordered = is_value & ~is_category
        rising = each_bit(directions) * self.is_ordered
        self.signs = np.concatenate([rising, -rising])
        """Per literal, the sign that it forces on the weight of its clause."""

    def sign(self, clause: Clause) -> int:
        forced = set(self.signs[list(clause)].tolist()) - {0}
        return CONFLICT if len(forced) > 1 else sum(forced)

    def clause_signs(self, clauses: Sequence[Clause]) -> NDArray[np.int8]:
        if not self.signs.any():
            return np.zeros(len(clauses), dtype=np.int8)
        return np.array(list(map(self.sign, clauses)), dtype=np.int8)

    def tightened(self, clauses: RaggedArray, max_conditions: float) -> list[Clause]:
        """The distinct clauses that are short enough and can be monotonic, less implied bounds."""
        owner = np.repeat(np.arange(len(clauses)), np.diff(clauses.starts))
        literals = clauses.items
        column, negated = self.column_of[literals], literals >= self.n_bits
        ordered = self.is_ordered[literals % self.n_bits]
        alike = ordered[1:] & ordered[:-1] & (np.diff(owner) == 0) & (np.diff(column) == 0)
        alike &= negated[1:] == negated[:-1]
        implied = np.where(negated, np.append(False, alike), np.append(alike, False))[: len(owner)]
        owner, literals, column = owner[~implied], literals[~implied], column[~implied]
        pairs = np.unique(owner * len(self.columns) + column)
        n_conditions = np.bincount(pairs // len(self.columns), minlength=len(clauses))
        starts, items = (
            np.searchsorted(owner, np.arange(len(clauses) + 1)).tolist(),
            literals.tolist(),
        )
        short = np.flatnonzero((n_conditions > 0) & (n_conditions <= max_conditions)).tolist()
        distinct = dict.fromkeys(tuple(items[starts[j] : starts[j + 1]]) for j in short)
        if not self.signs.any():
            return list(distinct)
        return [clause for clause in distinct if self.sign(clause) != CONFLICT]
