"""Quantiles of numbers that come in parts, from counts that add up.

The counts are few, as a site may have to send them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats

_THIRD_QUARTILE = 1.7
"""Of the sizes of normal numbers, over their median."""
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Bins:
    """They widen with their distance from 0, between two powers of two on either side of it."""

    per_doubling: int
    lowest: int
    highest: int

    @cached_property
    def edges(self) -> Floats:
        """Bin i is from edge i to the next. The middle one holds 0, and the ends all beyond."""
        sizes = 2.0 ** (np.arange(self._side + 1) / self.per_doubling + self.lowest)
        return np.concatenate([-sizes[::-1], sizes])

    @property
    def _side(self) -> int:
        return (self.highest - self.lowest) * self.per_doubling

    def counts(self, values: Floats, weights: Floats, groups: Any = 0, n_groups: int = 1) -> Floats:
        """(groups, bins)"""
        n_bins = len(self.edges) - 1
        counts = np.bincount(groups * n_bins + self._of(values), weights, n_groups * n_bins)
        return np.asarray(counts, dtype=np.float64).reshape(n_groups, n_bins)

    def bounds(self, counts: Floats, levels: Any) -> tuple[Floats, Floats]:
        """From the counts of one group, those of the bin that holds each quantile."""
        totals = np.cumsum(counts, dtype=np.float64)
        bins = np.searchsorted(totals, np.clip(levels, 1e-12, 1 - 1e-12) * totals[-1])
        return self.edges[bins], self.edges[bins + 1]

    def quantiles(self, counts: Floats, levels: Any) -> Floats:
        return np.asarray(np.mean(self.bounds(counts, levels), axis=0))

    def spread(self, counts: Floats) -> float:
        """The median size of the numbers, or more if a large part of them are small.

        If most are 0, it is that of the others.
        """
        counts, side = counts.ravel(), self._side
        sizes = np.concatenate([np.zeros(side), counts[side:] + counts[side::-1]])
        if (spread := max(self.quantiles(sizes, [0.5, 0.75]) / [1, _THIRD_QUARTILE])) < _ROUNDING:
            sizes[: self._of(np.array(_ROUNDING))] = 0
            spread = self.quantiles(sizes, 0.5) if sizes.any() else _ROUNDING
        return float(spread)

    def _of(self, values: Floats) -> NDArray[np.intp]:
        sizes = np.log2(abs(values).clip(2.0 ** (self.lowest - 1), 2.0**self.highest))
        steps = np.floor((sizes - self.lowest) * self.per_doubling) + 1
        return self._side + (np.sign(values) * steps.clip(0, self._side)).astype(np.intp)


ANY_SIZE = Bins(8, -40, 40)
"""Each is 9% wide."""
