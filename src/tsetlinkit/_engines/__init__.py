"""Engines train machines and evaluate voters. All give the same result, bit for bit."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Lists, Voter


class Engine(Protocol):
    def train(self, machine: Machine, learning: Learning, bits: Bits, schedule: Schedule) -> None:
        """Carry out the schedule's steps in order, changing the machine in place."""

    def clause_outputs(self, clauses: Lists, bits: Bits) -> NDArray[np.bool_]:
        """(rows, clauses)"""

    def class_sums(self, voter: Voter, bits: Bits) -> NDArray[np.int64]:
        """(rows, outputs), unclipped."""
