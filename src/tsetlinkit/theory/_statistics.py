"""Judging counts against probabilities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_LEAST_EXPECTED = 30


class Estimate(NamedTuple):
    """A share and its exact (Clopper-Pearson) confidence interval."""

    value: float
    low: float
    high: float


def estimate(count: int, n: int, confidence: float) -> Estimate:
    tail = (1 - confidence) / 2
    low = stats.beta.ppf(tail, count, n - count + 1) if count else 0
    high = stats.beta.isf(tail, count + 1, n - count) if count < n else 1
    return Estimate(count / n, float(low), float(high))


def p_value(counts: NDArray[np.intp], probabilities: NDArray[np.float64]) -> float:
    """Pearson's test, with rare cells pooled until its approximation holds."""
    if counts[probabilities == 0].any():
        return 0.0
    n, order = int(counts.sum()), np.argsort(probabilities, kind="stable")
    starts, expected = [0], 0.0
    for at, chance in enumerate(probabilities[order].tolist()):
        if expected >= _LEAST_EXPECTED:
            starts.append(at)
            expected = 0.0
        expected += n * chance
    if expected < _LEAST_EXPECTED:
        starts.pop()
    if len(starts) < 2:  # few runs, or nearly all in one cell
        chance = min(float(probabilities[order[-1]]), 1.0)
        return float(stats.binomtest(int(counts[order[-1]]), n, chance).pvalue)
    pooled = np.add.reduceat(probabilities[order], starts)
    return float(stats.chisquare(np.add.reduceat(counts[order], starts), n * pooled).pvalue)
