"""`tsetlin evaluate`"""

from argparse import Namespace

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._cli import files
from tsetlinkit._cli.printing import print_scores
from tsetlinkit._estimators.labels import class_indices
from tsetlinkit._estimators.loading import load


def run(arguments: Namespace) -> None:
    model = load(arguments.model).set_params(n_jobs=-1)
    target = arguments.target or model._fitted.target_name
    if target is None:
        raise InputError("The model does not know its target's name. Give --target COLUMN.")
    X, frame = files.read_for_model(arguments, model.booleanizer_, [target])
    labels = files.labels_of(frame[target].astype("string"))
    spelling = {_spelled(label): label for label in model.classes_.tolist()}
    if model.classes_.dtype.kind in "OU":
        labels = labels.astype(str)
    else:
        labels = labels.map(lambda label: spelling.get(_spelled(label), label))
    truth = class_indices(np.asarray(labels, dtype=object), model.classes_)
    print(f"Score on {len(X)} rows:")
    print_scores(model, X, truth)


def _spelled(label: object) -> str:
    """A number or a Boolean, however a file writes it."""
    return str(label).casefold().removesuffix(".0")
