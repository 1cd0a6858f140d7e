"""Data that stays where it is, in partitions, and results that add up over them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from operator import add
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError

Held = TypeVar("Held", covariant=True)
Result = TypeVar("Result")

_LEAST_RANGE = 1e-155
"""Below it, squares lose their digits."""


class Partitions(Protocol[Held]):
    """A function is a pure function that can be pickled, so it may run anywhere, or twice."""

    def __len__(self) -> int: ...

    def total(self, function: Callable[[Held], Result]) -> Result:
        """The results of all partitions, joined by `+` in one fixed order."""

    def mapped(self, function: Callable[[int, Held], Result]) -> "Partitions[Result]":
        """Partitions of the results. The function is also told its partition's position."""

    def take(self, positions: Sequence[int]) -> Self: ...


class Sums(tuple[Any, ...]):
    """Results that add up each with its like."""

    __slots__ = ()

    def __add__(self, other: tuple[Any, ...]) -> "Sums":
        return Sums(own + theirs for own, theirs in zip(self, other, strict=True))


@dataclass(frozen=True)
class LocalPartitions(Generic[Held]):
    """Partitions in this process."""

    held: Sequence[Held]

    def __len__(self) -> int:
        return len(self.held)

    def total(self, function: Callable[[Held], Result]) -> Result:
        return reduce(add, map(function, self.held))

    def mapped(self, function: Callable[[int, Held], Result]) -> Any:
        return LocalPartitions[Result]([function(at, own) for at, own in enumerate(self.held)])

    def take(self, positions: Sequence[int]) -> Self:
        return type(self)([self.held[at] for at in positions])


@dataclass(frozen=True)
class Moments:
    """The mean and spread of numbers."""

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
        weight, delta = self.weight + other.weight, other.mean - self.mean
        fraction = other.weight / (weight or 1)
        return Moments(
            weight,
            self.mean + delta * fraction,
            self.squares + other.squares + self.weight * fraction * delta * delta,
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


class Additive:
    """A dataclass of sums: those of two sets of rows add up to those of both."""

    def __add__(self, other: Self) -> Self:
        names = [one.name for one in fields(self)]  # type: ignore[arg-type]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))
