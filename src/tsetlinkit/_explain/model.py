"""Any trained model, as explanations need it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines import Engine
from tsetlinkit._model.columns import Column, by_input, first_bits
from tsetlinkit._model.target import Target
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.terms import Space


@dataclass(frozen=True)
class Model:
    columns: Sequence[Column]
    voter: Voter
    target: Target
    engine: Engine

    @cached_property
    def inputs(self) -> list[str]:
        return list(by_input(self.columns))

    @cached_property
    def space(self) -> Space:
        return Space(self.columns)

    @cached_property
    def first_bits(self) -> list[int]:
        return first_bits(self.columns)

    def sums(self, bits: Bits) -> NDArray[np.int64]:
        return self.engine.class_sums(self.voter, bits)

    def case_shares(self, at: int, literal_shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """The share of each of a column's cases (see `Space`), and last of an empty cell."""
        column, first = self.columns[at], self.first_bits[at]
        n = column.n_value_bits
        true = literal_shares[first : first + n]
        # A value's bit and its negation are both false on an empty cell; `is missing` is not.
        filled = literal_shares[first + self.first_bits[-1]] + (true[0] if n else 0)
        if column.kind == "category":
            return np.array([*true, filled - true.sum(), 1 - filled])
        return np.array([*-np.diff([filled, *true, 0]), 1 - filled])
