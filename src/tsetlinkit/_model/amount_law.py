"""The distribution of a count or a cost over any exposure.

With a rate m for one unit, e units and the loss's power p, the size of a row is t = e * m^(2 - p):
how many events it stands for, up to a constant. Its relative variance is `noise / t + bias`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.histograms import Bins
from tsetlinkit._base.partitions import Sums
from tsetlinkit._model.losses import Tweedie
from tsetlinkit._model.task import Regression

_SIZES = Bins(2, -150, 150)
_SHARES = np.geomspace(1e-7, 1, 100)
"""The values to try for either part of the variance, over the most that it can be."""
_LEAST_VARIANCE = 1e-10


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
        by_size, (n_zeros, n_fractions) = total(partial(_sums, power))
        counts, inverses, squares = by_size[:, by_size[0] > 0]
        inverses, squares = inverses / counts, squares / counts + _LEAST_VARIANCE
        is_count = power == 1 and not n_fractions
        noises = [1.0] if is_count else np.average(squares / inverses, weights=counts) * _SHARES
        biases = np.append(0, squares.max() * _SHARES)

        def loss(noise: float, bias: float) -> float:
            """That of normal errors, whose best variances are right for any errors."""
            variances = noise * inverses + bias
            return float(counts @ (np.log(variances) + squares / variances))

        noise, bias = min(product(noises, biases), key=lambda pair: loss(*pair))
        if not is_count:
            factor = np.average(squares / (noise * inverses + bias), weights=counts)
            noise, bias = factor * inflation**2 * noise, factor * bias

        def excess(log_events: float) -> float:
            return float(counts @ np.exp(-np.exp(log_events) / inverses) - n_zeros)

        has_zeros = not is_count and 0 < n_zeros < counts.sum()
        events = math.exp(optimize.brentq(excess, -300, 300)) if has_zeros else 0.0
        return cls(float(noise), float(inflation**2 * bias), events, is_count)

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
    """For rows of like size: their number, and the sums of 1 / t and of squared relative errors."""
    y, rates, counts, units = rows
    sizes = units * rates ** (2 - power)
    terms = counts, counts / sizes, counts * (y / rates - 1) ** 2
    by_size = np.vstack(
        [_SIZES.counts(sizes, term)[:, len(_SIZES.edges) // 2 - 1 :] for term in terms]
    )
    return Sums([by_size, np.array([y == 0, are_fractions(y * units)]) @ counts])


def are_fractions(amounts: Floats) -> NDArray[np.bool_]:
    """A count that was divided by its exposure, and multiplied again, is still whole."""
    return ~np.isclose(amounts, amounts.round(), rtol=1e-6, atol=0)
