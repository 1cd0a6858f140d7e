"""Opening a saved model."""

import os

from tsetlinkit._base.errors import ModelFileError
from tsetlinkit._estimators import persistence
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._files import container

_ESTIMATORS = {"TsetlinClassifier": TsetlinClassifier}


def load(path: str | os.PathLike[str]) -> TsetlinClassifier:
    """Open a file written by `save` or `tsetlin fit`, ready to predict and to train on.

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
