"""Probabilities from votes: a softmax with one fitted scale, so the winner is the likeliest."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from tsetlinkit._base.parameters import SCALE, check_array, real

_STEP = 0.5
_LOG_SCALES = np.arange(-32, 4 + _STEP, _STEP)
_MEMORY = 2000
"""About how many rows back the evidence reaches."""


def _no_evidence() -> NDArray[np.float64]:
    return np.zeros((2, len(_LOG_SCALES)))


@dataclass(frozen=True)
class Calibration:
    """The log-loss of every scale on a grid. Unlike a fitted scale, it can take in new rows."""

    default_scale: float
    n_rows: float = 0.0
    losses: NDArray[np.float64] = field(default_factory=_no_evidence)
    """Summed over the rows: for the true class, and averaged over the other classes."""

    def check(self) -> None:
        """For numbers that came from outside."""
        SCALE.check("default_scale", self.default_scale)
        real("from 0 to 1e100", lambda n_rows: 0 <= n_rows <= 1e100).check("n_rows", self.n_rows)
        check_array("calibration_losses", self.losses, np.float64, _no_evidence().shape, -1, 1e200)

    def updated(
        self,
        sums: NDArray[Any],
        labels: NDArray[np.intp],
        weights: NDArray[np.float64],
        n_rows: int | None = None,
    ) -> "Calibration":
        """With the evidence of votes on rows that the machine had not trained on.

        If each row gave several contests, they count as only `n_rows` rows.
        """
        n_rows = n_rows or len(labels)
        behind = (sums.max(axis=1, keepdims=True) - sums).astype(np.float64)
        own = behind[np.arange(len(labels)), labels]
        other = (behind.sum(axis=1) - own) / (sums.shape[1] - 1)
        weights = weights / weights.mean() * (n_rows / len(labels))
        scales = 2.0**_LOG_SCALES
        losses = np.outer([weights @ own, weights @ other], scales)
        losses += _log_normalizers(behind, weights, scales)
        kept = np.exp(-n_rows / _MEMORY)
        return Calibration(
            self.default_scale, float(kept * self.n_rows + n_rows), kept * self.losses + losses
        )

    def _curve(self) -> NDArray[np.float64]:
        # Half a row is taken to be mislabelled, so that no mistakes does not mean certainty.
        doubt = 0.5 / (self.n_rows + 1)
        return (1 - doubt) * self.losses[0] + doubt * self.losses[1]

    def log_loss(self) -> float:
        return float(self._curve().min() / self.n_rows)

    def scale(self) -> float:
        curve = self._curve()
        if np.ptp(curve) <= 1e-9 * curve.max():
            return self.default_scale
        best = int(curve.argmin())
        if best in (0, len(curve) - 1):
            return float(2.0 ** _LOG_SCALES[best])
        left, middle, right = curve[best - 1 : best + 2]
        vertex = (left - right) / (2 * ((left - middle) + (right - middle)))
        return float(2.0 ** (_LOG_SCALES[best] + _STEP * vertex))

    def probabilities(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        sums = per_class(sums)
        return softmax(self.scale() * (sums - sums.max(axis=1, keepdims=True)), axis=1)


def _log_normalizers(
    behind: NDArray[np.float64], weights: NDArray[np.float64], scales: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each scale, the weighted sum over the rows of log(sum(exp(-scale * behind)))."""
    totals, by_class = np.empty(len(scales)), np.ascontiguousarray(behind.T)
    per_doubling, scratch = round(1 / _STEP), np.empty_like(by_class)
    for first in range(per_doubling):
        # Doubling the scale squares each exponential. Held as exp - 1, that loses no precision.
        less_one = np.expm1(-scales[first] * by_class)
        for at in range(first, len(scales), per_doubling):
            totals[at] = (weights * np.log(less_one.sum(axis=0) + len(by_class))).sum()
            less_one *= np.add(less_one, 2, out=scratch)
    return totals


def per_class(sums: NDArray[Any]) -> NDArray[Any]:
    """With a column for each class. A lone output is the second one's lead over the first."""
    return np.hstack([np.zeros_like(sums), sums]) if sums.shape[1] == 1 else sums
