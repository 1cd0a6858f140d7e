"""What the machines that classify share."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._estimators.prebuilt import Prebuilt
from tsetlinkit._estimators.scores import ClassScores
from tsetlinkit._model.calibration import per_class
from tsetlinkit._model.target import Target
from tsetlinkit._model.task import class_indices, classes_of, read_labels
from tsetlinkit._training import preparation


class MachineClassifier(ClassScores, Prebuilt):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more pass over these rows.

        The first call fixes the bits of each column, and the classes: those in `classes`, or in y.
        """
        return self._one_pass(X, y, sample_weight, classes)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Calibrated probabilities, in the order of `classes_`. The largest is `predict`'s."""
        return self._fitted.calibration.probabilities(per_class(self.class_sums(X)))

    def _targets(
        self, y: Any, weights: NDArray[np.float64], classes: Any, known: Target | None
    ) -> tuple[Target, NDArray[Any]]:
        labels = read_labels(y, len(weights))
        given = None if classes is None else classes_of(read_labels(classes))
        target = known or Target(classes_of(labels) if given is None else given)
        own = np.asarray(target.classes)
        if given is not None:
            preparation.check_unchanged("classes", own.tolist(), given.tolist())
        return target, class_indices(labels, own)


def sorted_classes(classes: Any, n_classes: int) -> Target:
    """The `classes` argument of `from_arrays`."""
    labels = read_labels(np.arange(n_classes) if classes is None else classes)
    if not np.array_equal(classes_of(labels), labels):
        raise InputError("classes must be distinct and sorted. Sort the arrays with them.")
    return Target(labels.copy())
