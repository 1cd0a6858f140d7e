"""Discrimination and calibration, from the outcomes at each prediction."""

import math

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._data.profile import equal_groups
from tsetlinkit._model.ranking import ExactRanking

_MOST_LEVELS = 1 << 18
_POINTS = 100


class Ranking(ExactRanking):
    """Of too many different predictions, neighbours are merged."""

    _has_negative = False

    def add(self, predicted: Floats, outcomes: Floats, weights: Floats) -> None:
        self._has_negative |= bool((outcomes < 0).any())
        super().add(predicted, outcomes, weights)

    def of_a_class(self) -> dict[str, float]:
        """For outcomes of 0 and 1."""
        auc, (false, true) = self.roc_auc(), self.roc()
        return {
            "ROC AUC": auc,
            "Gini": 2 * auc - 1,
            "KS": float(abs(true - false).max()),
            "average precision": self.average_precision(1),
        }

    def of_amounts(self, perfect: "Ranking") -> dict[str, float]:
        """`perfect` ranks the same rows by their outcomes."""
        gini, best = (2 * _area(*one.gains()) - 1 for one in (self, perfect))
        return {"Gini": gini, "normalised Gini": gini / best if best > 0 else math.nan}

    def roc(self) -> tuple[Floats, Floats]:
        """From the highest prediction down, the fractions passed of the 0s and of the 1s."""
        zeros, ones = self._by_class()[:, ::-1]
        return _fractions(zeros), _fractions(ones)

    def gains(self) -> tuple[Floats, Floats]:
        """Likewise of the weight and of the total, which with negative amounts has no parts."""
        _, _, weights, totals = self._merged()[:, ::-1]
        return _fractions(weights), _fractions(totals * (not self._has_negative))

    def groups(self, n_groups: int) -> list[dict[str, float]]:
        """Of about equal weight, lowest first. Rows with one prediction stay together."""
        return [
            {"rows": int(rows), "weight": weight, "expected": mean, "observed": total / weight}
            for mean, rows, weight, total in _grouped(self._merged(), n_groups).T.tolist()
        ]

    def _merged(self) -> Floats:
        if (merged := super()._merged()).shape[1] > _MOST_LEVELS:
            self._parts = [_grouped(merged, _MOST_LEVELS // 2)]
        return self._parts[0]


def thinned(across: Floats, up: Floats) -> list[list[float]]:
    """Enough points of a rising curve to draw it. There are no points if it is unknown."""
    if math.isnan(across[-1] + up[-1]):
        return []
    kept = np.unique(np.searchsorted(across + up, np.linspace(0, 2, _POINTS)).clip(max=len(up) - 1))
    return [[float(across[at]), float(up[at])] for at in kept]


def _grouped(levels: Floats, n_groups: int) -> Floats:
    predicted, rows, weights, totals = levels
    starts = equal_groups(weights, n_groups)
    sums = np.add.reduceat(np.array([predicted * weights, rows, weights, totals]), starts, axis=1)
    sums[0] /= sums[2]
    return sums


def _fractions(weights: Floats) -> Floats:
    passed = np.append(0.0, weights.cumsum())
    return passed / passed[-1] if passed[-1] > 0 else np.full(len(passed), np.nan)


def _area(across: Floats, up: Floats) -> float:
    return float(np.diff(across) @ (up[1:] + up[:-1]) / 2)
