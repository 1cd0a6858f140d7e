"""All that a machine has learnt: banks of clauses, each clause a team of automata."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import whole
from tsetlinkit._model.voter import Lists, Voter

MAX_STATES = 128
MAX_CLAUSES = 1 << 24


def alternating_polarity(n_clauses: int) -> NDArray[np.int8]:
    return np.resize(np.array([1, -1], dtype=np.int8), n_clauses)


@dataclass(frozen=True)
class Machine:
    states: NDArray[np.uint8]
    """(banks, clauses, literals), below 2 * n_states. From n_states up, a literal is included."""
    weights: NDArray[np.int32]
    """(banks, clauses)"""
    thresholds: NDArray[np.int32]
    """(banks,), subtracted from the vote."""
    polarity: NDArray[np.int8]
    """(clauses,), +1 or -1, the same in every bank."""
    n_states: int

    @classmethod
    def blank(cls, n_banks: int, polarity: NDArray[np.int8], n_bits: int, n_states: int) -> Self:
        """Every automaton one step short of including its literal, and every weight 1."""
        return cls(
            states=np.full((n_banks, len(polarity), 2 * n_bits), n_states - 1, dtype=np.uint8),
            weights=np.ones((n_banks, len(polarity)), dtype=np.int32),
            thresholds=np.zeros(n_banks, dtype=np.int32),
            polarity=polarity,
            n_states=n_states,
        )

    def check(self) -> None:
        """For arrays that came from outside: raise InputError unless they make a machine."""
        shape = self.states.shape
        if len(shape) != 3 or 0 in shape or shape[2] % 2:
            raise InputError(f"The clauses must be (classes, clauses, 2 * bits), not {shape}.")
        for name, dtype, wanted in [
            ("states", np.uint8, shape),
            ("weights", np.int32, shape[:2]),
            ("thresholds", np.int32, shape[:1]),
            ("polarity", np.int8, shape[1:2]),
        ]:
            array = getattr(self, name)
            if array.shape != wanted:
                raise InputError(f"{name} must have the shape {wanted}, not {array.shape}.")
            if array.dtype != dtype:
                raise InputError(f"{name} must be {np.dtype(dtype)}, not {array.dtype}.")
        whole(1, MAX_STATES).check("n_states", self.n_states)
        if self.states.max() >= 2 * self.n_states:
            raise InputError(
                f"A state is {self.states.max()}, but n_states={self.n_states} allows at most "
                f"{2 * self.n_states - 1}. Pass the n_states that these states were made with."
            )
        if (abs(self.polarity) != 1).any():
            raise InputError("Each polarity must be +1 or -1.")

    def copy(self) -> Self:
        return replace(
            self,
            states=np.array(self.states),
            weights=np.array(self.weights),
            thresholds=np.array(self.thresholds),
        )

    def voter(self) -> Voter:
        """Each bank votes on an output of its own."""
        n_banks, n_clauses, n_literals = self.states.shape
        lengths, literals = [], []
        for bank in self.states:  # one at a time, to keep the temporary arrays small
            included = np.flatnonzero(bank >= self.n_states)
            starts = np.arange(n_clauses + 1) * n_literals
            lengths.append(np.diff(np.searchsorted(included, starts)))
            literals.append((included - np.repeat(starts[:-1], lengths[-1])).astype(np.int32))
        banks = np.repeat(np.arange(n_banks), n_clauses)
        return Voter(
            literals=Lists.of(np.concatenate(lengths), np.concatenate(literals)),
            outputs=Lists.of(np.ones_like(banks), banks),
            weights=(self.weights * self.polarity).ravel(),
            bias=-self.thresholds,
        )
