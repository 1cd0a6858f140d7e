"""Moving a law forward in time: step by step, or by squaring the matrix when that is less work."""

import math

import numpy as np
from numpy.typing import NDArray

from tsetlinkit.theory._transitions import Matrix

# Work is counted in multiplications of a sparse product, of which a core does about 1e9 a second.
_WORK_OF_A_CALL = 5_000
_DENSE_SPEEDUP = 15
_MOST_DENSE_STATES = 2_000


class Stepper:
    def __init__(self, transitions: Matrix) -> None:
        self._backward = transitions.T.tocsr()
        self._squares: list[NDArray[np.float64]] = []
        """The transition matrix to the powers 1, 2, 4, ..."""
        self.work_of_a_step = transitions.nnz + _WORK_OF_A_CALL

    def work(self, steps: int) -> float:
        return min(steps * self.work_of_a_step, self._work_of_squaring(steps))

    def advance(self, law: NDArray[np.float64], steps: int) -> NDArray[np.float64]:
        if steps * self.work_of_a_step <= self._work_of_squaring(steps):
            for _ in range(steps):
                law = self._backward @ law
        else:
            for bit in range(steps.bit_length()):
                law = law @ self._square(bit) if steps >> bit & 1 else law
        return law / law.sum()

    def _work_of_squaring(self, steps: int) -> float:
        n = self._backward.shape[0]
        if n > _MOST_DENSE_STATES:
            return math.inf
        missing = max(0, steps.bit_length() - len(self._squares))
        return missing * n**3 / _DENSE_SPEEDUP + steps.bit_count() * n**2

    def _square(self, bit: int) -> NDArray[np.float64]:
        while len(self._squares) <= bit:
            squares = self._squares
            power = squares[-1] @ squares[-1] if squares else self._backward.T.toarray()
            # Or the rounding error of a row's sum would double with each squaring.
            squares.append(power / power.sum(axis=1, keepdims=True))
        return self._squares[bit]
