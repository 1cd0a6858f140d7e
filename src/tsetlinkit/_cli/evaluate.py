"""`tsetlin evaluate`"""

import math
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from tsetlinkit._assessment.scores import confusion, measures, score_text
from tsetlinkit._cli.answers import read_with_answers
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit._cli.saved import open_table_model


def run(arguments: Namespace) -> None:
    model = open_table_model(arguments.model)
    X, truth = read_with_answers(arguments, model)
    if model._fitted.target.multilabel:
        _evaluate_labels(model, X, truth)
        return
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


def _evaluate_labels(model: Any, X: Any, present: NDArray[Any]) -> None:
    names, predicted = list(map(str, model.classes_)), model.predict(X) > 0
    counts = zip(
        *(one.sum(axis=0) for one in (present, present & predicted, predicted)), strict=True
    )
    accuracy = score_text("accuracy", (present == predicted).all(axis=1).mean())
    print(f"Score on {len(X)} rows:")
    tallies = zip(names, (_tally(*count) for count in counts), strict=True)
    print_aligned([("accuracy", f"{accuracy}  (every label of a row right)"), *tallies])


def _tally(rows: int, found: int, claimed: int) -> str:
    return f"{found} of {rows} found, {claimed - found} false"
