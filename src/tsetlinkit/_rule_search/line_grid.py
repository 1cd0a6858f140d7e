"""The straight lines that a search starts from, and their sums from those of a histogram's cells.

To the search, a line is a rule whose output rises from 0 at its low end to 1 at its high end.
Here every row of a bin stands at the bin's mean, which is near enough to propose lines by.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.line_terms import line_between
from tsetlinkit._rule_search.problem import BinnedRows, Features

_FEWEST_BINS, _END_COSTS = (4, 16), (2.0, 4.0)
"""That a line spans, and of an end inside a column. The second is for two classes: such a label
says so little that chance would decide between a short line and a step."""
_INNER_ENDS, _MOST_LINES = 14, 40_000
"""The ends to try inside a column; fewer where all columns would have more lines than this."""
_WIDEST_GAP = 2.0
"""Values further from the others than this many times their span are outliers."""
_CODE_ROWS, _CODE_GAP, _CODE_STEPS = 4, 0.3, 5
"""A common value is a code, such as 999, beyond this part of the span and this many bins."""
_LEAST_SLOPING = 0.12
"""Of the variance of a step that holds as often, the part that a line lacks. A line over evenly
spread values lacks two thirds."""
_NARROWEST = 1e-4
"""Of the column's span."""
_SPANS = 1e-100, 1e100


@dataclass(frozen=True)
class CellValues:
    """Of the values in each cell of the features that may have a line."""

    counts: Floats
    totals: Floats
    """Weighted."""
    lows: Floats
    highs: Floats
    is_whole: NDArray[np.bool_]
    """For each feature."""

    @classmethod
    def of(cls, rows: BinnedRows, counts: Floats) -> Self:
        features, weights = rows.features, rows.weights * counts
        totals, lows, highs = np.repeat([[0], [np.inf], [-np.inf]], features.n_cells, axis=1)
        is_whole = np.ones(features.n_valued, dtype=bool)
        for at in np.flatnonzero(features.may_slope).tolist():
            known = (weights > 0) & ~np.isnan(rows.values[at])
            cells, values = features.first_cells[at] + rows.bins[known, at], rows.values[at, known]
            np.add.at(totals, cells, values.clip(-_SPANS[1], _SPANS[1]) * weights[known])
            np.minimum.at(lows, cells, values)
            np.maximum.at(highs, cells, values)
            is_whole[at] = (values == np.rint(values)).all()
        by_cell = rows.histograms(weights[None] > 0, counts[None])[0, 0]
        return cls(by_cell, totals, lows, highs, is_whole)

    def __add__(self, other: "CellValues") -> "CellValues":
        lows, highs = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        counts, totals = self.counts + other.counts, self.totals + other.totals
        return CellValues(counts, totals, lows, highs, self.is_whole & other.is_whole)


class Body(NamedTuple):
    """Where a feature's lines may run, and its bins that have rows."""

    low: float
    high: float
    is_whole: bool
    cells: NDArray[np.intp]
    means: Floats
    fractions: Floats
    """Of the weight of the rows with a value."""
    fewest_bins: int

    def moments(self, lows: Floats, highs: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The mean output of each line, and whether it is more than a blurred step."""
        outputs = ((self.means - lows[:, None]) / (highs - lows)[:, None]).clip(0, 1)
        means, sloping = outputs @ self.fractions, (outputs * (1 - outputs)) @ self.fractions
        is_wide = highs - lows >= _NARROWEST * (self.high - self.low)
        has_values = np.count_nonzero(np.diff(outputs), axis=1) >= self.fewest_bins - 1
        return means, is_wide & has_values & (sloping > _LEAST_SLOPING * means * (1 - means))


class Lines:
    """Each line between two of a few ends on a feature, in the order of the features."""

    def __init__(
        self, features: Features, weights: Floats, values: CellValues, n_classes: int
    ) -> None:
        """`weights` are those of the cells."""
        self.end_cost, fewest = _END_COSTS[n_classes == 2], _FEWEST_BINS[n_classes == 2]
        sloping = np.flatnonzero(features.may_slope).tolist()
        self.bodies = {
            at: own for at in sloping if (own := _body(features, weights, values, at, fewest))
        }
        n_features = len(self.bodies)
        n_ends = 2 + min(_INNER_ENDS, int(math.sqrt(2 * _MOST_LINES / (n_features or 1))))
        n_bins = max((len(body.cells) for body in self.bodies.values()), default=0)
        # A line is the difference of the hinges at its ends. No row is in the cell that pads.
        self._cells = np.full((n_features, n_bins), features.n_cells - 2)
        self._hinges = np.zeros((n_features, n_bins, n_ends))
        found = [np.zeros((7, 0))]
        for place, (at, body) in enumerate(self.bodies.items()):
            ends, span = _ends(features.cuts[at], body, n_ends), body.high - body.low
            self._cells[place, : len(body.cells)] = body.cells
            hinges = np.maximum(body.means[:, None] - ends, 0) / span
            self._hinges[place, : len(hinges), : len(ends)] = hinges
            pairs = np.array(np.triu_indices(len(ends), 1))
            lows, highs = ends[pairs]
            means, is_sound = body.moments(lows, highs)
            columns = [0 * lows + at, *(pairs + place * n_ends), lows, highs, (highs - lows) / span]
            found.append(np.array([*columns, means])[:, is_sound])
        table = np.hstack(found)
        self.owners, self._firsts, self._lasts = table[:3].astype(np.intp)
        self.lows, self.highs, self._widths, self.fractions = table[3:]
        self._missing = features.missing_cells[self.owners]
        n_inner = (self._firsts % n_ends > 0) * 1 + (
            self.highs < [self.bodies[at].high for at in self.owners.tolist()]
        )
        self.end_costs = self.end_cost * n_inner

    def sums(self, cells: Floats) -> Floats:
        """From sums by cell, (channels, cells), those of each line's output."""
        hinges = _of_hinges(cells[:, self._cells], self._hinges)
        sums = (hinges[:, self._firsts] - hinges[:, self._lasts]) / self._widths
        return np.asarray(sums + cells[:, self._missing] * self.fractions)

    def squares(self, cells: Floats) -> Floats:
        """Likewise for one channel, (cells,), those of the square of the output."""
        own = cells[None, self._cells]
        (plain,), (squared,) = (_of_hinges(own, self._hinges**power) for power in (1, 2))
        sums = squared[self._firsts] - squared[self._lasts] - 2 * self._widths * plain[self._lasts]
        return np.asarray(sums / self._widths**2 + cells[self._missing] * self.fractions**2)

    def sides(self, cells: Floats) -> Floats:
        """Likewise, the smaller of the sums up to the low end and beyond the high end."""
        own = cells[None, self._cells]
        (above,) = _of_hinges(own, np.sign(self._hinges))
        known = np.repeat(own[0].sum(axis=1), self._hinges.shape[-1])
        return np.asarray(np.minimum((known - above)[self._firsts], above[self._lasts]))


def _of_hinges(bins: Floats, hinges: Floats) -> Floats:
    """From (channels, features, bins) to (channels, the ends of all features)."""
    return np.asarray(bins.swapaxes(0, 1) @ hinges).swapaxes(0, 1).reshape(len(bins), -1)


def _body(
    features: Features, weights: Floats, values: CellValues, feature: int, fewest_bins: int
) -> Body | None:
    """From the middle bins outwards, up to the first gap that is too wide."""
    first, end = features.first_cells[feature : feature + 2]
    cells = first + np.flatnonzero(weights[first : end - 1])
    if len(cells) < fewest_bins:
        return None
    lows, highs = (one[cells].clip(-_SPANS[1], _SPANS[1]) for one in (values.lows, values.highs))
    first, last = len(cells) // 3, (2 * len(cells) - 1) // 3
    is_common = (lows == highs) & (values.counts[cells] >= _CODE_ROWS)

    def is_near(at: int, gap: float) -> bool:
        span = highs[last] - lows[first]
        if is_common[at]:
            return bool(gap <= span * max(_CODE_GAP, _CODE_STEPS / (last - first)))
        return bool(gap <= span * _WIDEST_GAP)

    while True:
        if first and is_near(first - 1, lows[first] - lows[first - 1]):
            first -= 1
        elif last + 1 < len(cells) and is_near(last + 1, highs[last + 1] - highs[last]):
            last += 1
        else:
            break
    low, high = float(lows[first]), float(highs[last])
    if not _SPANS[0] < high - low < _SPANS[1]:
        return None
    power = math.floor(math.log10(high - low)) - 1
    rounded = partial(_rounded_down, power, partial(features.rounded, feature))
    is_whole = bool(values.is_whole[feature])
    if not (line := line_between(rounded(low), 0 - rounded(-high), whole=is_whole)):
        return None
    low, high = line.low, line.high
    means = (values.totals[cells] / weights[cells]).clip(lows, highs).clip(low, high)
    return Body(
        low, high, is_whole, cells, means, weights[cells] / weights[cells].sum(), fewest_bins
    )


def _rounded_down(power: int, narrowed: Callable[[float], Floats], value: float) -> float:
    """To a multiple of this power of ten. A float32 0.7 is not below 0.7."""
    nearest = round(value / 10.0**power)
    is_above = narrowed(float(f"{nearest}e{power}")) > value
    return float(f"{nearest - int(is_above)}e{power}")


def _ends(cuts: Floats, body: Body, n_ends: int) -> Floats:
    ends = np.concatenate([[body.low], cuts[(body.low < cuts) & (cuts < body.high)], [body.high]])
    return np.asarray(ends[np.unique(np.linspace(0, len(ends) - 1, n_ends).round().astype(int))])
