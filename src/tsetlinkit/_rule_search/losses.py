"""What a rule model minimises. Scores are (outputs, rows)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.metrics import Floats

_LEAST_CURVATURE = 1e-6


@dataclass(frozen=True)
class Loss(ABC):
    targets: Floats
    """(outputs, rows)"""
    weights: Floats
    """Per row, about 1."""

    def take(self, rows: NDArray[Any]) -> Self:
        targets = np.ascontiguousarray(self.targets[:, rows])
        return replace(self, targets=targets, weights=self.weights[rows])

    def means(self) -> Floats:
        return (self.targets * self.weights).sum(axis=1) / self.weights.sum()

    @abstractmethod
    def intercept(self) -> Floats:
        """The best constant scores."""

    @abstractmethod
    def value(self, scores: Floats) -> float:
        """Summed over the rows."""

    @abstractmethod
    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The downhill slope and the curvature."""

    def squared_error(self, scores: Floats) -> float:
        """Of the values or the probabilities. Unlike log-loss, a few rows cannot dominate it."""
        return float(np.sum(self.derivatives(scores)[0] ** 2 / self.weights))

    def noise(self, scores: Floats) -> float:
        """The variance of a slope per unit of curvature, which turns a gain into evidence."""
        return 1.0

    def strata(self) -> NDArray[np.intp]:
        """Groups that a split should divide evenly."""
        return np.zeros(len(self.weights), dtype=np.intp)


class Squared(Loss):
    """For a target with a variance of 1."""

    def intercept(self) -> Floats:
        return self.means()

    def value(self, scores: Floats) -> float:
        return float(np.sum(self.weights * (self.targets - scores) ** 2) / 2)

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        return self.weights * (self.targets - scores), self.weights[None]

    def noise(self, scores: Floats) -> float:
        return squared_noise(self.value(scores), len(self.weights))


def squared_noise(loss: float, n_rows: int) -> float:
    return max(2 * loss / n_rows, _LEAST_CURVATURE)


class Logistic(Loss):
    """One output: the log-odds of the second class."""

    def intercept(self) -> Floats:
        share = np.clip(self.means(), _LEAST_CURVATURE, 1 - _LEAST_CURVATURE)
        return np.log(share / (1 - share))

    def value(self, scores: Floats) -> float:
        softplus = np.maximum(scores, 0) + np.log(1 + np.exp(-abs(scores)))
        return float(np.sum(self.weights * (softplus - self.targets * scores)))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        return _derivatives(self, 1 / (1 + np.exp(-np.maximum(scores, -700))))

    def strata(self) -> NDArray[np.intp]:
        return self.targets[0].astype(np.intp)


class Softmax(Loss):
    """An output for each class."""

    def intercept(self) -> Floats:
        return np.log(np.maximum(self.means(), _LEAST_CURVATURE))

    def value(self, scores: Floats) -> float:
        shifted = scores - scores.max(axis=0)
        each = np.log(np.exp(shifted).sum(axis=0)) - (self.targets * shifted).sum(axis=0)
        return float(np.sum(self.weights * each))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(scores - scores.max(axis=0))
        slopes, curvatures = _derivatives(self, odds / odds.sum(axis=0))
        # Outputs step at once, each as if alone. Twice the curvature bounds their joint effect.
        return slopes, 2 * curvatures

    def strata(self) -> NDArray[np.intp]:
        return self.targets.argmax(axis=0)


def _derivatives(loss: Loss, chances: Floats) -> tuple[Floats, Floats]:
    curvatures = np.maximum(chances * (1 - chances), _LEAST_CURVATURE)
    return loss.weights * (loss.targets - chances), loss.weights * curvatures
