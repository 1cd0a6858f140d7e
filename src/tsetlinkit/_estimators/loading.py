"""Opening a saved model."""

import os
from typing import Any

from tsetlinkit._base.errors import ModelFileError
from tsetlinkit._estimators import persistence
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.regressor import TsetlinRegressor
from tsetlinkit._estimators.rule_models import RuleClassifier, RuleRegressor
from tsetlinkit._files import container

_ESTIMATORS: dict[str, Any] = {
    family._family: family
    for family in (RuleClassifier, RuleRegressor, TsetlinClassifier, TsetlinRegressor)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by `save` or `tsetlin fit`, as the estimator that it was.

    Raises ModelFileError if the file is damaged, foreign, or newer than this release.
    """
    description, arrays = container.read(path)
    name = str(description.get("estimator"))
    if name not in _ESTIMATORS:
        raise ModelFileError(f"{path} holds a {name}, which needs a newer tsetlinkit. Upgrade it.")
    try:
        parameters, fitted = persistence.restore(description, arrays)
        model = _ESTIMATORS[name](**parameters)
        model._checked_parameters()
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise container.damaged(path, f"its parts do not fit together ({error})") from error
    model._state = fitted
    return model
