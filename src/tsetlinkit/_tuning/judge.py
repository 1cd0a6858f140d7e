"""The target of all rows, and how far votes on held-out rows are from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from tsetlinkit._data.targets import class_factors, read_weights
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._evaluation.folds import Rows
from tsetlinkit._machines.epochs import ClassSums
from tsetlinkit._model.calibration import Calibration, per_class
from tsetlinkit._model.target import Target

Losses = NDArray[np.float64]


@dataclass(frozen=True)
class Judge:
    target: Target
    truth: NDArray[Any]
    """Positions of classes, a row of Booleans for several labels, or quantities."""
    weights: NDArray[np.float64]
    """With those of the classes."""
    sample_weight: NDArray[np.float64]

    @classmethod
    def read(
        cls, estimator: MachineEstimator, y: Any, n_rows: int, sample_weight: Any = None
    ) -> Self:
        weights = given = read_weights(sample_weight, n_rows)
        task, truth = estimator._target_reader(y).read(y, n_rows)
        target = Target(
            None if task.is_regression else task.classes,
            multilabel=task.is_multilabel,
            offset=task.score_offset,
        )
        if not (task.is_regression or task.is_multilabel):
            totals = np.bincount(truth, given).astype(np.float64)
            weights = given * class_factors(estimator.class_weight, task.classes, totals)[truth]
        return cls(target, truth, weights, given)

    @property
    def measure(self) -> str:
        return "squared error" if self.target.classes is None else "log-loss"

    def for_training(self, rows: Rows) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """y and `classes`, as for `partial_fit`: these rows may lack a rare class."""
        classes = self.target.classes
        if classes is None or self.target.multilabel:
            return self.truth[rows], None
        return classes[self.truth[rows]], classes

    def losses(self, rows: Rows, votes: Sequence[tuple[Target, ClassSums]]) -> Losses:
        """Of each row, weighted so that their mean is the loss. The votes come fold by fold.

        Unlike accuracy, these move with every vote, so they tell settings apart on few rows.
        """
        truth, weights = self.truth[rows], self.weights[rows]
        weights = weights / weights.mean()
        if self.target.classes is None:
            predicted = np.concatenate([target.predictions(sums) for target, sums in votes])
            return weights * (predicted - truth) ** 2
        sums = np.concatenate([sums for _, sums in votes])
        if not self.target.multilabel:
            return weights * _log_losses(per_class(sums), truth, weights)
        contests = per_class(self.target.scores(sums).reshape(-1, 1))
        labels = truth.ravel().astype(np.intp)
        losses = _log_losses(contests, labels, weights.repeat(truth.shape[1]))
        return weights * losses.reshape(truth.shape).mean(axis=1)


def _log_losses(sums: NDArray[Any], labels: Rows, weights: NDArray[np.float64]) -> Losses:
    """At the best scale, as `fit` would find it. So a T gains nothing by the size of its votes."""
    scale = Calibration(1.0).updated(sums, labels, weights).scale()
    return -log_softmax(scale * sums, axis=1)[np.arange(len(labels)), labels]
