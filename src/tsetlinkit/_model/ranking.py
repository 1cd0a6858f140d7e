"""The outcomes at each prediction, and how well the predictions put two classes in order."""

import math

import numpy as np

from tsetlinkit._base.bits import Floats


class ExactRanking:
    """Predictions come from integer sums, so they repeat, and not every row need be held."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        """Each (4, levels): the prediction, its rows, their weight, and their weighted outcome."""

    def add(self, predicted: Floats, outcomes: Floats, weights: Floats) -> None:
        self._parts.append(
            np.array([predicted, np.ones(len(weights)), weights, weights * outcomes])
        )
        if sum(part.shape[1] for part in self._parts) > 2 * self._parts[0].shape[1]:
            self._merged()

    def roc_auc(self) -> float:
        """How often a row with the outcome 1 outranks one with 0."""
        zeros, ones = self._by_class()
        n_pairs = zeros.sum() * ones.sum()
        return float(np.sum(ones * (zeros.cumsum() - zeros / 2)) / n_pairs) if n_pairs else math.nan

    def average_precision(self, outcome: int) -> float:
        """For each row with this outcome, its fraction of the rows that rank as high."""
        counts = self._by_class()[:, :: -1 if outcome else 1]
        hits, precisions = counts[outcome], counts[outcome].cumsum() / counts.sum(axis=0).cumsum()
        return float(hits @ precisions / hits.sum()) if hits.any() else math.nan

    def _by_class(self) -> Floats:
        """(2, levels): the weights of the outcomes 0 and 1."""
        _, _, weights, ones = self._merged()
        return np.array([weights - ones, ones])

    def _merged(self) -> Floats:
        predicted, *sums = np.hstack(self._parts)
        levels, places = np.unique(predicted, return_inverse=True)
        self._parts = [np.array([levels, *(np.bincount(places, own) for own in sums)])]
        return self._parts[0]
