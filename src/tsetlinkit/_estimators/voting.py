"""What the machines that classify share."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.table import as_table
from tsetlinkit._estimators import preparation
from tsetlinkit._estimators.base import ClassScores
from tsetlinkit._estimators.goals import per_class
from tsetlinkit._estimators.labels import class_indices, classes_of, read_labels
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.matching import Matching
from tsetlinkit._model.target import Target


class MachineClassifier(ClassScores, MachineEstimator):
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

    @classmethod
    def _warm(cls, parameters: dict[str, Any]) -> Self:
        model = cls(**{"warm_start": True} | parameters)
        model._checked_parameters()
        return model

    def _start_from_arrays(
        self, machine: Machine, target: Target, n_clauses_given: int | None
    ) -> Self:
        """The machine's clauses must be laid out as this estimator's parameters say."""
        n_clauses = self._kind(self._checked_parameters()).structure(machine)["n_clauses"]
        if n_clauses_given not in (None, n_clauses):
            raise InputError(f"The arrays hold {n_clauses} clauses a class. Leave n_clauses out.")
        if self.booleanizer is not None and not self.booleanizer.__sklearn_is_fitted__():
            raise InputError("The booleanizer must be fitted. Pass the source's `booleanizer_`.")
        patch_shape = getattr(self, "patch_shape", None)
        if patch_shape is not None and self.booleanizer is None:
            raise InputError(
                "With patch_shape, the arrays do not tell the size of an image. "
                "Pass the source's `booleanizer_` as booleanizer."
            )
        all_bits = as_table(np.zeros((1, machine.n_bits), dtype=np.uint8))
        booleanizer = preparation.fitted_booleanizer(self.booleanizer, all_bits)
        if patch_shape is not None:
            machine = replace(machine, matching=Matching(booleanizer._patches(patch_shape)))
        return self.set_params(n_clauses=n_clauses)._start_from(booleanizer, target, machine)

    def _start_from(self, booleanizer: Encoder, target: Target, machine: Machine) -> Self:
        family = self._kind(self._checked_parameters())
        state = preparation.untrained(family, booleanizer, target, machine)
        state.check()
        self._state = state
        return self


def sorted_classes(classes: Any, n_classes: int) -> Target:
    """The `classes` argument of `from_arrays`."""
    labels = read_labels(np.arange(n_classes) if classes is None else classes)
    if not np.array_equal(classes_of(labels), labels):
        raise InputError("classes must be distinct and sorted. Sort the arrays with them.")
    return Target(labels.copy())
