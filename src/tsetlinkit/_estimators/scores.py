"""What classifiers and regressors each add to clauses and weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score

from tsetlinkit._data.targets import warn_if_shuffled
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._model.task import read_labels
from tsetlinkit._scanned.labelled import labelled
from tsetlinkit._scanned.prediction import accuracy_of, r2_of


class ClassScores(ClassifierMixin, ClauseEstimator):
    """What classifiers add."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return np.asarray(self._fitted.target.classes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With a scan as X, y and sample_weight name its columns."""
        if source := labelled(X, y, sample_weight):
            return accuracy_of(self, source)
        warn_if_shuffled(X, y, sample_weight)
        return accuracy_score(read_labels(y), self.predict(X), sample_weight=sample_weight)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The score of each class; with two classes, the lead of the second."""
        scores = self._fitted.target.scores(self._sums(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores


class QuantityScores(RegressorMixin, ClauseEstimator):
    """What regressors add."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². With a scan as X, y and sample_weight name its columns."""
        if source := labelled(X, y, sample_weight):
            return r2_of(self, source)
        warn_if_shuffled(X, y, sample_weight)
        return super().score(X, y, sample_weight)
