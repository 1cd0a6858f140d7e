"""Measures of predictions against known answers.

Answers are positions in the classes, or numbers. Predictions are (rows, classes) probabilities,
or numbers.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._assessment.tallies import ClassTally, Floats, QuantityTally

_UNITS_OF_THE_TARGET = ("RMSE", "MAE")


class Spread(NamedTuple):
    mean: float
    deviation: float
    """NaN if only one fold has the measure."""


def measures(truth: NDArray[Any], predicted: Floats, weights: Floats) -> dict[str, float]:
    """By name, the main one first. NaN where these rows cannot give it."""
    tally = QuantityTally() if predicted.ndim == 1 else ClassTally(predicted.shape[1])
    tally.add(truth, predicted, weights)
    return tally.measures()


def spreads(folds: list[dict[str, float]]) -> dict[str, Spread]:
    """Each measure over the folds that have it."""
    found = {}
    for name in folds[0]:
        if values := [fold[name] for fold in folds if not math.isnan(fold[name])]:
            deviation = float(np.std(values, ddof=1)) if len(values) > 1 else math.nan
            found[name] = Spread(float(np.mean(values)), deviation)
    return found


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
