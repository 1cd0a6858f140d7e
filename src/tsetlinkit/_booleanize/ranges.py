"""Numbers on another scale than in training, told from the range of many rows.

A subgroup or a sorted chunk lies within the range of training, and a counter or a year goes on
from its end. Neither is foreign.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.tallies import Tally
from tsetlinkit._model.columns import Column, Range, number_text

FEWEST_ROWS = 10
_FEWEST_IN_TRAINING = 20
_SAMPLE = 256
_GOLDEN = (5**0.5 - 1) / 2
_SMALLEST = 0.02
_MARGIN, _ADJACENT, _PAUSE, _ABSURD = 0.05, 0.1, 2, 10
"""In widths of the range."""
_DARK = 8
_LARGEST = 1e300


def range_of(tally: Tally) -> Range | None:
    """Its ends are rounded outwards, so that a model file does not quote a row."""
    values, n = tally.values.astype(np.float64), int(tally.counts.sum())
    low, high = float(values[0]), float(values[-1])
    if len(values) <= 2 or n < _FEWEST_IN_TRAINING or not 1 / _LARGEST < high - low < _LARGEST:
        return None
    order = np.argsort(sizes := abs(values[values != 0]))
    below = np.cumsum(tally.counts[values != 0][order])
    small = sizes[order][np.searchsorted(below, _SMALLEST * below[-1])]
    ends = _rounded(low, high - low, math.floor), _rounded(high, high - low, math.ceil)
    return Range(*ends, 2.0 ** math.floor(math.log2(small)), n, not (values % 1).any())


def _rounded(value: float, width: float, direction: Any) -> float:
    power = math.floor(math.log10(width)) - 1
    return float(f"{direction(value / 10.0**power)}e{power}")


def united_range(ranges: Sequence[Range | None]) -> Range | None:
    if not all(ranges):
        return None
    low, high, small, n, whole = zip(*filter(None, ranges), strict=True)
    return Range(min(low), max(high), min(small), sum(n), all(whole))


def sample_of(n_rows: int, size: int = _SAMPLE) -> NDArray[np.intp] | slice:
    """Spread evenly, but in step with no period."""
    if n_rows <= size:
        return slice(None)
    return np.sort((np.arange(size) * _GOLDEN % 1 * n_rows).astype(np.intp))


class Ranges:
    """Those of some columns, as arrays."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.key = tuple((column.name, column.range) for column in columns)
        fields = np.array([column.range for column in columns], dtype=np.float64).reshape(-1, 5)
        self.low, self.high, self.small, self.n, self.whole = fields.T
        self.width = self.high - self.low
        self.percent = np.array([column.unit == "%" for column in columns])
        self.fewest_rows = 1 if self.percent.any() else 2
        """One row is spared the time, unless it may hold 20 for 20%."""

    def met(self, sample: NDArray[Any], n_rows: int) -> "Met":
        """Of a sample of so many rows, (rows, columns). A 0 is the same on every scale."""
        low, high, width, x = self.low, self.high, self.width, sample.astype(np.float64)
        lowest, highest = np.fmin.reduce(x), np.fmax.reduce(x)
        counted = np.isfinite(x) & ((x != 0) | (low > 0) | (high < 0))
        floor = np.where(low > 0, np.maximum(low / 2, low - _MARGIN * width), low - _MARGIN * width)
        kinds = (
            counted,
            (x < floor) | (x > high + _MARGIN * width),
            (x < np.where(low >= 0, 0, low - width)) | (x > high + width),
            counted & (abs(x) < self.small),
            counted & (x != np.floor(x)),
        )
        counts = np.count_nonzero(kinds, axis=1)
        return Met(self, np.vstack([counts, counts[0] * (n_rows / len(x))]), lowest, highest)


@dataclass(frozen=True)
class Met:
    """What some rows hold. That of chunks adds up."""

    trained: Ranges
    counts: NDArray[np.float64]
    """(6, columns). In the sample: all values, those outside, far outside, very small, and
    fractions. Then how many values that stands for."""
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]

    @property
    def key(self) -> Hashable:
        return self.trained.key

    def __add__(self, other: "Met") -> "Met":
        ends = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        return Met(self.trained, self.counts + other.counts, *ends)

    def foreign(self) -> Iterator[tuple[str, str]]:
        """Each such column's name, and its values now and then."""
        trained, (n, outside, far, small, fractions, total) = self.trained, self.counts
        beyond = (outside > n / 2) | ((far >= n / 10) & (far >= FEWEST_ROWS / 2))
        # So many cannot all be from the few that were this small in training.
        shrunk = (small > 0.8 * n) & (total >= trained.n / 10)
        divided = (trained.whole > 0) & (fractions > n / 2) & (self.highest < trained.high / 2)
        suspect = (n >= FEWEST_ROWS) & (
            beyond | ((shrunk | divided) & (self.lowest < self.highest))
        )
        reach = _ABSURD * trained.width
        absurd = (self.lowest > trained.high + reach) | (self.highest < trained.low - reach)
        bare = trained.percent & (outside > n / 2) & (far > 0) & (self.highest > 1)
        for at in np.flatnonzero(suspect | (absurd & (n > 1)) | bare).tolist():
            (name, then), now = trained.key[at], (float(self.lowest[at]), float(self.highest[at]))
            if then and (bare[at] or not _goes_on(then, *now, total[at])):
                note = " (20% is read as 0.2)" if bare[at] else ""
                yield repr(name), f"mostly {_compared(now, (then.low, then.high))}{note}"


@dataclass(frozen=True)
class PixelsMet:
    """Likewise for the channels of images or signals."""

    key: tuple[tuple[float, float, float], ...]
    """Each one's ends in training, and its lowest threshold."""
    signals: bool
    n_rows: int
    ends: NDArray[np.float64]

    def __add__(self, other: "PixelsMet") -> "PixelsMet":
        both = np.array([self.ends, other.ends])
        ends = np.column_stack([both[..., 0].min(axis=0), both[..., 1].max(axis=0)])
        return PixelsMet(self.key, self.signals, self.n_rows + other.n_rows, ends)

    def foreign(self) -> Iterator[tuple[str, str]]:
        # A quiet signal is ordinary, and so is one dark picture unless it was divided by its white.
        top = 0 if self.signals else self.ends.max(initial=0)
        dim = self.n_rows >= FEWEST_ROWS and all(top <= cut for *_, cut in self.key)
        for (low, high, _), (lowest, highest) in zip(self.key, self.ends.tolist(), strict=True):
            reach, dark = (high - low) / 2, 0 < top <= high / _DARK and (dim or top <= 1)
            if dark or lowest < low - reach or highest > high + reach:
                yield "X", _compared((lowest, highest), (low, high))
                return


def _compared(now: tuple[float, float], then: tuple[float, float]) -> str:
    return f"run {from_to(now)}, but those of training ran {from_to(then)}"


def _goes_on(then: Range, lowest: float, highest: float, n: float) -> bool:
    """As a counter or a year does."""
    width = then.high - then.low
    if 0 < 0.8 * then.low <= lowest and highest <= 1.25 * then.high:
        return True
    is_later, is_earlier = (
        lowest >= then.high - _ADJACENT * width,
        highest <= then.low + _ADJACENT * width,
    )
    numbers_rows = then.whole and 0.8 * then.n <= width <= 2 * then.n and lowest % 1 == 0
    if (
        numbers_rows
        and highest - lowest <= 10 * n
        and (is_later or (is_earlier and then.low > width / 10))
    ):
        return True
    gap = lowest - then.high
    counts = then.whole and then.low >= 0 and lowest % 1 == 0
    resumes = counts and highest - lowest <= 1.5 * width and gap <= _PAUSE * width
    return is_later and (gap <= _ADJACENT * width or resumes)


def from_to(ends: tuple[float, float]) -> str:
    return "from " + " to ".join(number_text(float(f"{end:.4g}")) for end in ends)
