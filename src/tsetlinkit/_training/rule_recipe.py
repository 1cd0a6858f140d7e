"""What the fits of an unlimited rule model share, whether its rows are in memory or in a scan."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, Floats
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._engines.base import Engine, get_engine
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.measurements import Support
from tsetlinkit._model.target import Target
from tsetlinkit._rule_search.ensemble import BoostingProblem
from tsetlinkit._rule_search.objective import WeightedLoss
from tsetlinkit._rule_search.selection import FeatureIndex
from tsetlinkit._rule_search.weights import WeightedClauses, fitted_rules, rounding_unit
from tsetlinkit._training.rule_setup import RuleFit, directions_of, n_outputs_of


@dataclass(frozen=True)
class Recipe:
    """All but the rows."""

    booleanizer: Encoder
    target: Target
    layout: FeatureIndex
    max_conditions: float
    seed: int
    n_jobs: int | None
    verbose: bool

    @classmethod
    def of(
        cls, model: Any, booleanizer: Encoder, target: Target, kept: NDArray[np.intp] | None = None
    ) -> Self:
        """`kept` are the columns that the search may use, if not all."""
        columns = booleanizer._columns
        directions = directions_of(model.monotonic_cst, columns, n_outputs_of(target))
        if kept is not None:
            columns, directions = tuple(columns[at] for at in kept), [directions[at] for at in kept]
        return cls(
            booleanizer,
            target,
            FeatureIndex(columns, directions),
            model.max_conditions or math.inf,
            seed_of(model.random_state),
            model.n_jobs,
            bool(model.verbose),
        )

    @property
    def engine(self) -> Engine:
        return get_engine(self.n_jobs)

    def problem(self, bits: Bits, loss: WeightedLoss) -> BoostingProblem:
        return BoostingProblem(
            self.engine, self.layout, bits, loss, self.max_conditions, self.seed, self.verbose
        )

    def finished(
        self, fit: WeightedClauses, literal_shares: Floats, support_of: Callable[[Clauses], Support]
    ) -> RuleFit:
        task, scale = self.target.task, self.target.scale
        every = Clauses.of(fit.clauses, np.ones((len(fit.clauses), 1)), np.zeros(1))
        model = fitted_rules(
            fit,
            task,
            self.booleanizer._inputs,
            scale=scale,
            offset=self.target.offset,
            unit=rounding_unit(fit.weights, task, scale, None, fine=True),
            literal_frequencies=literal_shares,
            support=support_of(every),
        )
        return RuleFit(self.booleanizer, replace(model, seed=self.seed))
