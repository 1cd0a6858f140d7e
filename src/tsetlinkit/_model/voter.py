"""The one form of a trained model that prediction and rules read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.lists import Lists
from tsetlinkit._model.matching import STRICT, Matching


@dataclass(frozen=True)
class Voter:
    """Clauses and their integer votes. A clause adds its output times its vote to a sum.

    Literal i is bit i, and literal n_bits + i is its negation.
    """

    literals: Lists
    """Per clause, the literals that it includes."""
    outputs: Lists
    """Per clause, the outputs that it votes on."""
    weights: NDArray[np.int32]
    """The signed vote for each of `outputs.items`."""
    bias: NDArray[np.int32]
    """Per output, the sum when no clause fires."""
    matching: Matching = STRICT

    @classmethod
    def of(
        cls, clauses: Sequence[Sequence[int]], votes: NDArray[np.float64], bias: NDArray[np.float64]
    ) -> Self:
        """From whole votes, (clauses, outputs). Clauses without a vote are dropped."""
        if max(abs(votes).max(initial=0), abs(bias).max()) > np.iinfo(np.int32).max:
            raise OverflowError("A weight does not fit in 32 bits.")
        kept = np.flatnonzero(votes.any(axis=1))
        voting = votes[kept] != 0
        return cls(
            Lists.joined([clauses[at] for at in kept.tolist()]),
            Lists.of(voting.sum(axis=1), np.nonzero(voting)[1]),
            votes[kept][voting].astype(np.int32),
            bias.astype(np.int32),
        )

    def matrix(self) -> sparse.csr_array:
        """The votes, (clauses, outputs)."""
        entries = self.weights.astype(np.int64), self.outputs.items, self.outputs.starts
        return sparse.csr_array(entries, shape=(len(self.literals), len(self.bias)))

    def check(self, n_literals: int) -> None:
        """For arrays that came from outside: raise a ValueError unless they make a voter."""
        for lists, width in (self.literals, n_literals), (self.outputs, len(self.bias)):
            entries = np.ones(len(lists.items)), lists.items, lists.starts
            sparse.csr_array(entries, shape=(len(self.literals), width)).check_format()
        if self.weights.shape != self.outputs.items.shape:
            raise InputError("There must be a weight for each vote.")
