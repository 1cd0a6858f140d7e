"""The target of all rows, and how far votes on held-out rows are from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.copies import Rows
from tsetlinkit._data.targets import class_factors, read_weights
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._machines.epochs import ClassSums
from tsetlinkit._model.calibration import Calibration, per_class
from tsetlinkit._model.losses import MultinomialLogLoss
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Task

Losses = NDArray[np.float64]


@dataclass(frozen=True)
class TuningMetric:
    """A loss: unlike accuracy, it moves with every vote, so it tells settings apart on few rows."""

    task: Task
    y: NDArray[Any]
    """Of all rows, encoded."""
    weights: NDArray[np.float64]
    """With those of the classes."""
    sample_weight: NDArray[np.float64]

    @classmethod
    def read(cls, estimator: MachineEstimator, y: Any, n_rows: int, sample_weight: Any) -> Self:
        weights = given = read_weights(sample_weight, n_rows)
        task, y = estimator._target_reader(y).read(y, n_rows)
        if not (task.is_regression or task.is_multilabel):
            totals = np.bincount(y, given).astype(np.float64)
            weights = given * class_factors(estimator.class_weight, task.classes, totals)[y]
        return cls(task, y, weights, given)

    @property
    def name(self) -> str:
        return "squared error" if self.task.is_regression else "log-loss"

    def for_training(self, rows: Rows) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """y and `classes`, as for `partial_fit`: these rows may lack a rare class."""
        if self.task.is_regression or self.task.is_multilabel:
            return self.y[rows], None
        return self.task.decode(self.y[rows]), self.task.classes

    def losses(self, rows: Rows, votes: Sequence[tuple[Model, ClassSums]]) -> Losses:
        """Of each row, weighted so that their mean is the loss. The votes come fold by fold."""
        y, weights = self.y[rows], self.weights[rows]
        weights = weights / weights.mean()
        if self.task.is_regression:
            predictions = np.concatenate([model.predict(sums) for model, sums in votes])
            return weights * (predictions - y) ** 2
        if not self.task.is_multilabel:
            sums = np.concatenate([sums for _, sums in votes])
            return weights * _log_losses(per_class(sums), y, weights)
        scores = np.concatenate([model.scores(sums) for model, sums in votes]).reshape(-1, 1)
        losses = _log_losses(
            per_class(scores), y.ravel().astype(np.intp), weights.repeat(y.shape[1])
        )
        return weights * losses.reshape(y.shape).mean(axis=1)


def _log_losses(sums: NDArray[Any], y: Rows, weights: NDArray[np.float64]) -> Losses:
    """At the best scale, as `fit` would find it. So a T gains nothing by the size of its votes."""
    scale = Calibration(1.0).updated(sums, y, weights).scale()
    return MultinomialLogLoss().value(y, (scale * sums).T)[0]
