"""Measures of predictions against known answers.

Answers are positions in the classes, or numbers. Predictions are (rows, classes) probabilities,
or numbers.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._assessment.tallies import ClassTally, Floats, QuantityTally
from tsetlinkit._base.partitions import Moments

_UNITS_OF_THE_TARGET = ("RMSE", "MAE")
_ROWS_FOR_A_VARIANCE = 30
_ALIKE = 0.03


class Spread(NamedTuple):
    mean: float
    deviation: float
    """Over the folds. NaN if fewer than two have the measure."""
    is_pooled: bool = False
    """The mean is of all held-out rows together, not of the folds' own scores."""


Scored = tuple[NDArray[Any], Floats, Floats]
"""Answers, predictions and weights."""


def spreads(folds: Sequence[Scored], *, are_groups: bool = False) -> dict[str, Spread]:
    """By name, the main one first. A fold counts by the weight of its rows."""
    whole, parts = _tally(folds), [_tally([fold]) for fold in folds]
    masses = np.array([weights.sum() for *_, weights in folds])
    if np.ptp(masses) < _ALIKE * masses.mean():  # the plain mean, as scikit-learn gives it
        masses = np.ones(len(folds))
    # The variance within a small fold, or within a group, is not that of new rows.
    is_narrow = are_groups or min(len(truth) for truth, *_ in folds) < _ROWS_FOR_A_VARIANCE
    pools_variance = isinstance(whole, QuantityTally) and (
        is_narrow or any(math.isnan(part.measures()["R2"]) for part in parts)
    )
    against = whole if pools_variance or isinstance(whole, ClassTally) else None
    by_fold, found = [part.measures(against) for part in parts], {}
    # With few rows of a class in each fold, these two are biased.
    pooled = {"average precision", "balanced accuracy", *["R2", "RMSE"] * pools_variance}
    for name, of_all in whole.measures().items():
        values = np.array([measures[name] for measures in by_fold])
        is_known = ~np.isnan(values)
        is_pooled = len(folds) > 1 and (name in pooled or not is_known.all())
        if not math.isnan(of_all):
            mean = of_all if is_pooled else float(np.average(values, weights=masses))
            found[name] = Spread(mean, _deviation(values[is_known], masses[is_known]), is_pooled)
    return found


def _tally(folds: Sequence[Scored]) -> Any:
    predicted = folds[0][1]
    tally = QuantityTally() if predicted.ndim == 1 else ClassTally(predicted.shape[1])
    for fold in folds:
        tally.add(*fold)
    return tally


def _deviation(values: Floats, masses: Floats) -> float:
    if (n_folds := len(values)) < 2:
        return math.nan
    return math.sqrt(Moments.of(values, masses).variance * n_folds / (n_folds - 1))


def confusion(truth: NDArray[np.intp], predicted: NDArray[np.float64]) -> NDArray[np.intp]:
    """Counts of rows, (true class, predicted class)."""
    n_classes = predicted.shape[1]
    pairs = truth * n_classes + predicted.argmax(axis=1)
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def score_text(name: str, mean: float, deviation: float = math.nan) -> str:
    decimals = 3
    if name in _UNITS_OF_THE_TARGET and 0 < mean < math.inf:
        decimals = min(max(3 - math.floor(math.log10(mean)), 0), 12)
    spread = "" if math.isnan(deviation) else f" +/- {deviation:.{decimals}f}"
    return f"{mean:z.{decimals}f}{spread}"
