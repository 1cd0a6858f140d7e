"""Engines train machines and evaluate voters. All give the same result, bit for bit."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._model.automata import Hyperparameters, Machine
from tsetlinkit._model.clauses import STRICT, Clauses, Matching


class Engine(Protocol):
    def train(
        self, machine: Machine, learning: Hyperparameters, bits: AnyBits, schedule: Schedule
    ) -> None:
        """Carry out the schedule's steps in order, changing the machine in place."""

    def voter(self, machine: Machine) -> Clauses:
        """The same as `machine.voter()`."""

    def clause_outputs(
        self, clauses: RaggedArray, bits: AnyBits, matching: Matching = STRICT
    ) -> NDArray[Any]:
        """(rows, clauses): Booleans, or for fuzzy clauses int32."""

    def class_sums(self, voter: Clauses, bits: AnyBits) -> NDArray[np.int64]:
        """(rows, outputs), unclipped."""
