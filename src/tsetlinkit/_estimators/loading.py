"""Opening a saved model."""

import os
from typing import Any

from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator

from tsetlinkit._base.errors import ModelFileError, TooLargeError
from tsetlinkit._base.parameters import SCALE
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.coalesced import CoalescedTsetlinClassifier
from tsetlinkit._estimators.composite import CompositeClassifier, Member
from tsetlinkit._estimators.fuzzy import FuzzyTsetlinClassifier
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._estimators.regressor import TsetlinRegressor
from tsetlinkit._estimators.rule_models import RuleClassifier, RuleRegressor
from tsetlinkit._files import container
from tsetlinkit._fitted import persistence

_ESTIMATORS: dict[str, Any] = {
    kind._saved_as: kind
    for kind in (
        CoalescedTsetlinClassifier,
        FuzzyTsetlinClassifier,
        RuleClassifier,
        RuleRegressor,
        TsetlinClassifier,
        TsetlinRegressor,
    )
}
_SIGNS_OF_DAMAGE = (
    AttributeError,
    LookupError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by `save` or `tsetlin fit`, as the estimator that it was.

    Raises ModelFileError if the file is damaged, foreign, or newer than this release.
    """
    description, arrays = container.read(path)
    if container.CHECKPOINT in description:
        raise ModelFileError(
            f"{path} is a checkpoint, not a model. Run the same fit again to finish it, then save."
        )
    try:
        if description.get("estimator") == CompositeClassifier._saved_as:
            return _composite(path, description, arrays)
        return _restored(path, description, arrays)
    except (ModelFileError, TooLargeError):
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise container.damaged(path, f"its parts do not fit together ({error})") from error


def _restored(
    path: str | os.PathLike[str], description: persistence.Description, arrays: container.Arrays
) -> Any:
    name = str(description.get("estimator"))
    if name not in _ESTIMATORS:
        raise ModelFileError(f"{path} holds a {name}, which needs a newer tsetlinkit. Upgrade it.")
    parameters, booleanizer, model = persistence.restore(description, arrays)
    estimator = _ESTIMATORS[name](**parameters)
    estimator._checked_parameters()
    if isinstance(estimator, MachineEstimator):
        is_its_kind = model.is_machine and estimator._family().holds(model)
    else:
        is_its_kind = not model.is_machine and model.task.is_regression == is_regressor(estimator)
    if not is_its_kind:
        raise ValueError(f"the clauses are not those of a {name}")
    return estimator._adopt(model, booleanizer)


def _composite(
    path: str | os.PathLike[str], description: persistence.Description, arrays: container.Arrays
) -> CompositeClassifier:
    fitted = {}
    for entry, own_arrays in container.parted(description["members"], arrays):
        SCALE.check("A member's scale", entry["scale"])
        if entry["name"] in fitted:
            raise ValueError(f"two members are named {entry['name']!r}")
        machine = _restored(path, entry, own_arrays)
        member = FrozenEstimator(machine) if entry["frozen"] else machine
        fitted[entry["name"]] = Member(member, entry["scale"])
    return CompositeClassifier._of(description["parameters"], fitted)
