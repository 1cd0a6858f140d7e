"""`tsetlin evaluate`"""

import math
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from tsetlinkit._base.text import printable
from tsetlinkit._cli.inputs import (
    Answered,
    chunks_with_answers,
    open_table_model,
    read_with_answers,
    wants_chunks,
)
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit._data.detection import all_zero
from tsetlinkit._evaluation.cross_validation import score_text
from tsetlinkit._model.metrics import ClassTally, Floats, QuantityTally
from tsetlinkit._rules.rules import outcome_text

Parts = Iterable[tuple[NDArray[Any], NDArray[Any], Floats]]
"""Answers, predictions and weights."""
Lines = list[tuple[Any, str]]


def run(arguments: Namespace) -> None:
    model, weight, n_rows = open_table_model(arguments.model), arguments.weight, 0
    parts: Iterable[Answered] = (
        chunks_with_answers(arguments, model, weight)
        if wants_chunks(arguments)
        else [read_with_answers(arguments, model, weight)]
    )
    if model._fitted.target.multilabel:
        scored, predict = _of_labels, model.predict
    elif is_classifier(model):
        scored, predict = _of_classes, model.predict_proba
    else:
        scored, predict = _of_quantities, model.predict

    def counted() -> Iterator[tuple[NDArray[Any], NDArray[Any], Floats]]:
        nonlocal n_rows
        for X, truth, weights in parts:
            if (rows := weights > 0).any():
                n_rows += int(rows.sum())
                yield truth[rows], predict(X)[rows], weights[rows]
        if not n_rows:
            raise all_zero(weight)

    lines = scored(model, counted())
    print(printable(f"Score on {n_rows} rows{f', weighted by {weight}' * (weight is not None)}:"))
    print_aligned(lines)


def _of_quantities(model: Any, parts: Parts) -> Lines:
    tally = QuantityTally()
    for part in parts:
        tally.add(*part)
    return list(_texts(tally.measures()).items())


def _of_classes(model: Any, parts: Parts) -> Lines:
    tally = ClassTally(len(model.classes_))
    for part in parts:
        tally.add(*part)
    scores, rows, found, claimed = _texts(tally.measures()), tally.rows, tally.found, tally.claimed
    scores["accuracy"] += f"  (always the commonest class: {rows.max() / rows.sum():.3f})"
    by_class = [
        (_label(model, model.classes_[at]), _finds(rows[at], found[at], claimed[at]))
        for at in np.flatnonzero(rows + claimed)
    ]
    return [*scores.items(), *by_class]


def _label(model: Any, label: Any) -> str:
    return outcome_text(model._fitted.target.name, label)


def _of_labels(model: Any, parts: Parts) -> Lines:
    total, right, counts = 0.0, 0.0, np.zeros((3, len(model.classes_)))
    for present, said, weights in parts:
        predicted = said > 0
        counts += [weights @ one for one in (present, present & predicted, predicted)]
        total, right = total + weights.sum(), right + weights @ (present == predicted).all(axis=1)
    accuracy = f"{score_text('accuracy', right / total)}  (every label of a row right)"
    finds = zip(map(str, model.classes_), map(_finds, *counts), strict=True)
    return [("accuracy", accuracy), *finds]


def _texts(measures: dict[str, float]) -> dict[str, str]:
    return {name: score_text(name, x) for name, x in measures.items() if not math.isnan(x)}


def _finds(rows: float, found: float, claimed: float) -> str:
    shares = {"recall": (found, rows), "precision": (found, claimed)}
    said = ", ".join(f"{name} {part / of:.3f}" for name, (part, of) in shares.items() if of)
    counts = f"{_amount(found)} of {_amount(rows)} found, {_amount(claimed - found)} false"
    return f"{said}  ({counts})" if said else counts


def _amount(weight: float) -> str:
    return f"{weight:.0f}" if weight >= 1000 else f"{weight:.4g}"
