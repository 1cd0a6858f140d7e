"""`tsetlin evaluate`"""

import math
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from tsetlinkit._assessment.scores import confusion, measures, score_text
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._cli import files, target
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit._cli.rereading import rereadable
from tsetlinkit._cli.saved import open_table_model
from tsetlinkit._estimators.indicators import read_indicators

_TRUTHS = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}


def run(arguments: Namespace) -> None:
    model = open_table_model(arguments.model)
    if model._fitted.target.multilabel:
        _evaluate_labels(arguments, model)
        return
    name = arguments.target or model._fitted.target.name
    if name is None:
        raise InputError("The model does not know its target's name. Give --target COLUMN.")
    truth: NDArray[Any]
    with rereadable(arguments) as source:
        X, frame = files.read_for_model(source, model.booleanizer_, [name])
        if is_classifier(model):
            truth = target.class_positions(frame[name], model.classes_)
        else:
            truth = target.quantities(source, frame, name).to_numpy()
    predicted = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    scores = {
        measure: score_text(measure, value)
        for measure, value in measures(truth, predicted).items()
        if not math.isnan(value)
    }
    by_class = []
    if is_classifier(model):
        counts = confusion(truth, predicted)
        rows, found, claimed = counts.sum(axis=1), counts.diagonal(), counts.sum(axis=0)
        scores["accuracy"] += f"  (always the commonest class: {rows.max() / len(X):.3f})"
        by_class = [
            (model.classes_[at], _tally(rows[at], found[at], claimed[at]))
            for at in np.flatnonzero(rows + claimed)
        ]
    print(f"Score on {len(X)} rows:")
    print_aligned([*scores.items(), *by_class])


def _evaluate_labels(arguments: Namespace, model: Any) -> None:
    names = list(map(str, model.classes_))
    if arguments.target:
        raise InputError(
            f"The model has the labels {listed(names)}, each read from the column of its name. "
            "Leave --target out."
        )
    X, frame = files.read_for_model(arguments, model.booleanizer_, names)
    cells = frame[names].astype(object).map(lambda cell: _TRUTHS.get(str(cell).casefold(), cell))
    present, predicted = read_indicators(cells, len(X))[1], model.predict(X) > 0
    counts = zip(
        *(one.sum(axis=0) for one in (present, present & predicted, predicted)), strict=True
    )
    accuracy = score_text("accuracy", (present == predicted).all(axis=1).mean())
    print(f"Score on {len(X)} rows:")
    tallies = zip(names, (_tally(*count) for count in counts), strict=True)
    print_aligned([("accuracy", f"{accuracy}  (every label of a row right)"), *tallies])


def _tally(rows: int, found: int, claimed: int) -> str:
    return f"{found} of {rows} found, {claimed - found} false"
