"""Quantiles of numbers that come in parts, from counts that add up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats

_PER_DOUBLING, _DOUBLINGS = 64, 40
_SIDE = 2 * _DOUBLINGS * _PER_DOUBLING
_SIZES = 2.0 ** (np.arange(_SIDE + 1) / _PER_DOUBLING - _DOUBLINGS)
EDGES = np.concatenate([-_SIZES[::-1], _SIZES])
"""Bins grow with their distance from 0, by 1% each. So they suit numbers of any size."""
N_BINS = len(EDGES) - 1
_THIRD_QUARTILE = 1.7
"""Of the sizes of normal numbers, over their median."""
_ROUNDING = 1e-11


def bins_of(values: Floats) -> NDArray[np.intp]:
    sizes = np.log2(abs(values).clip(_SIZES[0] / 2, _SIZES[-1])) + _DOUBLINGS
    steps = (np.floor(sizes * _PER_DOUBLING) + 1).clip(0, _SIDE).astype(np.intp)
    return np.asarray(_SIDE + np.where(values < 0, -steps, steps))


def histogram(values: Floats, weights: Floats, groups: Any = 0, n_groups: int = 1) -> Floats:
    """(groups, bins)"""
    counts = np.bincount(groups * N_BINS + bins_of(values), weights, n_groups * N_BINS)
    return np.asarray(counts, dtype=np.float64).reshape(n_groups, N_BINS)


def quantile_bins(counts: Floats, levels: Any) -> NDArray[np.intp]:
    """For one histogram, the bin that holds each quantile. Bin i is from EDGES[i] to the next."""
    totals = np.cumsum(counts)
    wanted = np.clip(levels, 1e-12, 1 - 1e-12) * totals[-1]
    return np.asarray(np.searchsorted(totals, wanted))


def quantiles(counts: Floats, levels: Any) -> Floats:
    """To within 1% of their size."""
    bins = quantile_bins(counts, levels)
    return np.asarray((EDGES[bins] + EDGES[bins + 1]) / 2)


def spread_of(counts: Floats) -> float:
    """The median size of the numbers in one histogram, or more if a large part of them are small.

    If most are 0, it is that of the others.
    """
    sizes = np.zeros(N_BINS)
    sizes[_SIDE:] = counts[_SIDE:] + counts[_SIDE::-1]
    if (spread := max(quantiles(sizes, [0.5, 0.75]) / [1, _THIRD_QUARTILE])) < _ROUNDING:
        sizes[: bins_of(np.array(_ROUNDING))] = 0
        spread = quantiles(sizes, 0.5) if sizes.any() else _ROUNDING
    return float(spread)
