"""Targets that no rule explains, and that are so far off that they would drown all the others."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tsetlinkit._search.limited.objective import Model, Objective
from tsetlinkit._search.limited.rows import Data, Rows

_MOST_VARIED, _MOST, _MOST_SHARE = 5, 25, 0.02
"""Beyond the first few, outliers must be equal, as a code for "unknown" is."""
_DEVIATIONS = 8.0
_GROSS = 5.0
"""Standard errors by which one row must move the mean, to be taken for a mistake."""


class Outlier(NamedTuple):
    size: float
    """Of the weighted residual."""
    residual: float
    copies: float
    key: int
    truth: float


@dataclass(frozen=True)
class _Largest:
    rows: list[Outlier]
    squares: float
    """Of the weighted residuals of the other rows."""
    count: float

    def __add__(self, other: "_Largest") -> "_Largest":
        rows = sorted(self.rows + other.rows, reverse=True)
        squares = sum(row.copies * row.size**2 for row in rows[_MOST:])
        return _Largest(
            rows[:_MOST], self.squares + other.squares + squares, self.count + other.count
        )


def outliers(data: Data, objective: Objective, model: Model) -> tuple[list[Outlier], list[Outlier]]:
    """The rows whose squared residual outweighs those of all other rows; and the gross of them."""
    largest = data.total(partial(_largest, objective, model))
    found: list[list[Outlier]] = [[], []]
    for n in range(1, len(largest.rows) + 1):
        rows, last = largest.rows[:n], largest.rows[n - 1]
        if sum(row.copies for row in rows) > min(_MOST, max(1, _MOST_SHARE * largest.count)):
            break
        if n > _MOST_VARIED and len({row.truth for row in rows}) > 1:
            break
        rest = largest.squares + sum(row.copies * row.size**2 for row in largest.rows[n:])
        if min(last.size, abs(last.residual)) ** 2 * largest.count > _DEVIATIONS**2 * rest + 1e-12:
            # Equal values move the mean together.
            together = sum(row.copies * row.size for row in rows if row.truth == last.truth)
            if last.size**2 > rest:
                found = [rows, rows if together**2 > _GROSS**2 * rest else found[1]]
    return found[0], found[1]


def _largest(objective: Objective, model: Model, rows: Rows) -> _Largest:
    counts, unit = objective.weights(rows)
    residuals = objective.at(model, rows)[1].gradients[0]
    sizes = abs(residuals) * unit * (counts > 0)
    top = np.argsort(-sizes, kind="stable")[:_MOST]
    columns = (own[top].tolist() for own in (sizes, residuals, counts, rows.keys, rows.truth))
    found = [Outlier(*row) for row in zip(*columns, strict=True)]
    sizes[top] = 0
    return _Largest(found, float(counts @ sizes**2), float(counts.sum()))
