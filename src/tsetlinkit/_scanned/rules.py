"""An unlimited rule model from coded rows: rules from a sample, and their counts from all rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import SampleWarning, warn
from tsetlinkit._data.support import count_support, literal_counts, summed_support
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.measurements import Support
from tsetlinkit._rule_search.ensemble import BoostingProblem, many_rules, sampling_rates
from tsetlinkit._rule_search.weights import WeightedClauses
from tsetlinkit._scanned.coded import CodedRows, DecodedRows
from tsetlinkit._training.rule_recipe import Recipe
from tsetlinkit._training.rule_setup import RuleFit, loss_of, n_outputs_of

_SCORES_AT_ONCE = 1 << 20
_LEAST_SAMPLE = 20_000
_BYTES_WITHOUT_LIMIT = 700_000_000
"""Fixed, so that a seed gives one model on every computer."""


def most_rows_without_limit(n_bits: int, n_outputs: int) -> int:
    """The search holds a row's bits twice, the outputs of its clauses, and several scores."""
    return max(_LEAST_SAMPLE, _BYTES_WITHOUT_LIMIT // (n_bits + 300 + 300 * n_outputs))


@dataclass(frozen=True)
class CodedProblem:
    rows: CodedRows
    recipe: Recipe
    positions: NDArray[np.intp]
    """Of each group in the classes."""
    factors: Floats
    """For each group, what brings the weights of its rows to about 1."""

    def solved(self) -> RuleFit:
        return self.recipe.finished(self._rules(), self._literal_shares(), self._support)

    def _rules(self) -> WeightedClauses:
        n_bits = self.recipe.booleanizer._n_bits
        most, n_rows = (
            most_rows_without_limit(n_bits, n_outputs_of(self.recipe.target)),
            self._counts.sum(),
        )
        if most < n_rows:
            warn(
                f"The unlimited model holds its rows in memory, so it learns from a sample of at "
                f"most {most:,} of the {n_rows:,} rows. Set max_rules to learn from all.",
                SampleWarning,
            )
        sample = self._sample(most)
        weights = sample.loss.weights / sample.loss.weights.mean()
        return many_rules(replace(sample, loss=replace(sample.loss, weights=weights)))

    def _support(self, voter: Clauses) -> Support:
        return summed_support(
            count_support(
                self.recipe.engine, voter, part.bits, self.recipe.target.task, self._truth(part)
            )
            for part in self._parts()
        )

    def _literal_shares(self) -> Floats:
        counts = sum(literal_counts(part.bits) for part in self._parts())
        return np.asarray(counts / self._counts.sum())

    @property
    def _counts(self) -> NDArray[np.int64]:
        return self.rows.counts * (self.factors > 0)

    def _sample(self, n_rows: int) -> BoostingProblem:
        """A common class is sampled thinly and weighted up, so that a rare one keeps its rows."""
        rates = sampling_rates(self._counts, n_rows) * (self.factors > 0)
        part = self.rows.drawn(rates)
        return self._problem(part._replace(weights=part.weights * rates.max() / rates[part.groups]))

    def _parts(self) -> Iterator[DecodedRows]:
        for part in self.rows.parts(1 + _SCORES_AT_ONCE // n_outputs_of(self.recipe.target)):
            if (counted := self.factors[part.groups] > 0).all():
                yield part
            elif counted.any():
                yield part.take(np.flatnonzero(counted))

    def _problem(self, part: DecodedRows) -> BoostingProblem:
        weights = part.weights * self.factors[part.groups]
        return self.recipe.problem(
            part.bits, loss_of(self.recipe.target, self._truth(part), weights)
        )

    def _truth(self, part: DecodedRows) -> NDArray[Any]:
        return part.answers if self.recipe.target.classes is None else self.positions[part.groups]
