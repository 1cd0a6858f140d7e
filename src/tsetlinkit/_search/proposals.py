"""Candidate clauses, from Tsetlin machines that learn the sign of what is still unexplained."""

from dataclasses import dataclass

import numpy as np

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats, RaggedArray
from tsetlinkit._engines.schedule import Epoch, Purpose
from tsetlinkit._model.automata import MAX_STATES, Hyperparameters, Machine, alternating_polarity
from tsetlinkit._search.layout import Clause
from tsetlinkit._search.problem import Problem

_LEAST_CLAUSES = 20


@dataclass(frozen=True)
class Proposer:
    n_clauses: int
    n_samples: int
    learning: Hyperparameters

    def __call__(self, problem: Problem, residuals: Floats, epoch: Epoch) -> list[Clause]:
        """The machine's distinct clauses that keep to the problem's limits."""
        return problem.layout.tightened(
            self.clauses(problem, residuals, epoch), problem.max_conditions
        )

    def per_output(self, n_outputs: int) -> int:
        return max(_LEAST_CLAUSES, min(self.n_clauses, 2 * self.n_clauses // n_outputs))

    def clauses(self, problem: Problem, residuals: Floats, epoch: Epoch) -> RaggedArray:
        """A bank for each output sees rows in proportion to the size of its residual."""
        bits = problem.bits
        banks = np.arange(len(residuals))
        keys = stream.derive(epoch.key(Purpose.PROPOSALS), banks[:, None])
        shares = stream.draw(keys, np.arange(self.n_samples)) / stream.CERTAIN
        mass = np.cumsum(abs(residuals), axis=1)
        rows = np.concatenate(
            [np.searchsorted(mass[bank], mass[bank, -1] * shares[bank]) for bank in banks]
        )
        step_banks = np.repeat(banks, self.n_samples)
        targets = np.where(residuals[step_banks, rows] > 0, 1, -1)
        polarity = alternating_polarity(self.per_output(len(banks)))
        machine = Machine.blank(len(banks), polarity, bits.n_bits, MAX_STATES)
        schedule = epoch.schedule(step_banks, rows, targets, machine.weights.shape)
        problem.engine.train(machine, self.learning, bits, schedule)
        return machine.clauses().literals


def single_bits(problem: Problem, residuals: Floats, epoch: Epoch) -> list[Clause]:
    """In a new order each time, because a sweep favours the clauses that come first."""
    return [(bit,) for bit in epoch.order(problem.layout.n_bits).tolist()]
