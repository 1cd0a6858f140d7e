"""Opening a saved model."""

import os
from typing import Any

from tsetlinkit._base.errors import ModelFileError
from tsetlinkit._estimators import persistence
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.coalesced import CoalescedTsetlinClassifier
from tsetlinkit._estimators.fitted import FittedMachine
from tsetlinkit._estimators.fuzzy import FuzzyTsetlinClassifier
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._estimators.regressor import TsetlinRegressor
from tsetlinkit._estimators.rule_models import RuleClassifier, RuleRegressor
from tsetlinkit._files import container

_ESTIMATORS: dict[str, Any] = {
    family._family: family
    for family in (
        CoalescedTsetlinClassifier,
        FuzzyTsetlinClassifier,
        RuleClassifier,
        RuleRegressor,
        TsetlinClassifier,
        TsetlinRegressor,
    )
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by `save` or `tsetlin fit`, as the estimator that it was.

    Raises ModelFileError if the file is damaged, foreign, or newer than this release.
    """
    description, arrays = container.read(path)
    try:
        return _restored(path, description, arrays)
    except ModelFileError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise container.damaged(path, f"its parts do not fit together ({error})") from error


def _restored(
    path: str | os.PathLike[str], description: persistence.Description, arrays: container.Arrays
) -> Any:
    name = str(description.get("estimator"))
    if name not in _ESTIMATORS:
        raise ModelFileError(f"{path} holds a {name}, which needs a newer tsetlinkit. Upgrade it.")
    parameters, fitted = persistence.restore(description, arrays)
    model = _ESTIMATORS[name](**parameters)
    parameters = model._checked_parameters()
    if isinstance(fitted, FittedMachine) and isinstance(model, MachineEstimator):
        is_its_kind = model._kind(parameters).holds(fitted.machine, fitted.target)
    else:
        is_its_kind = not isinstance(fitted, FittedMachine) and not isinstance(
            model, MachineEstimator
        )
    if not is_its_kind:
        raise ValueError(f"the clauses are not those of a {name}")
    model._state = fitted
    return model
