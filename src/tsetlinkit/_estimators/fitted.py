"""Everything that a classifier knows after training."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Voter


@dataclass(frozen=True)
class Fitted:
    """Training builds a new one and swaps it in, so an error or Ctrl-C leaves the old model."""

    booleanizer: Booleanizer
    classes: NDArray[Any]
    machine: Machine
    seed: int
    calibration: Calibration
    class_totals: NDArray[np.float64]
    """The sample weight that each class has had, for class_weight="balanced"."""
    weight_unit: float | None = None
    """The weight of a row that is visited once an epoch: the mean of the first batch."""
    target_name: str | None = None
    history: tuple[dict[str, float], ...] = field(default=(), repr=False)
    """A record per epoch. Their number is also the position in the random stream."""

    def check(self) -> None:
        """For parts that came from outside: raise InputError unless they fit together."""
        self.machine.check()
        n_banks, _, n_literals = self.machine.states.shape
        n_bits = sum(column.n_bits for column in self.booleanizer._columns)
        if n_literals != 2 * n_bits:
            raise InputError(
                f"The clauses have {n_literals} literals, but the booleanizer gives {n_bits} bits. "
                "There must be two literals to a bit."
            )
        if not self.classes.shape == self.class_totals.shape == (n_banks,):
            raise InputError(
                f"There are clauses for {n_banks} classes but {self.classes.size} labels. "
                "Give one label to a class."
            )

    @cached_property
    def voter(self) -> Voter:
        return self.machine.voter()
