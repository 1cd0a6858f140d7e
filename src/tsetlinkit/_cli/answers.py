"""Reading a table that has the right answers beside a model's columns."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._cli import files, target
from tsetlinkit._cli.chunking import chunks_for_model
from tsetlinkit._cli.rereading import rereadable
from tsetlinkit._cli.weights import weights_of
from tsetlinkit._model.task import read_indicators

_TRUTHS = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}


class Answered(NamedTuple):
    X: Any
    truth: NDArray[Any]
    """The positions of the classes, an indicator matrix of the labels, or the quantities."""
    weights: NDArray[np.float64]


def read_with_answers(arguments: Namespace, model: Any, weight: str | None = None) -> Answered:
    names = _answer_columns(arguments, model)
    others = _weight_type(weight, names)
    with rereadable(arguments) as source:
        X, frame = files.read_for_model(source, model.booleanizer_, [*names, *others])
        weights = np.ones(len(X))
        if weight is not None:
            weights = weights_of(target.numbers_of(source, frame, weight))
        if model._fitted.target.classes is None:
            return Answered(X, target.quantities(source, frame, names[0]).to_numpy(), weights)
    return Answered(X, _truth(model, frame[names]), weights)


def chunks_with_answers(arguments: Namespace, model: Any, weight: str | None) -> Iterator[Answered]:
    kind = "number" if model._fitted.target.classes is None else "text"
    names = _answer_columns(arguments, model)
    types = dict.fromkeys(names, kind) | _weight_type(weight, names)
    for X, answers in chunks_for_model(arguments, model.booleanizer_, types):
        weights = np.ones(len(answers)) if weight is None else weights_of(answers[weight])
        yield Answered(X, _truth(model, answers[names]), weights)


def _weight_type(weight: str | None, answers: list[str]) -> dict[str, str]:
    if weight in answers:
        raise InputError("--weight names the target. Name another column.")
    return {} if weight is None else {weight: "number"}


def _answer_columns(arguments: Namespace, model: Any) -> list[str]:
    predicted = model._fitted.target
    if not predicted.multilabel:
        if (name := arguments.target or predicted.name) is None:
            raise InputError("The model does not know its target's name. Give --target COLUMN.")
        return [name]
    names = list(map(str, model.classes_))
    if arguments.target:
        raise InputError(
            f"The model has the labels {listed(names)}, each read from the column of its name. "
            "Leave --target out."
        )
    return names


def _truth(model: Any, answers: pd.DataFrame) -> NDArray[Any]:
    predicted = model._fitted.target
    if predicted.multilabel:
        cells = answers.astype(object).map(lambda cell: _TRUTHS.get(str(cell).casefold(), cell))
        return read_indicators(cells, len(cells))[1]
    if predicted.classes is None:
        return target.finite(answers.iloc[:, 0]).to_numpy()
    return target.class_positions(answers.iloc[:, 0], predicted.classes)
