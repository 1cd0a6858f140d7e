"""`tsetlin explain`"""

import math
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tsetlinkit._base import signatures
from tsetlinkit._base.errors import InputError, suggestion, warn
from tsetlinkit._base.parameters import whole
from tsetlinkit._cli import inputs, outputs
from tsetlinkit._cli.inputs import open_table_model
from tsetlinkit._model.clauses import STRICT

_FIRST_ROWS = 5
_NO_FLIP = "No change was found that flips the prediction"


def run(arguments: Namespace) -> None:
    outputs.check_csv(arguments, signatures.EXPLANATIONS)
    model = open_table_model(arguments.model)
    goal = _goal(arguments, model)
    table, _ = inputs.read_for_model(arguments, model.booleanizer_, [])
    numbers = _row_numbers(arguments, len(table))
    X = table.iloc[np.array(numbers) - 1]
    explanation = model.explain(X, reference=_reference(arguments, model, table))
    flips = [
        str(model.counterfactual(X.iloc[[at]], to=goal) or _NO_FLIP)
        for at in range(len(X) if arguments.flip else 0)
    ]
    if arguments.output is not None:
        frame = _frame(model, X, explanation, numbers)
        outputs.write_csv(arguments, [frame.assign(flip=flips) if flips else frame])
        return
    for at, number in enumerate(numbers):
        print("\n" * bool(at) + f"Row {number}: {explanation[at]}")
        if flips:
            print(f"{flips[at]}.")
    if not arguments.row and len(X) < len(table):
        print(f"\nThese are {len(X)} of {len(table)} rows. Choose with --row N, or all with -o.")


def _reference(arguments: Namespace, model: Any, table: pd.DataFrame) -> pd.DataFrame | None:
    """The table stands in for training rows that the model does not know, as after a merge."""
    fitted = model._fitted
    if fitted.literal_shares is not None or fitted.voter.matching != STRICT:
        return None
    warn(
        f"{arguments.model} does not know its training rows, so each row is compared with the "
        f"{len(table)} of this table. Give a table of typical rows, and choose with --row."
    )
    return table


def _goal(arguments: Namespace, model: Any) -> Any:
    """The class or the number that --to names."""
    text = arguments.to
    if text is not None and not arguments.flip:
        raise InputError("--to says where --flip should lead. Add --flip, or leave it out.")
    if not arguments.flip or (is_classifier(model) and text is None):
        return None
    if is_classifier(model):
        classes = {str(label): label for label in model.classes_.tolist()}
        if text not in classes:
            raise InputError(f"--to {text!r} is not a class. {suggestion(text, classes)}")
        return classes[text]
    number = float(pd.to_numeric(text or "", errors="coerce"))
    if not math.isfinite(number):
        raise InputError(
            f"{arguments.model} predicts a number, so --flip needs one to cross, as in --to 12.5."
        )
    return number


def _row_numbers(arguments: Namespace, n_rows: int) -> list[int]:
    for number in arguments.row or ():
        whole(1, n_rows).check("--row", number)
    last = min(n_rows, _FIRST_ROWS) if arguments.output is None else n_rows
    return arguments.row or list(range(1, last + 1))


def _frame(model: Any, X: pd.DataFrame, explanation: Any, numbers: list[int]) -> pd.DataFrame:
    scores, baseline, predictions = explanation.scores, explanation.baseline, model.predict(X)
    if model._fitted.target.multilabel:  # a line for each label of each row
        n_labels = len(model.classes_)
        lead = {"row": np.repeat(numbers, n_labels), "label": np.tile(model.classes_, len(X))}
        scores, baseline, predictions = (
            scores.ravel(),
            np.tile(baseline, len(X)),
            predictions.ravel(),
        )
        by_label = explanation.contributions.swapaxes(1, 2).reshape(len(scores), -1)
        shares = pd.DataFrame(by_label, columns=explanation.columns)
    else:
        lead, shares = {"row": np.array(numbers)}, explanation.to_frame().reset_index(drop=True)
        if scores.ndim > 1:  # those of the predicted class, as in the explanation's own frame
            scores, baseline = scores.max(axis=1), baseline[scores.argmax(axis=1)]
    lead |= {"prediction": predictions, "score": scores, "baseline": baseline}
    return pd.DataFrame(lead).join(shares.add_prefix("from_"))
