"""What a set of rules leaves unexplained: the best intercept, the spread, and the errors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.histograms import ANY_SIZE
from tsetlinkit._model.amount_law import Outcomes
from tsetlinkit._model.losses import Pinball
from tsetlinkit._rule_search.objective import Objective, RuleSet, loss_sums
from tsetlinkit._rule_search.problem import BinnedData, BinnedRows


def best_shift(data: BinnedData, objective: Objective, model: RuleSet) -> Floats:
    """What to add to the intercept. Under a log link, it makes the predicted total the true one."""
    loss, shift = objective.loss, np.zeros(model.weights.shape[1])

    def shifted() -> RuleSet:
        return model._replace(weights=np.vstack([model.weights[0] + shift, model.weights[1:]]))

    if loss.link == "log":
        actual, expected = data.total(partial(on_outcomes, _totals, objective, model))
        return shift + math.log(actual / expected)
    if isinstance(loss, Pinball):
        for _ in range(12):  # each gains more than a digit
            counts = data.total(partial(_residuals, objective, model, shift))
            if not (step := ANY_SIZE.quantiles(counts, loss.quantile)):
                break
            shift += step
        return shift
    for _ in range(1 if loss.is_squared_error else 2):
        sums = data.total(partial(loss_sums, objective, shifted()))
        steps = sums.gradient[0] / np.maximum(sums.hessian[:, 0, 0], 1e-300)
        shift += steps if loss.is_squared_error else steps.clip(-1, 1) / min(len(steps), 2)
    return shift


def residual_spread(data: BinnedData, objective: Objective, model: RuleSet) -> float:
    """Around their median, in the units of the loss."""
    middle = ANY_SIZE.quantiles(data.total(partial(_residuals, objective, model, 0.0)), 0.5)
    return ANY_SIZE.spread(data.total(partial(_residuals, objective, model, middle)))


def on_outcomes(
    function: Callable[[Outcomes], Any], objective: Objective, model: RuleSet, rows: BinnedRows
) -> Any:
    """With y and the predictions in y's own units, and the weights as the user gave them."""
    offset, scale = objective.units
    scores = offset + scale * (model.weights[:, 0] @ rows.outputs(model.rules))
    counts = objective.weights(rows)[0]
    return function(Outcomes(rows.y, objective.loss.mean(scores), counts, rows.weights))


def _totals(rows: Outcomes) -> Floats:
    return np.asarray(np.array([rows.y, rows.predictions]) @ (rows.counts * rows.weights))


def _residuals(objective: Objective, model: RuleSet, centre: Any, rows: BinnedRows) -> Floats:
    scores = model.weights[:, 0] @ rows.outputs(model.rules)
    residuals = (rows.y - objective.offset) / objective.scale - scores
    return ANY_SIZE.counts(residuals - centre, np.multiply(*objective.weights(rows)))
