"""Opening the model that a subcommand is given."""

from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.loading import load


def open_model(path: str) -> Any:
    model = load(path)
    if not isinstance(model, ClauseEstimator):
        raise InputError(
            f"{path} holds a {type(model).__name__}, whose members each read X in their own way. "
            "Open it in Python with tsetlinkit.load, or save one of its estimators_."
        )
    return model.set_params(n_jobs=-1)


def open_table_model(path: str) -> Any:
    model = open_model(path)
    if model.booleanizer_._image_shape is not None:
        raise InputError(
            f"{path} holds a model of images or signals, and the command reads only tables. "
            "Open it in Python with tsetlinkit.load and pass an array; `tsetlin rules` shows it."
        )
    return model
