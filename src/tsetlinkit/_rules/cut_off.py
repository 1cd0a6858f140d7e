"""A model's cut-off in words."""

import numpy as np

from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Binary
from tsetlinkit._rules.rules import exponent, outcome_text
from tsetlinkit._rules.scored import decimals_of_multiples, signed


def decision_text(model: Model) -> str:
    """Of a model as it is shown to people. Nothing, if the likelier class is predicted."""
    task = model.task
    if not isinstance(task, Binary) or task.threshold is None or task.threshold == 0.5:
        return ""
    # The least score that rules can add up to there, so that a sum by hand decides alike.
    (least,) = model.scores(np.array([model.cut + 1])).tolist()
    score = signed(round(least, decimals_of_multiples(model.score_scale)))
    return (
        f"The prediction is {outcome_text(task.name, task.classes[1])} from a probability of "
        f"{probability_text(task.threshold)}, a score of {score}."
    )


def probability_text(probability: float) -> str:
    """With three digits, and near 1 a few more."""
    return f"{probability:.{3 + min(3, max(0, -2 - exponent(1 - probability)))}g}"
