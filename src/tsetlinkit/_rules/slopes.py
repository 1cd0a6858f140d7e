"""Straight lines in words, such as `for each 10 m2 of area, from 40 to 2500`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.columns import Line, number_text
from tsetlinkit._model.conditions import Condition

HOW_LINES_COUNT = (
    "A line counts from its low end, to the nearest step, and is flat beyond its ends."
)
HOW_FACTORS_OF_LINES_COUNT = (
    "A line's factor counts once for each such amount above its low end, to the nearest step, up "
    "to its high end."
)
_WIDTHS_PER_ONE = 2, 1000
_FEWEST_AMOUNTS = 5
_MOST_DIGITS = 17


class Slope(NamedTuple):
    """A rule that is a straight line adds its weight for each `per` of the column above `low`.

    The cell is first clipped to the two ends, and rounded to a multiple of `step`, a half upwards.
    """

    column: str
    per: float
    low: float
    high: float
    step: float

    @property
    def _n_amounts(self) -> float:
        """How many times the weight counts at the high end."""
        return (self.high - self.low) / self.per


def slope_of(column: str, line: Line) -> Slope:
    """Per 1 if that reads well, and else per a power of ten."""
    width, (least, most) = line.high - line.low, _WIDTHS_PER_ONE
    power = 0 if least <= width <= most else math.floor(math.log10(width / _FEWEST_AMOUNTS))
    return Slope(column, max(float(f"1e{power}"), line.step), *line)


@dataclass(frozen=True)
class Sloping(Condition):
    """The one condition of such a rule."""

    per: float = 1.0
    unit: str = ""

    __hash__ = Condition.__hash__

    @cached_property
    def _text(self) -> str:
        assert self.line
        amount = number_text(self.per) + f" {self.unit}" * bool(self.unit)
        low, high = number_text(self.line.low), number_text(self.line.high)
        return f"for each {amount} of {self.subject}, from {low} to {high}"


def value_at(line: Line, steps: float, votes: NDArray[np.int64]) -> float:
    """The number that has these steps, in as few digits as give the same whole votes."""
    value, wanted = line.low + steps * line.step, np.round(steps * votes)
    for digits in range(1, _MOST_DIGITS):
        short = float(f"{value:.{digits}g}")
        # Midway between two votes, no number is nearer to either than the value itself.
        is_same = math.isclose(short, value, rel_tol=1e-15)
        if is_same or (abs((short - line.low) / line.step * votes - wanted) < 0.5).all():
            return short
    return value
