"""Clauses and their integer votes, which are stored in 32 bits and summed in 64."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._base.parameters import check_array
from tsetlinkit._model.images import Patches

MAX_TOLERANCE = 1 << 15
Clause = tuple[int, ...]
"""Its literals."""


@dataclass(frozen=True)
class Clauses:
    """A clause adds its output times each of its votes to a sum.

    A strict clause gives 1 if it has literals and all are true. Literal i is bit i, and literal
    n_bits + i is its negation. Clauses may have `patches` or `tolerances`, but not both.
    """

    literals: RaggedArray
    """Per clause, the literals that it includes."""
    outputs: RaggedArray
    """Per clause, the outputs that it votes on."""
    weights: NDArray[np.int32]
    """The signed vote for each of `outputs.items`."""
    bias: NDArray[np.int32]
    """Per output, the sum when no clause fires."""
    patches: Patches | None = None
    """A convolutional clause gives 1 if all its literals are true on some patch."""
    tolerances: NDArray[np.int32] | None = None
    """A fuzzy clause gives its own less the number of its false literals, and at least 0.

    A literal counts as often as it is listed, even if another implies it. With a tolerance of 1
    the clause is like a strict one, except that it also fires if it has no literal.
    """

    @classmethod
    def of(
        cls,
        literals: Sequence[Sequence[int]],
        votes: NDArray[Any],
        bias: NDArray[Any],
        tolerances: ArrayLike | None = None,
    ) -> Self:
        """From whole votes, (clauses, outputs). Clauses without a vote are dropped."""
        clauses = cls.without_votes(RaggedArray.joined(literals))
        if tolerances is not None:
            clauses = replace(clauses, tolerances=np.asarray(tolerances, dtype=np.int32))
        kept = np.flatnonzero(votes.any(axis=1))
        return clauses.take(kept).with_votes(votes[kept], bias)

    @classmethod
    def without_votes(cls, literals: RaggedArray) -> Self:
        """Strict clauses of which only the outputs are wanted."""
        nothing = np.zeros(0, dtype=np.int32)
        return cls(literals, RaggedArray(np.zeros_like(literals.starts), nothing), nothing, nothing)

    @property
    def is_fuzzy(self) -> bool:
        return self.tolerances is not None

    @property
    def is_plain(self) -> bool:
        """Whether they are strict and read the whole row, so that each is one AND of its bits."""
        return self.patches is None and self.tolerances is None

    @property
    def max_outputs(self) -> NDArray[np.int64]:
        """What each clause gives if all its literals are true."""
        if self.tolerances is None:
            return np.ones(len(self.literals), dtype=np.int64)
        return self.tolerances.astype(np.int64)

    @property
    def common_tolerance(self) -> int | None:
        """None if the clauses are strict, or if their tolerances differ."""
        if self.tolerances is None:
            return None
        highest = int(self.tolerances.max(initial=1))
        return highest if (self.tolerances == highest).all() else None

    def take(self, chosen: NDArray[np.integer[Any]] | slice) -> Self:
        """Some of the clauses, with their votes and the whole bias."""
        return replace(
            self,
            literals=self.literals.take(chosen),
            outputs=self.outputs.take(chosen),
            weights=RaggedArray(self.outputs.starts, self.weights).take(chosen).items,
            tolerances=None if self.tolerances is None else self.tolerances[chosen].copy(),
        )

    def with_votes(self, votes: NDArray[Any], bias: NDArray[Any]) -> Self:
        """With other whole votes, (clauses, outputs)."""
        voting = votes != 0
        return replace(
            self,
            outputs=RaggedArray.of(voting.sum(axis=1), np.nonzero(voting)[1]),
            weights=narrowed(votes[voting], "A weight"),
            bias=narrowed(bias, "A bias"),
        )

    def followed_by(self, literals: Sequence[Sequence[int]], votes: NDArray[Any]) -> Self:
        """With more strict clauses, as `of` takes them."""
        more = Clauses.of(literals, votes.reshape(len(literals), len(self.bias)), self.bias)
        return replace(
            self,
            literals=RaggedArray.concatenated([self.literals, more.literals]),
            outputs=RaggedArray.concatenated([self.outputs, more.outputs]),
            weights=np.concatenate([self.weights, more.weights]),
        )

    def renumbered(self, numbers: NDArray[np.integer[Any]]) -> Self:
        """On other bits. `numbers` has the new number of each literal."""
        items = numbers[self.literals.items].astype(np.int32, copy=False)
        return replace(self, literals=RaggedArray(self.literals.starts, items))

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
        if self.tolerances is not None:
            shape = (len(self.literals),)
            check_array("tolerances", self.tolerances, np.int32, shape, 1, MAX_TOLERANCE)
            if self.patches:
                raise InputError("Clauses over patches cannot have a tolerance.")
            if abs(self.weights) @ self.max_outputs[self.outputs.owners()].astype(float) >= 2**62:
                raise InputError("The weights times their tolerances must add up to below 2^62.")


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


def exponent_below(value: float) -> int:
    """That of the largest power of ten which is not above it, rounding errors aside."""
    return math.floor(math.log10(max(value, 1e-300)) + 1e-9)


def power_below(value: float) -> float:
    """Votes are worth a power of ten, so that weights print exactly."""
    return float(f"1e{exponent_below(value)}")
