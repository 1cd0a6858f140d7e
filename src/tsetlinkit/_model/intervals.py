"""Prediction intervals: how far y lay from the prediction, among rows with a like prediction.

This is conformal prediction within groups, so it holds for low and for high predictions alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.histograms import EDGES, histogram, quantile_bins
from tsetlinkit._base.partitions import Sums
from tsetlinkit._model.task import Regression

TAILS = np.array([0.5, 1, 2.5, 5, 10, 25, 50, 75, 100, 125, 150, 200, 250, 300, 400, 500]) / 1000
"""The shares of rows that may lie beyond one bound."""
_MOST_GROUPS, _ROWS_OF_A_GROUP = 16, 100
_LOG_OF_ZERO = -50.0
_SLACK = 1e-9


class Outcomes(NamedTuple):
    """Of some rows. Amounts are for one unit of exposure."""

    y: Floats
    predictions: Floats
    counts: Floats
    """How many rows each stands for."""
    weights: Floats
    """Of each of those. With exposure, it is that."""


Total = Callable[[Callable[[Outcomes], Any]], Any]
"""Adds up a function over all parts of the rows."""


@dataclass(frozen=True)
class Intervals:
    edges: Floats
    """(groups - 1,): the predictions that part the groups."""
    errors: Floats
    """(groups, tails, 2): y less the prediction at each bound; under a log link, y over it.

    There are only those of the last `TAILS` that the rows could tell.
    """
    is_nonnegative: bool
    """Whether y never was below 0."""

    @property
    def _tails(self) -> Floats:
        return TAILS[len(TAILS) - self.errors.shape[1] :]

    @property
    def most_coverage(self) -> float:
        return round(1 - 2 * float(self._tails[0]), 9)

    def bounds(self, task: Regression, predictions: Floats, coverage: float) -> Floats:
        """(rows, 2)"""
        tails, tail = self._tails, (1 - coverage) / 2
        if coverage > self.most_coverage:
            why = " More training rows would allow more." * (len(tails) < len(TAILS))
            raise InputError(
                f"This model can promise a coverage of at most {self.most_coverage:g}, not "
                f"{coverage:g}.{why}"
            )
        at_tail = np.apply_along_axis(partial(np.interp, round(tail, 12), tails), 1, self.errors)
        errors, centres = at_tail[np.searchsorted(self.edges, predictions)], predictions[:, None]
        bounds: Floats = centres * errors if task.link == "log" else centres + errors
        return bounds.clip(0) if self.is_nonnegative else bounds


def fit_intervals(
    task: Regression, total: Total, centre: float, scale: float, inflation: float = 1.0
) -> Intervals:
    """`centre` and `scale` are those of the scores. Errors are widened by `inflation`, if the
    rows are not quite like new ones."""
    frame = _Frame(task, centre, scale)
    places, (weight, squares, n_negative) = total(frame.summary)
    n_rows = weight**2 / squares
    n_groups = int(np.clip(n_rows // _ROWS_OF_A_GROUP, 1, _MOST_GROUPS))
    cuts = quantile_bins(places[0], np.arange(1, n_groups) / n_groups) + 1
    edges = np.unique(task.loss.mean(centre + scale * EDGES[cuts]))
    counts = total(partial(frame.errors, edges)) * (n_rows / weight)
    tails = TAILS[TAILS * (n_rows + 1) >= min(1 - _SLACK, TAILS[-1] * (n_rows + 1))]
    errors = np.array([_errors(counts, group, tails) for group in range(len(counts))])
    middles = np.where(
        (middles := errors[:, -1:].mean(axis=2, keepdims=True)) < _LOG_OF_ZERO / 4, 0, middles
    )
    errors = middles + inflation * (errors - middles)
    if task.link == "log":
        errors = np.where(errors < _LOG_OF_ZERO / 2, 0, np.exp(errors.clip(max=-_LOG_OF_ZERO)))
    return Intervals(edges, scale * errors, not n_negative)


@dataclass(frozen=True)
class _Frame:
    task: Regression
    centre: float
    scale: float

    def summary(self, rows: Outcomes) -> Sums:
        y, predictions, counts, weights = self._as_amounts(rows)
        places = (self.task.loss.score_of(predictions) - self.centre) / self.scale
        masses = counts * weights
        return Sums(
            [
                histogram(places, masses),
                np.array([counts @ weights, masses @ weights, counts @ (y < 0)]),
            ]
        )

    def errors(self, edges: Floats, rows: Outcomes) -> Floats:
        y, predictions, counts, weights = self._as_amounts(rows)
        if self.task.link == "log":
            errors = np.log(np.maximum(y / predictions, np.exp(_LOG_OF_ZERO)))
        else:
            errors = (y - predictions) / self.scale
        groups = np.searchsorted(edges, predictions)
        return histogram(errors, counts * weights, groups, len(edges) + 1)

    def _as_amounts(self, rows: Outcomes) -> Outcomes:
        """An interval is for a row's own amount, whose scatter depends on its exposure."""
        if self.task.exposure is None:
            return rows
        y, predictions, counts, units = rows
        return Outcomes(y * units, predictions * units, counts, np.ones(len(y)))


def _errors(counts: Floats, group: int, tails: Floats) -> Floats:
    """(tails, 2). A group that is too small for a tail takes in its neighbours."""
    found, sizes = [], counts.sum(axis=1)
    spans = [slice(max(group - reach, 0), group + reach + 1) for reach in range(len(counts))]
    for tail in tails[::-1]:
        least = max(2 / tail, _ROWS_OF_A_GROUP / 2)
        near = next((span for span in spans if sizes[span].sum() >= least), spans[-1])
        n_rows = sizes[near].sum()
        beyond = (tail * (n_rows + 1) - 0.5) / n_rows  # a new row falls into any of n + 1 gaps
        low, high = quantile_bins(counts[near].sum(axis=0), [beyond, 1 - beyond])
        found.append(EDGES[[low, high + 1]])
    lows, highs = np.array(found).T
    return np.column_stack([np.minimum.accumulate(lows), np.maximum.accumulate(highs)])[::-1]
