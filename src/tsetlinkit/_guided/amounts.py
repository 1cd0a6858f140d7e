"""The last step of an unlimited regression: its intercept and its prediction intervals."""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._data.batches import Batch
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.amount_law import Outcomes
from tsetlinkit._model.clauses import exponent_below
from tsetlinkit._model.intervals import fit_intervals
from tsetlinkit._model.losses import shift_for
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Regression

_MEDIAN_SQUARE = 0.455
"""Of standard normal numbers."""


class HeldOut(NamedTuple):
    """Rows, with the scores of the machines that never saw them."""

    y: Floats
    scores: Floats
    weights: Floats
    scatter: Floats
    """The variance that those few machines have, beyond that of the mean of all."""


def finished(model: Model, engine: Engine, rows: Batch, unseen: HeldOut, scale: float) -> Model:
    """`scale` is about that of the scores."""
    task = cast(Regression, model.task)
    loss, (y, scores, weights, scatter) = task.loss, unseen
    shift = own = shift_for(loss, y, scores, weights) if len(y) else 0.0
    if task.link == "log":  # a quantile is right on new rows, and a total on the training rows
        fitted = model.scores(engine.class_sums(model.clauses, rows.bits))[:, 0]
        shift = shift_for(loss, rows.y, fitted, rows.weights)
    if shift:
        decimals = -exponent_below(min(model.score_scale, scale / 1e6))
        model = replace(model, score_offset=round(model.score_offset + shift, decimals))
    if not len(y):
        return model
    outcomes = Outcomes(y, loss.mean(scores + own), np.ones(len(y)), weights)
    errors = y / outcomes.predictions - 1 if task.link == "log" else y - outcomes.predictions
    share = np.median(scatter) / max(float(np.median(errors**2)) / _MEDIAN_SQUARE, 1e-300)
    inflation = math.sqrt(1 - min(share, 0.5))
    return replace(model, intervals=fit_intervals(task, lambda of: of(outcomes), scale, inflation))
