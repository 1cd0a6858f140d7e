"""`tsetlin evaluate`"""

import math
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from tsetlinkit._assessment.scores import confusion, measures, score_text
from tsetlinkit._base.errors import InputError
from tsetlinkit._cli import files, target
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit._cli.rereading import rereadable
from tsetlinkit._estimators.loading import load


def run(arguments: Namespace) -> None:
    model = load(arguments.model).set_params(n_jobs=-1)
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
            (model.classes_[at], f"{found[at]} of {rows[at]} found, {(claimed - found)[at]} false")
            for at in np.flatnonzero(rows + claimed)
        ]
    print(f"Score on {len(X)} rows:")
    print_aligned([*scores.items(), *by_class])
