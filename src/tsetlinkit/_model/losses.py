"""What a model minimises.

Scores are (outputs, rows), and y is as `Task.encode` gives it. Nothing here knows row weights.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri, xlogy

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, rows_named
from tsetlinkit._base.parameters import real
from tsetlinkit._base.partitions import Moments

POWER = real("from 1 to 2", lambda power: 1 <= power <= 2)
Link = Literal["identity", "log", "logit", "softmax"]
LEAST_HESSIAN = 1e-9
_LEAST_FREQUENCY = 1e-6
_TINY = 1e-300
_LARGEST_LOG = 200
_MAD_TO_SD = 1.48
_SMOOTHED = 0.65
"""About what smoothing leaves of the variance of a sign."""


class Derivatives(NamedTuple):
    losses: Floats
    """(rows,)"""
    gradients: Floats
    """(outputs, rows), negative: they point downhill."""
    hessians: Floats
    """(outputs, rows). What couples two outputs is left out."""


@dataclass(frozen=True)
class Loss(ABC):
    """The loss of a generalised linear model. The search for rules asks it all that differs."""

    link: ClassVar[Link]
    is_quadratic: ClassVar[bool] = False
    """The hessian is about 1 on a row at any score, so a step needs no ridge or damping."""
    is_squared_error: ClassVar[bool] = False
    """It is exactly 1, so one Newton step is enough. And one far y can drown all others."""
    is_separable: ClassVar[bool] = False
    """Rules without exceptions drive the loss to 0 and their weights to infinity."""
    allows_flips: ClassVar[bool] = False
    """Whether `with_flips` gives another loss."""

    @property
    def estimates_dispersion(self) -> bool:
        """The mean does not tell how far y scatters. Residuals then may have heavy tails too."""
        return False

    @abstractmethod
    def mean(self, scores: Floats) -> Floats:
        """The expected y, or the probabilities: the inverse of the link."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Of y, for a dispersion of 1. With the canonical link, this is the hessian."""

    @abstractmethod
    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        """Half the deviance, (1, rows): 0 for a perfect prediction."""

    @abstractmethod
    def intercept(self, class_totals: Floats, moments: Moments) -> Floats:
        """The best constant scores, (outputs,), from each class's weight or the moments of y."""

    def derivatives(self, y: NDArray[Any], scores: Floats) -> Derivatives:
        """For the canonical link. Override it for another, or to share work."""
        mean = self.mean(scores)
        return Derivatives(self.value(y, scores)[0], y - mean, self.variance(mean))

    def dispersion(self, scatter: float, curvature: float) -> float:
        """The variance of a gradient for each unit of hessian, which turns a gain into evidence.

        It is estimated from the summed squares of the gradients, and the summed hessians.
        """
        return scatter / max(curvature, _TINY) if self.estimates_dispersion else 1.0

    def standardisation(self, moments: Moments) -> tuple[float, float]:
        """The offset and the scale: this loss is to be given `(y - offset) / scale`."""
        return 0.0, 1.0

    def units(self, offset: float, scale: float) -> tuple[float, float]:
        """After that standardisation, a score in y's own units is the first of these plus the
        second times this loss's score."""
        return offset, scale

    def with_flips(self, flip_rate: float) -> "Loss":
        """The loss if this fraction of the labels is wrong at random."""
        return self


class RegressionLoss(Loss):
    """See `regression_loss` for those that users can name."""

    name: ClassVar[str]

    @property
    def estimates_dispersion(self) -> bool:
        return True

    def check(self, y: Floats, given: Any) -> None:
        """Raise InputError for values that the loss cannot have. `given` is the user's y."""

    def score_of(self, predictions: Floats) -> Floats:
        """The link."""
        return predictions


@dataclass(frozen=True)
class SquaredError(RegressionLoss):
    name, link, is_quadratic, is_squared_error = "squared_error", "identity", True, True

    def mean(self, scores: Floats) -> Floats:
        return scores

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        return (y - scores) ** 2 / 2

    def intercept(self, class_totals: Floats, moments: Moments) -> Floats:
        return np.zeros(1)  # y is standardised

    def standardisation(self, moments: Moments) -> tuple[float, float]:
        moments.check_target()
        if not moments.variance:  # so fine a scale that rounding leaves the constant as it is
            return moments.low, 1e-12 * abs(moments.low) or 1
        return moments.mean, math.sqrt(moments.variance)


@dataclass(frozen=True)
class Pinball(RegressionLoss):
    """A score is a quantile of y. For the median, this is half the absolute error."""

    quantile: float
    spread: float = 0.0
    """For Newton's method: the typical size of a residual, which makes the hessian about 1."""
    smoothing: float = 0.25
    """The kink is rounded over this part of the `spread`."""
    name, link, is_quadratic = "quantile", "identity", True

    def mean(self, scores: Floats) -> Floats:
        return scores

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        if self.spread:
            return self.derivatives(y, scores).losses[None]
        return np.asarray((y - scores) * (self.quantile - (y < scores)))

    def intercept(self, class_totals: Floats, moments: Moments) -> Floats:
        return np.zeros(1)  # only a start, as moments do not tell a quantile

    def derivatives(self, y: NDArray[Any], scores: Floats) -> Derivatives:
        residuals, level = y - scores, self.quantile
        if not self.spread:
            gradients = level - (residuals < 0)
            return Derivatives((residuals * gradients)[0], gradients, np.ones_like(scores))
        width, factor = self.smoothing * self.spread, self._factor
        sizes = abs(residuals)
        odds = np.exp(np.maximum(sizes / -width, -_LARGEST_LOG))
        is_over, rest = residuals < 0, odds / (1 + odds)
        losses = residuals * (level - is_over) + width * np.log1p(odds)
        gradients = level - np.where(is_over, 1 - rest, rest)
        # The expected hessian. The row's own is 0 far from the kink, where any rule would pass.
        return Derivatives(factor * losses[0], factor * gradients, np.ones_like(scores))

    def dispersion(self, scatter: float, curvature: float) -> float:
        """At least that of a sign test, even if most rows lie on the kink and do not scatter."""
        least = _SMOOTHED * self._factor**2 * self.quantile * (1 - self.quantile)
        return max(super().dispersion(scatter, curvature), least)

    @property
    def _factor(self) -> float:
        """One over the density that normal residuals would have at the quantile."""
        return (
            _MAD_TO_SD
            * self.spread
            * math.sqrt(2 * math.pi)
            * math.exp(ndtri(self.quantile) ** 2 / 2)
        )

    def standardisation(self, moments: Moments) -> tuple[float, float]:
        return SQUARED_ERROR.standardisation(moments)


@dataclass(frozen=True)
class Tweedie(RegressionLoss):
    """A score is the logarithm of the mean, and the variance is the mean to this power."""

    power: float
    factor: float = 1.0
    """Multiplies the loss."""
    is_known: bool = False
    """Whether that factor makes the dispersion 1."""
    name, link = "tweedie", "log"

    @property
    def estimates_dispersion(self) -> bool:
        return not self.is_known

    @property
    def title(self) -> str:
        return {1.0: "Poisson", 2.0: "gamma"}.get(self.power, "Tweedie")

    def check(self, y: Floats, given: Any) -> None:
        name = getattr(given, "name", None) or "y"
        if (y < 0).any():
            raise InputError(
                f"{name} is negative in {rows_named(y < 0, given)}, which the {self.title} loss "
                'does not allow. Correct or remove those rows, or use the loss "squared_error".'
            )
        if self.power >= 2 and not y.all():
            raise InputError(
                f"{name} is 0 in {rows_named(y == 0, given)}, which the gamma loss does not "
                'allow. Keep the rows above 0, or use the loss "tweedie".'
            )

    def mean(self, scores: Floats) -> Floats:
        return np.exp(scores)

    def score_of(self, predictions: Floats) -> Floats:
        return np.log(predictions)

    def variance(self, mean: Floats) -> Floats:
        return mean**self.power

    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        return self.derivatives(y, scores).losses[None]

    def intercept(self, class_totals: Floats, moments: Moments) -> Floats:
        return np.zeros(1)  # y is in units of its mean

    def derivatives(self, y: NDArray[Any], scores: Floats) -> Derivatives:
        scores, p = scores.clip(-_LARGEST_LOG, _LARGEST_LOG), self.power
        ratios = y * np.exp(-scores)
        # The expected hessian, so that the evidence for a rule does not hang on a few large y.
        hessians = self.factor * np.exp((2 - p) * scores)
        if p == 1:
            units = xlogy(ratios, ratios) - ratios + 1
        elif p == 2:
            units = ratios - 1 - np.log(np.maximum(ratios, _TINY))
        else:
            units = (ratios ** (2 - p) - (2 - p) * ratios - (p - 1)) / ((1 - p) * (2 - p))
        return Derivatives((hessians * units)[0], hessians * (ratios - 1), hessians)

    def standardisation(self, moments: Moments) -> tuple[float, float]:
        moments.check_target()
        if not moments.high:
            raise InputError(
                f"y is 0 in every row, so the {self.title} loss has no rate to find. Add rows "
                "with a value above 0."
            )
        if self.power >= 2 and not moments.low:
            raise InputError(
                'y is 0 in some rows, which the gamma loss does not allow. Use the loss "tweedie".'
            )
        return 0.0, moments.mean

    def units(self, offset: float, scale: float) -> tuple[float, float]:
        return math.log(scale), 1.0


class LogLoss(Loss):
    """A score is the log-odds of the second class."""

    link, is_separable, allows_flips = "logit", True, True

    def mean(self, scores: Floats) -> Floats:
        return expit(scores)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        """Here y may also hold probabilities, or a row for each of several labels."""
        return np.logaddexp(0, scores) - y * scores

    def intercept(self, class_totals: Floats, moments: Moments) -> Floats:
        return np.diff(_log_frequencies(class_totals))

    def derivatives(self, y: NDArray[Any], scores: Floats) -> Derivatives:
        signs = 2 * y - 1
        right = expit(signs * scores)
        hessians = self.variance(right) + LEAST_HESSIAN
        return Derivatives(-np.log(right[0] + _TINY), signs * (1 - right), hessians)

    def with_flips(self, flip_rate: float) -> Loss:
        return _FlippedLogLoss(flip_rate) if flip_rate else self


@dataclass(frozen=True)
class _FlippedLogLoss(LogLoss):
    """No probability comes nearer to 0 or 1 than the flip rate."""

    flip_rate: float

    def mean(self, scores: Floats) -> Floats:
        return self.flip_rate + (1 - 2 * self.flip_rate) * expit(scores)

    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        return self.derivatives(y, scores).losses[None]

    def derivatives(self, y: NDArray[Any], scores: Floats) -> Derivatives:
        signs, span = 2 * y - 1, 1 - 2 * self.flip_rate
        clean = expit(signs * scores)
        right, slopes = self.flip_rate + span * clean, span * clean * (1 - clean)
        # The expected hessian, which unlike the observed one is never negative.
        hessians = slopes**2 / self.variance(right) + LEAST_HESSIAN
        return Derivatives(-np.log(right[0]), signs * (slopes / right), hessians)


class MultinomialLogLoss(Loss):
    """A score for each class."""

    link, is_separable = "softmax", True

    def mean(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(scores - scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def value(self, y: NDArray[Any], scores: Floats) -> Floats:
        shifted = scores - scores.max(axis=0)
        own = np.take_along_axis(shifted, y.astype(np.intp)[None], axis=0)
        return np.asarray(np.log(np.exp(shifted).sum(axis=0)) - own)

    def intercept(self, class_totals: Floats, moments: Moments) -> Floats:
        logs = _log_frequencies(class_totals)
        return logs - logs.mean()

    def derivatives(self, y: NDArray[Any], scores: Floats) -> Derivatives:
        mean, own = self.mean(scores), (y.astype(np.intp), np.arange(len(y)))
        losses, hessians = -np.log(mean[own] + _TINY), self.variance(mean)
        gradients = np.negative(mean, out=mean)
        gradients[own] += 1
        return Derivatives(losses, gradients, hessians)


def _log_frequencies(class_totals: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(class_totals / class_totals.sum(), _LEAST_FREQUENCY)))


SQUARED_ERROR, POISSON = SquaredError(), Tweedie(1.0)
REGRESSION_LOSSES = "squared_error", "absolute_error", "quantile", "poisson", "gamma", "tweedie"


def regression_loss(name: str, power: float, quantile: float) -> RegressionLoss:
    """For one of `REGRESSION_LOSSES`."""
    losses: dict[str, RegressionLoss] = {
        "squared_error": SQUARED_ERROR,
        "absolute_error": Pinball(0.5),
        "quantile": Pinball(float(quantile)),
        "poisson": POISSON,
        "gamma": Tweedie(2.0),
        "tweedie": Tweedie(float(power)),
    }
    return losses[name]


def shift_for(loss: Loss, y: NDArray[Any], scores: Floats, weights: Floats) -> float:
    """What to add to the scores, so that under a log link the predicted total is the true one, and
    for a quantile the right share of y lies below them."""
    if loss.link == "log" and (total := y @ weights):
        return math.log(total / (loss.mean(scores) @ weights))
    if isinstance(loss, Pinball):
        return float(np.quantile(y - scores, loss.quantile, weights=weights, method="inverted_cdf"))
    return 0.0
