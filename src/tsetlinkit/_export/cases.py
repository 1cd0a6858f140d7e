"""The cases that a column's bits tell apart, and how many of a clause's literals fail in each.

With n bits of a value, cases 0 to n are the bins between the thresholds, or the categories and then
a value that has no bit. The last case is an empty cell. A fuzzy clause's number of false literals
is the sum of one such count from each column.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._model.columns import BLANK, Column, bit_columns, first_bits


def unknown_if_empty(columns: Sequence[Column]) -> set[str]:
    """The input columns in which an empty cell fails a bit and its negation alike."""
    return {column.name for column in columns if column.can_be_unknown}


def if_empty(column: Column, bit: int, *, is_unknown: bool) -> bool | None:
    """One of the column's bits on an empty cell. None if it and its negation are both false."""
    if bit == column.n_value_bits or column.part == BLANK:
        return True
    return None if is_unknown else column.fill is not None and bool(column.filled_bits[bit])


class FailureCounts:
    def __init__(self, literals: RaggedArray, columns: Sequence[Column]) -> None:
        self._columns, self._firsts = columns, first_bits(columns)
        self._unknown = unknown_if_empty(columns)
        self._listed = literals.incidence(2 * self._firsts[-1], np.int32).tocsc()
        sources = np.tile(bit_columns(columns), 2)[literals.items].astype(np.int32)
        read = RaggedArray(literals.starts, sources).incidence(len(columns), np.int32).tocsc()
        read.sum_duplicates()
        self.most_literals = np.zeros(len(columns), dtype=np.int32)
        """For each column, in one clause."""
        owners = np.repeat(np.arange(len(columns)), np.diff(read.indptr))
        np.maximum.at(self.most_literals, owners, read.data)

    def of(self, at: int) -> NDArray[np.int32]:
        """(clauses, cases), for the column at this position."""
        column, bits = self._columns[at], np.arange(self._firsts[at], self._firsts[at + 1])
        holds = _truth_table(column, is_unknown=column.name in self._unknown)
        listed = self._listed[:, np.append(bits, bits + self._firsts[-1])]
        return np.asarray(listed @ (~holds).T.astype(np.int32))


def _truth_table(column: Column, *, is_unknown: bool) -> NDArray[np.bool_]:
    """(cases, literals), with the column's bits and then their negations."""
    cases, bits = np.ogrid[: column.n_value_bits + 1, : column.n_bits]
    true = (cases == bits if column.kind == "category" else cases > bits) & (bits < cases.max())
    empty = [if_empty(column, bit, is_unknown=is_unknown) for bit in range(column.n_bits)]
    on_empty = [one is wanted for wanted in (True, False) for one in empty]
    return np.vstack([np.hstack([true, ~true]), np.array(on_empty, dtype=bool)])
