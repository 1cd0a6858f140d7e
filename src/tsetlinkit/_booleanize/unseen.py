"""What the rows hold that training did not, gathered into one warning.

That includes numbers on another scale, told from the range of many rows. A subgroup or a sorted
chunk lies within the range of training, and a counter or a year goes on from its end. Neither is
on another scale.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import listed, warn
from tsetlinkit._model.columns import Column, Range, number_text
from tsetlinkit._model.images import WHITE

_FEWEST_ROWS = 10
_SAMPLE = 256
_GOLDEN = (5**0.5 - 1) / 2
_MARGIN, _ADJACENT, _PAUSE, _ABSURD = 0.05, 0.1, 2, 10
"""In widths of the range."""
_DARK = 8


def not_bits(values: NDArray[Any]) -> NDArray[np.bool_]:
    """The values other than 0, 1 and 255, and missing ones."""
    found: NDArray[np.bool_] = (values != 0) & (values != 1) & (values != np.uint8(WHITE))
    return found & ~np.isnan(values) if values.dtype.kind == "f" else found


@dataclass
class UnseenValues:
    """By column name. The dicts of None serve as sets that keep their order."""

    categories: dict[str, dict[str, None]] = field(default_factory=dict)
    missing: dict[str, None] = field(default_factory=dict)
    neutral_missing: dict[str, None] = field(default_factory=dict)
    filled_missing: dict[str, None] = field(default_factory=dict)
    filled: dict[str, None] = field(default_factory=dict)
    not_bits: dict[str, None] = field(default_factory=dict)
    grey: bool = False
    """In images that were bits."""
    numbers: dict[Hashable, Any] = field(default_factory=dict)

    def note_missing(self, column: Column) -> None:
        """That the input, whose first column this is, has an empty cell."""
        if column.had_missing:
            return
        if column.fill is not None:
            self.filled_missing[column.name] = None
        else:
            (self.neutral_missing if column.missing_is_new else self.missing)[column.name] = None

    def add_ranges(self, ranges: "RangeCounts | PixelRanges") -> None:
        self.numbers[ranges.key] = (
            self.numbers[ranges.key] + ranges if ranges.key in self.numbers else ranges
        )

    def warn(self) -> None:
        if message := self.message():
            warn(message)

    def message(self) -> str:
        sentences = []
        if off_scale := dict(
            pair for ranges in self.numbers.values() for pair in ranges.off_scale()
        ):
            found = "; ".join(
                f"the values of {name} {how}" for name, how in islice(off_scale.items(), 3)
            )
            more = f"; and {len(off_scale) - 3} more columns" * (len(off_scale) > 3)
            sentences.append(
                f"The scale seems to differ: {found}{more}. Scale X as for training, or fit again."
            )
        if self.categories:
            found = "; ".join(
                f"{name!r} has {listed(new, 3)}" for name, new in self.categories.items()
            )
            sentences.append(f"Categories not seen in training match no '=' condition: {found}.")
        if self.missing:
            sentences.append(
                f"Training saw no missing value in {listed(self.missing)}. "
                "Every condition on a missing value is false."
            )
        if self.neutral_missing:
            sentences.append(
                f"Training saw no missing value in {listed(self.neutral_missing)}. It counts as "
                "neutral: it meets a condition in part, by the share of training rows that do, "
                "and gives a line its mean."
            )
        if self.filled_missing:
            sentences.append(
                f"Training saw no missing value in {listed(self.filled_missing)}. It counts as "
                "the median or the commonest value of training."
            )
        if self.filled:
            sentences.append(
                f"Training saw only missing values in {listed(self.filled)}, so the values there "
                "now are not used. Train on rows that have them."
            )
        if self.not_bits:
            sentences.append(
                f"Training saw only 0 and 1 in {listed(self.not_bits)}. Other values count as 1 "
                "if above 0, and else as 0; train on rows that have them to tell them apart."
            )
        if self.grey:
            sentences.append(
                "Training saw only 0 and 1, or 0 and 255, where X has other values. They count as "
                "1 if above 0. Turn X into bits as for training, or train on such values."
            )
        return " ".join(sentences)


@contextmanager
def gathered_unseen_values() -> Iterator[UnseenValues]:
    """For the chunks of one table, which warn together at the end. See `Table.unseen`."""
    unseen = UnseenValues()
    yield unseen
    unseen.warn()


def sample_of(n_rows: int, size: int = _SAMPLE) -> NDArray[np.intp] | slice:
    """Spread evenly, but in step with no period."""
    if n_rows <= size:
        return slice(None)
    return np.sort((np.arange(size) * _GOLDEN % 1 * n_rows).astype(np.intp))


class TrainedRanges:
    """Those of some columns, as arrays."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.key = tuple((column.name, column.range) for column in columns)
        fields = np.array([column.range for column in columns], dtype=np.float64).reshape(-1, 5)
        self.low, self.high, self.small, self.n, self.whole = fields.T
        self.width = self.high - self.low
        self.percent = np.array([column.unit == "%" for column in columns])
        self.fewest_rows = 1 if self.percent.any() else 2
        """One row is spared the time, unless it may hold 20 for 20%."""

    def measure(self, sample: NDArray[Any], n_rows: int) -> "RangeCounts":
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
        return RangeCounts(
            self, np.vstack([counts, counts[0] * (n_rows / len(x))]), lowest, highest
        )


@dataclass(frozen=True)
class RangeCounts:
    """What some rows hold. That of chunks adds up."""

    trained: TrainedRanges
    counts: NDArray[np.float64]
    """(6, columns). In the sample: all values, those outside, far outside, very small, and
    fractions. Then how many values that stands for."""
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]

    @property
    def key(self) -> Hashable:
        return self.trained.key

    def __add__(self, other: "RangeCounts") -> "RangeCounts":
        ends = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        return RangeCounts(self.trained, self.counts + other.counts, *ends)

    def off_scale(self) -> Iterator[tuple[str, str]]:
        """Each such column's name, and its values now and then."""
        trained, (n, outside, far, small, fractions, total) = self.trained, self.counts
        beyond = (outside > n / 2) | ((far >= n / 10) & (far >= _FEWEST_ROWS / 2))
        # So many cannot all be from the few that were this small in training.
        shrunk = (small > 0.8 * n) & (total >= trained.n / 10)
        divided = (trained.whole > 0) & (fractions > n / 2) & (self.highest < trained.high / 2)
        suspect = (n >= _FEWEST_ROWS) & (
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
class PixelRanges:
    """Likewise for the channels of images or signals."""

    key: tuple[tuple[float, float, float], ...]
    """Each one's ends in training, and its lowest threshold."""
    signals: bool
    n_rows: int
    ends: NDArray[np.float64]

    def __add__(self, other: "PixelRanges") -> "PixelRanges":
        both = np.array([self.ends, other.ends])
        ends = np.column_stack([both[..., 0].min(axis=0), both[..., 1].max(axis=0)])
        return PixelRanges(self.key, self.signals, self.n_rows + other.n_rows, ends)

    def off_scale(self) -> Iterator[tuple[str, str]]:
        # A quiet signal is ordinary, and so is one dark picture unless it was divided by its white.
        top = 0 if self.signals else self.ends.max(initial=0)
        dim = self.n_rows >= _FEWEST_ROWS and all(top <= cut for *_, cut in self.key)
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
    is_later = lowest >= then.high - _ADJACENT * width
    is_earlier = highest <= then.low + _ADJACENT * width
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
