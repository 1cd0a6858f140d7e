"""The distribution of a count or a cost over any exposure, fitted by its moments.

With a rate m for one unit, e units and the loss's power p, the size of a row is t = e * m^(2 - p):
how many events it stands for, up to a constant. Its relative variance is `noise / t + bias`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import optimize, stats

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.histograms import Bins
from tsetlinkit._base.partitions import Sums
from tsetlinkit._model.losses import Tweedie
from tsetlinkit._model.task import Regression

_SIZES = Bins(2, -100, 100)
_LEAST_VARIANCE = 1e-12


class Outcomes(NamedTuple):
    """Of some rows. Amounts are for one unit of exposure."""

    y: Floats
    predictions: Floats
    counts: Floats
    """How many rows each stands for."""
    weights: Floats
    """Of each of those. With exposure, it is that."""


Total = Callable[[Callable[[Outcomes], Any]], Any]
"""Adds up a function over all parts of the rows."""


@dataclass(frozen=True)
class AmountLaw:
    """Counts are negative binomial. Other amounts are 0, or else gamma distributed."""

    noise: float
    """The chance that evens out with more exposure. For counts it is Poisson's, 1."""
    bias: float
    """What the model does not know of a row's rate, and no exposure evens out."""
    events: float
    """An amount is 0 with the chance exp(-events * t). If this is 0, it never is."""
    is_count: bool
    most_coverage: ClassVar[float] = 1.0

    @classmethod
    def fitted(cls, power: float, total: Total, inflation: float) -> Self:
        sizes, (n_zeros, n_fractions, *sums) = total(partial(_sums, power))
        t1, t2, t3, scatter, weighted = map(float, sums)
        if power == 1 and not n_fractions:
            return cls(1.0, inflation**2 * max((scatter - t1) / t2, 0.0), 0.0, is_count=True)
        # The line through t times the squared relative error, by least squares with the weight t.
        bias = max((weighted - scatter * t2 / t1) / max(t3 - t2**2 / t1, 1e-6 * t3), 0.0)
        bias = min(bias, scatter / t2 / 2 if t3 * t1 < 1.1 * t2**2 else scatter / t2)
        noise, events = (scatter - bias * t2) / t1, 0.0
        if 0 < n_zeros < sizes.sum():
            middles = np.maximum(_SIZES.edges[:-1] + _SIZES.edges[1:], 0) / 2

            def excess(log_events: float) -> float:
                return float(sizes[0] @ np.exp(-np.exp(log_events) * middles) - n_zeros)

            events = float(np.exp(optimize.brentq(excess, -200, 200)))
        return cls(inflation**2 * noise, inflation**2 * bias, events, is_count=False)

    def bounds(self, task: Regression, rates: Floats, units: Floats, coverage: float) -> Floats:
        """(rows, 2), for the amounts of so many units."""
        assert isinstance(task.loss, Tweedie)
        levels, found = (1 + np.array([-coverage, coverage])) / 2, np.zeros((len(rates), 2))
        means = (rates * units)[is_exposed := units > 0, None]
        sizes = (units * rates ** (2 - task.loss.power))[is_exposed, None]
        if self.is_count:
            shape = 1 / max(self.bias, 1e-7)
            found[is_exposed] = stats.nbinom.ppf(levels, shape, shape / (shape + means))
            return found
        some = -np.expm1(-self.events * sizes) if self.events else 1.0
        # The relative variance of the amounts above 0, and the levels among those.
        spreads = np.maximum(some * (1 + self.noise / sizes + self.bias) - 1, _LEAST_VARIANCE)
        among = np.maximum(1 - (1 - levels) / some, 0)
        found[is_exposed] = stats.gamma.ppf(among, 1 / spreads) * spreads * means / some
        return found


def _sums(power: float, rows: Outcomes) -> Sums:
    y, rates, counts, units = rows
    sizes, amounts = units * rates ** (2 - power), y * units
    scatter = (sizes * (y / rates - 1)) ** 2
    is_fraction = ~np.isclose(amounts, amounts.round(), rtol=1e-6, atol=1e-6)
    terms = [y == 0, is_fraction, sizes, sizes**2, sizes**3, scatter, scatter * sizes]
    return Sums([_SIZES.counts(sizes, counts), np.array(terms) @ counts])
