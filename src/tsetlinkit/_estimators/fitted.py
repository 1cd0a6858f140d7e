"""Everything that an estimator knows after training."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.target import Target
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.extraction import Support


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    """Training builds a new one and swaps it in, so an error or Ctrl-C leaves the old model."""

    booleanizer: Booleanizer
    target: Target
    seed: int
    literal_shares: NDArray[np.float64] | None = None
    """How often each literal was true in training: the baseline of explanations."""

    @property
    @abstractmethod
    def voter(self) -> Voter: ...

    @property
    def target_name(self) -> str | None:
        return self.target.name

    @property
    def n_literals(self) -> int:
        return 2 * sum(column.n_bits for column in self.booleanizer._columns)

    def check(self) -> None:
        """For parts that came from outside: raise InputError unless they fit together."""
        n_outputs, classes = len(self.voter.bias), self.target.classes
        n_labels = 1 if classes is None else classes.size
        if n_outputs != n_labels and (n_outputs, n_labels) != (1, 2):
            raise InputError(
                f"There are clauses for {n_outputs} classes but {n_labels} labels. "
                "Give one label to a class."
            )
        if self.literal_shares is not None and self.literal_shares.shape != (self.n_literals,):
            raise InputError("There must be a share for each literal.")


@dataclass(frozen=True, kw_only=True)
class FittedMachine(Fitted):
    machine: Machine
    calibration: Calibration
    class_totals: NDArray[np.float64]
    """The sample weight that each bank's class has had, for class_weight="balanced"."""
    weight_unit: float | None = None
    """The weight of a row that is visited once an epoch: the mean of the first batch."""
    history: tuple[dict[str, float], ...] = field(default=(), repr=False)
    """A record per epoch. Their number is also the position in the random stream."""

    @cached_property
    def voter(self) -> Voter:
        return self.machine.voter()

    def check(self) -> None:
        self.machine.check()
        n_banks, _, n_literals = self.machine.states.shape
        if n_literals != self.n_literals:
            raise InputError(
                f"The clauses have {n_literals} literals, but the booleanizer gives "
                f"{self.n_literals // 2} bits. There must be two literals to a bit."
            )
        super().check()
        if self.class_totals.shape != (n_banks,):
            raise InputError("There must be a total for each class.")


@dataclass(frozen=True, kw_only=True)
class FittedRules(Fitted):
    clauses: Voter
    support: Support
    """On the training rows."""

    @property
    def voter(self) -> Voter:
        return self.clauses

    def check(self) -> None:
        self.voter.check(self.n_literals)
        super().check()
        if self.support.rows.shape != (len(self.voter.literals) + 1,):
            raise InputError("There must be a count of rows for each rule.")
