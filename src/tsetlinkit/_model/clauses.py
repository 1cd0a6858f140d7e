"""Clauses and their integer votes, which are stored in 32 bits and summed in 64."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._model.images import Patches

MAX_TOLERANCE = 1 << 15


@dataclass(frozen=True)
class Matching:
    """At most one of the two is set. With neither, a clause gives 1 if all its literals are true.

    A strict clause without literals gives 0 in prediction.
    """

    patches: Patches | None = None
    """A clause gives 1 if all its literals are true on some patch."""
    tolerance: int | None = None
    """A fuzzy clause gives this less the number of its false literals, and at least 0."""

    def clause_bits(self, n_row_bits: int) -> int:
        """How many bits a clause sees, on rows of this width."""
        return self.patches.n_bits if self.patches else n_row_bits


STRICT = Matching()


@dataclass(frozen=True)
class Clauses:
    """Clauses and their integer votes. A clause adds its output times its vote to a sum.

    Literal i is bit i, and literal n_bits + i is its negation.
    """

    literals: RaggedArray
    """Per clause, the literals that it includes."""
    outputs: RaggedArray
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
        kept = np.flatnonzero(votes.any(axis=1))
        voting = votes[kept] != 0
        return cls(
            RaggedArray.joined([clauses[at] for at in kept.tolist()]),
            RaggedArray.of(voting.sum(axis=1), np.nonzero(voting)[1]),
            narrowed(votes[kept][voting], "A weight"),
            narrowed(bias, "A bias"),
        )

    def matrix(self) -> sparse.csr_array:
        """The votes, (clauses, outputs)."""
        entries = self.weights.astype(np.int64), self.outputs.items, self.outputs.starts
        return sparse.csr_array(entries, shape=(len(self.literals), len(self.bias)))

    def check(self, n_literals: int) -> None:
        """For arrays that came from outside: raise InputError unless they make clauses."""
        self.literals.check("literals", n_literals)
        self.outputs.check("outputs", len(self.bias))
        if len(self.outputs) != len(self.literals) or len(self.weights) != len(self.outputs.items):
            raise InputError("There must be votes for each clause, and a weight for each vote.")
        narrowed(self.weights, "A weight")
        narrowed(self.bias, "A bias")


def largest_size(votes: NDArray[Any]) -> float:
    """Without `abs`, which leaves the least integer of a type negative."""
    return max(-votes.min(initial=0).item(), votes.max(initial=0).item())


def narrowed(values: NDArray[Any], what: str) -> NDArray[np.int32]:
    """Whole numbers of any type. `what` names one of them, as in "A bias"."""
    if not (size := largest_size(values)) <= MAX_VOTE:
        raise InputError(
            f"{what} comes to {size:,.0f} votes, and the limit is {MAX_VOTE:,}. "
            "Use smaller weights."
        )
    return values.astype(np.int32, copy=False)
