"""Losses that must know how far y scatters before the search, and learn that from short ones."""

import math
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.amount_law import Outcomes, are_fractions
from tsetlinkit._model.losses import Pinball, Tweedie
from tsetlinkit._rule_search.local_search import LocalSearch
from tsetlinkit._rule_search.objective import Objective, RuleSet, Solution, refit
from tsetlinkit._rule_search.problem import BinnedData
from tsetlinkit._rule_search.residuals import best_shift, on_outcomes, residual_spread
from tsetlinkit._rule_search.space import RuleSpace

_STAGES, _ROUNDS = 6, 4
_FINER = 1 / 16, 1 / 64
"""The smoothings of a quantile's loss that end the fit."""
_FAR_FROM_POISSON = 3.0
_FEW_CELLS, _MANY_EVENTS = 1000, 3.0
"""A table of counts is one of cells up to so many rows, with at least so many events in each."""


def narrowed(
    space: RuleSpace, data: BinnedData, objective: Objective, model: RuleSet
) -> tuple[Objective, RuleSet]:
    """A quantile's loss is smoothed to the size of the residuals, which falls as rules come."""
    loss = cast(Pinball, objective.loss)
    # The mean and the variance of y may be those of one far value.
    shift = float(best_shift(data, objective, model)[0])
    objective = replace(objective, offset=objective.offset + objective.scale * shift)
    scale, spread = objective.scale * residual_spread(data, objective, model), 1.0
    for _ in range(_STAGES):
        objective = replace(objective, scale=scale, loss=replace(loss, spread=spread))
        model = LocalSearch(space, data, objective, model, int).run(_ROUNDS, thorough=False)
        if (left := residual_spread(data, objective, model)) > 0.7 * spread:
            break
        spread = max(left, spread / 8)
    return objective, model


def sharpened(
    data: BinnedData, objective: Objective, fit: Solution, ridges: Floats, signs: NDArray[np.int8]
) -> Solution:
    """The weights for a quantile, with less and less smoothing.

    Where many rows share one y, a weight that falls with the smoothing is only its work, and goes.
    """
    loss, weights = cast(Pinball, objective.loss), [fit.model.weights]
    for smoothing in _FINER:
        finer = replace(objective, loss=replace(loss, smoothing=smoothing))
        fit = refit(data, finer, fit.model, ridges, signs, tolerance=1e-3)
        weights.append(fit.model.weights)
    is_faint = abs(weights[-1]) < np.minimum(abs(weights[0]) / 3, loss.spread / 4)
    is_faint[0] = False
    return fit._replace(model=fit.model._replace(weights=np.where(is_faint, 0, weights[-1])))


def for_few_cells(
    space: RuleSpace, data: BinnedData, objective: Objective, start: RuleSet
) -> tuple[Objective, RuleSet]:
    """In a table of a few cells with many events each, the scatter around the mean is mostly
    signal. So the search first trusts Poisson's law, and widens that until the residuals agree."""
    loss = cast(Tweedie, objective.loss)
    if loss.power != 1 or not objective.task.has_rates:
        return objective, start
    n_rows, n_events, n_fractions, n_weighted, _ = _counted(data, objective, start)
    if n_fractions or not n_weighted or not n_rows <= min(_FEW_CELLS, n_events / _MANY_EVENTS):
        return objective, start
    dispersion, usual = 1.0, objective
    for _ in range(2 * _STAGES):
        factor = objective.scale / objective.factors[0] / dispersion
        trusted = replace(loss, factor=factor, is_known=True)
        objective = replace(objective, loss=trusted, heaviest=math.inf)
        model = LocalSearch(space, data, objective, start, int).run(2 * _ROUNDS, thorough=False)
        if (freedom := n_rows - len(model.rules)) < 1:
            break
        freedom = max(freedom - 2 * (len(model.rules) - 1), freedom / 2)  # the rules were chosen
        if (found := _counted(data, objective, model)[-1] / freedom) < 1.1 * dispersion:
            break
        dispersion = found
    # Far from that law, the usual search judges these rules, as it also allows for heavy tails.
    return (usual, model) if dispersion > _FAR_FROM_POISSON else (objective, start)


def _counted(data: BinnedData, objective: Objective, model: RuleSet) -> Floats:
    return np.asarray(data.total(partial(on_outcomes, _of_cells, objective, model)))


def _of_cells(rows: Outcomes) -> Floats:
    """The rows, their events, those that are not whole, those with a weight, and Pearson's sum."""
    events, expected = rows.y * rows.weights, rows.predictions * rows.weights
    # A cell that expects next to nothing would outweigh all others by one event.
    squares = (events - expected) ** 2 / np.maximum(expected, 0.5)
    terms = [np.ones(len(events)), events, are_fractions(events), rows.weights != 1, squares]
    return np.asarray(np.array(terms) @ rows.counts)
