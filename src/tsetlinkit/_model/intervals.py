"""Prediction intervals: how far y lay from the prediction, among rows with a like prediction.

This is conformal prediction within groups, so it holds for low and for high predictions alike.
Counts and costs with an exposure change their whole shape with it, and so get a law instead.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.histograms import ANY_SIZE, Bins
from tsetlinkit._base.partitions import Sums
from tsetlinkit._model.amount_law import AmountLaw, Outcomes, Total
from tsetlinkit._model.losses import Tweedie
from tsetlinkit._model.task import Regression

TAILS = np.array([0.5, 1, 2.5, 5, 10, 25, 50, 75, 100, 125, 150, 200, 250, 300, 400, 500]) / 1000
"""The shares of rows that may lie beyond one bound."""
_MOST_GROUPS, _ROWS_OF_A_GROUP = 8, 100
_ERRORS = Bins(16, -10, 10)
"""In units of the typical error."""
_LOG_OF_ZERO = -50.0
_SLACK = 1e-9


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

    def bounds(self, task: Regression, rates: Floats, units: Floats, coverage: float) -> Floats:
        """(rows, 2), for the amounts of so many units."""
        tails, tail = self._tails, (1 - coverage) / 2
        if coverage > self.most_coverage:
            why = " More training rows would allow more." * (len(tails) < len(TAILS))
            raise InputError(
                f"This model can promise a coverage of at most {self.most_coverage:g}, not "
                f"{coverage:g}.{why}"
            )
        at_tail = np.apply_along_axis(partial(np.interp, round(tail, 12), tails), 1, self.errors)
        errors, centres = at_tail[np.searchsorted(self.edges, rates)], (rates * units)[:, None]
        if task.link == "log":
            return np.asarray(centres * errors)
        bounds: Floats = centres + errors * np.sqrt(units)[:, None]
        return bounds.clip(0) if self.is_nonnegative else bounds


AnyIntervals = Intervals | AmountLaw


def fit_intervals(task: Regression, total: Total, scale: float, inflation: float) -> AnyIntervals:
    """`scale` is about that of the scores. Errors are widened by `inflation`, if the rows are not
    quite like new ones."""
    if isinstance(task.loss, Tweedie) and task.exposure is not None:
        return AmountLaw.fitted(task.loss.power, total, inflation)
    sizes, (weight, squares, scores, n_negative) = total(partial(_summary, task, scale))
    n_rows, centre = weight**2 / squares, scores / weight
    far, farthest = (
        scale * abs(np.array(ANY_SIZE.bounds(sizes, [a, 1 - a]))).max() for a in (0.02, 0)
    )
    unit = 1.0 if task.link == "log" else max(scale * ANY_SIZE.spread(sizes), far / 256)
    n_groups = int(np.clip(n_rows // _ROWS_OF_A_GROUP, 1, _MOST_GROUPS))
    places = total(partial(_scores, task, centre, scale))
    cuts = ANY_SIZE.bounds(places, np.arange(1, n_groups) / n_groups)[1]
    edges = np.unique(task.loss.mean(centre + scale * cuts))
    counts = total(partial(_errors_by_group, task, edges, unit, n_rows / weight))
    tails = TAILS[min(1 - _SLACK, TAILS[-1] * (n_rows + 1)) <= TAILS * (n_rows + 1)]
    errors = np.array([_bounds(counts, group, tails) for group in range(len(counts))])
    is_beyond = abs(errors) >= _ERRORS.edges[-1]
    errors[is_beyond] = np.sign(errors[is_beyond]) * max(farthest / unit, _ERRORS.edges[-1])
    middles = errors[:, -1:].mean(axis=2, keepdims=True)
    if task.link == "log":
        middles[middles < _LOG_OF_ZERO / 4] = 0
    errors = middles + inflation * (errors - middles)
    if task.link == "log":
        errors = np.where(errors < _LOG_OF_ZERO / 2, 0, np.exp(errors.clip(max=-_LOG_OF_ZERO)))
    return Intervals(edges, unit * errors, not n_negative)


def _summary(task: Regression, scale: float, rows: Outcomes) -> Sums:
    errors, weights = _errors(task, rows)
    masses, scores = rows.counts * weights, task.loss.score_of(rows.predictions)
    sums = np.array([masses.sum(), masses @ weights, masses @ scores, rows.counts @ (rows.y < 0)])
    return Sums([ANY_SIZE.counts(errors / scale, masses), sums])


def _scores(task: Regression, centre: float, scale: float, rows: Outcomes) -> Floats:
    places = (task.loss.score_of(rows.predictions) - centre) / scale
    return ANY_SIZE.counts(places, rows.counts * _errors(task, rows)[1])


def _errors_by_group(
    task: Regression, edges: Floats, unit: float, factor: float, rows: Outcomes
) -> NDArray[np.float32]:
    errors, weights = _errors(task, rows)
    groups, masses = np.searchsorted(edges, rows.predictions), factor * rows.counts * weights
    return _ERRORS.counts(errors / unit, masses, groups, len(edges) + 1).astype(np.float32)


def _errors(task: Regression, rows: Outcomes) -> tuple[Floats, Floats]:
    """And their weights. With an exposure, each is scaled to the error of one unit."""
    y, predictions, _, weights = rows
    if task.link == "log":
        return np.log(np.maximum(y / predictions, np.exp(_LOG_OF_ZERO))), weights
    if task.exposure is None:
        return y - predictions, weights
    return (y - predictions) * np.sqrt(weights), np.ones(len(y))


def _bounds(counts: Floats, group: int, tails: Floats) -> Floats:
    """(tails, 2). A group that is too small for a tail takes in its neighbours."""
    found, sizes = [], counts.sum(axis=1, dtype=np.float64)
    spans = [slice(max(group - reach, 0), group + reach + 1) for reach in range(len(counts))]
    for tail in tails[::-1]:
        least = max(2 / tail, _ROWS_OF_A_GROUP / 2) - 0.5
        near = next((span for span in spans if sizes[span].sum() >= least), spans[-1])
        n_rows = sizes[near].sum()
        beyond = (tail * (n_rows + 1) - 0.5) / n_rows  # a new row falls into any of n + 1 gaps
        # The outer edges, as many rows may share one error.
        lows, highs = _ERRORS.bounds(counts[near].sum(axis=0), [beyond, 1 - beyond])
        found.append((lows[0], highs[1]))
    lows, highs = np.array(found).T
    return np.column_stack([np.minimum.accumulate(lows), np.maximum.accumulate(highs)])[::-1]
