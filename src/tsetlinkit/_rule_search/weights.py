"""Clauses with real weights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsetlinkit._base.bits import Floats

Clause = tuple[int, ...]
"""Literals, sorted."""


@dataclass(frozen=True)
class WeightedClauses:
    clauses: list[Clause]
    weights: Floats
    """(clauses, outputs)"""
    intercept: Floats


def summed_fits(parts: Iterable[tuple[WeightedClauses, float]]) -> WeightedClauses:
    """Each fit times its fraction."""
    fits = list(parts)
    positions: dict[Clause, int] = {}
    rows = [[positions.setdefault(c, len(positions)) for c in fit.clauses] for fit, _ in fits]
    weights = np.zeros((len(positions), len(fits[0][0].intercept)))
    for (fit, fraction), own in zip(fits, rows, strict=True):
        np.add.at(weights, np.array(own, dtype=np.intp), fraction * fit.weights)
    return WeightedClauses(
        list(positions), weights, np.sum([s * fit.intercept for fit, s in fits], axis=0)
    )
