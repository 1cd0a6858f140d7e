"""The one form of a trained model that prediction and rules read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError


@dataclass(frozen=True)
class Lists:
    """Lists of integers, end to end: list i is items[starts[i]:starts[i + 1]]."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]

    @classmethod
    def of(cls, lengths: ArrayLike, items: ArrayLike) -> Self:
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)], dtype=np.int64)
        return cls(starts, np.ascontiguousarray(items, dtype=np.int32))

    @classmethod
    def joined(cls, lists: Sequence[Sequence[int]]) -> Self:
        return cls.of(list(map(len, lists)), [item for items in lists for item in items])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.items[self.span(index)]

    def part(self, first: int, end: int) -> "Lists":
        starts = self.starts[first : end + 1]
        return Lists(starts - starts[0], self.items[starts[0] : starts[-1]])

    def span(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])


@dataclass(frozen=True)
class Voter:
    """Clauses and their integer votes. A clause with no literals never fires.

    Literal i is bit i, and literal n_bits + i is its negation.
    """

    literals: Lists
    """Per clause, the literals that must all be true."""
    outputs: Lists
    """Per clause, the outputs that it votes on."""
    weights: NDArray[np.int32]
    """The signed vote for each of `outputs.items`."""
    bias: NDArray[np.int32]
    """Per output, the sum when no clause fires."""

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
