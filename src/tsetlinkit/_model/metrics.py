"""Measures of predictions that may come in parts. Each is NaN where the rows cannot give it.

Weights are above zero.
"""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.partitions import Moments

Floats = NDArray[np.float64]

# A class that training never saw has probability 0, and one such row must not swamp the mean.
_LEAST_PROBABILITY = 1e-6
LOPSIDED = 0.8
"""If one class holds more than this, always naming it is hard to beat in accuracy."""


class QuantityTally:
    def __init__(self) -> None:
        self._truth, self._squares, self._sizes = Moments(), 0.0, 0.0

    def add(self, truth: Floats, predicted: Floats, weights: Floats) -> None:
        errors = predicted - truth
        self._truth += Moments.of(truth, weights)
        self._squares += float(np.sum(weights * errors**2))
        self._sizes += float(np.sum(weights * np.abs(errors)))

    def measures(self, whole: Self | None = None) -> dict[str, float]:
        """R2 is against the variance of the `whole` that these rows are part of, if given."""
        square, variance = self._squares / self._truth.weight, (whole or self)._truth.variance
        return {
            "R2": 1 - square / variance if variance else math.nan,
            "RMSE": math.sqrt(square),
            "MAE": self._sizes / self._truth.weight,
        }


class ClassTally:
    """For each class, the weight of its `rows`, of those `found`, and of all `claimed` for it."""

    def __init__(self, n_classes: int) -> None:
        self.rows, self.found, self.claimed = np.zeros((3, n_classes))
        self._log_loss = 0.0
        self._ranking = _Ranking() if n_classes == 2 else None

    def add(self, truth: NDArray[np.intp], probabilities: Floats, weights: Floats) -> None:
        winners, n_classes = probabilities.argmax(axis=1), len(self.rows)
        self.rows += np.bincount(truth, weights, n_classes)
        self.found += np.bincount(truth, weights * (winners == truth), n_classes)
        self.claimed += np.bincount(winners, weights, n_classes)
        of_truth = np.maximum(probabilities[np.arange(len(truth)), truth], _LEAST_PROBABILITY)
        self._log_loss -= float(np.sum(weights * np.log(of_truth)))
        if self._ranking:
            self._ranking.add(truth, probabilities[:, 1], weights)

    def measures(self, whole: Self | None = None) -> dict[str, float]:
        """The main one first. The classes of the `whole`, or else of these rows, decide which."""
        total, sizes, has_rows = float(self.rows.sum()), (whole or self).rows, self.rows > 0
        accuracy = {"accuracy": float(self.found.sum()) / total}
        loss = {"log-loss": abs(self._log_loss / total)}
        found = {"ROC AUC": self._ranking.area()} if self._ranking else {}
        if not LOPSIDED < sizes.max() / sizes.sum() < 1:
            return found | accuracy | loss
        if self._ranking:
            found["average precision"] = self._ranking.precision(int(sizes.argmin()))
        else:
            found["balanced accuracy"] = float(np.mean(self.found[has_rows] / self.rows[has_rows]))
        return found | loss | accuracy


class _Ranking:
    """The rows of each class at each score. Scores come from integer sums, so they repeat."""

    def __init__(self) -> None:
        self._scores: list[Floats] = []
        self._counts: list[Floats] = []

    def add(self, truth: NDArray[np.intp], scores: Floats, weights: Floats) -> None:
        self._scores.append(scores.copy())
        self._counts.append(np.array([1 - truth, truth]) * weights)
        if sum(map(len, self._scores)) > 2 * len(self._scores[0]):
            self._merge()

    def area(self) -> float:
        """Under the ROC curve: how often a row of the second class outranks one of the first."""
        self._merge()
        first, second = self._counts[0]
        n_pairs = first.sum() * second.sum()
        return (
            float(np.sum(second * (first.cumsum() - first / 2)) / n_pairs) if n_pairs else math.nan
        )

    def precision(self, rare: int) -> float:
        """For each row of the rare class, that class's share among the rows that rank as high."""
        self._merge()
        counts = self._counts[0][:, :: -1 if rare else 1]
        hits, precisions = counts[rare], counts[rare].cumsum() / counts.sum(axis=0).cumsum()
        return float(hits @ precisions / hits.sum()) if hits.any() else math.nan

    def _merge(self) -> None:
        scores, places = np.unique(np.concatenate(self._scores), return_inverse=True)
        counts = [np.bincount(places, own) for own in np.hstack(self._counts)]
        self._scores, self._counts = [scores], [np.array(counts, dtype=np.float64)]
