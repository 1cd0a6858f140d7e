"""The mean and spread of numbers that come in parts."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError

_LEAST_RANGE = 1e-155
"""Below it, squares lose their digits."""


@dataclass(frozen=True)
class Moments:
    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    """The summed squares of the distances from the mean."""
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, values: NDArray[Any], weights: NDArray[np.float64] | None = None) -> Self:
        weights = np.ones(len(values)) if weights is None else weights
        mean = float(np.average(values, weights=weights))
        squares = float(np.sum(weights * (values - mean) ** 2))
        return cls(float(weights.sum()), mean, squares, float(values.min()), float(values.max()))

    def __add__(self, other: "Moments") -> "Moments":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or 1)
        return Moments(
            weight,
            self.mean + gap * share,
            self.squares + other.squares + self.weight * share * gap * gap,
            min(self.low, other.low),
            max(self.high, other.high),
        )

    def check_target(self) -> None:
        if 0 < (width := self.high - self.low) < _LEAST_RANGE:
            raise InputError(
                f"y varies by only {width:.2g}, which is too small to square. Multiply it by a "
                "power of ten, or take its logarithm."
            )

    @property
    def variance(self) -> float:
        """Exactly 0 if all are equal."""
        return self.squares / self.weight if self.low < self.high else 0.0
