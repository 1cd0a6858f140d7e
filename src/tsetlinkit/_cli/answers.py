"""Reading a table that has the right answers beside a model's columns."""

from argparse import Namespace
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._cli import files, target
from tsetlinkit._cli.rereading import rereadable
from tsetlinkit._estimators.indicators import read_indicators

_TRUTHS = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}


def read_with_answers(arguments: Namespace, model: Any) -> tuple[pd.DataFrame, NDArray[Any]]:
    """X, and the positions of the classes, an indicator matrix of the labels, or the quantities."""
    predicted = model._fitted.target
    if predicted.multilabel:
        return _with_labels(arguments, model)
    name = arguments.target or predicted.name
    if name is None:
        raise InputError("The model does not know its target's name. Give --target COLUMN.")
    with rereadable(arguments) as source:
        X, frame = files.read_for_model(source, model.booleanizer_, [name])
        if predicted.classes is None:
            return X, target.quantities(source, frame, name).to_numpy()
        return X, target.class_positions(frame[name], model.classes_)


def _with_labels(arguments: Namespace, model: Any) -> tuple[pd.DataFrame, NDArray[Any]]:
    names = list(map(str, model.classes_))
    if arguments.target:
        raise InputError(
            f"The model has the labels {listed(names)}, each read from the column of its name. "
            "Leave --target out."
        )
    X, frame = files.read_for_model(arguments, model.booleanizer_, names)
    cells = frame[names].astype(object).map(lambda cell: _TRUTHS.get(str(cell).casefold(), cell))
    return X, read_indicators(cells, len(X))[1]
