"""How far some sums are from those of the model that is being pruned."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.losses import LOSSES, Loss, MultinomialLogLoss
from tsetlinkit._model.model import Model

_TEMPERATURE = 3.0
"""Softened probabilities also say which class came second, so each row teaches more."""


@dataclass(frozen=True)
class DistillationLoss:
    """A loss that is least at the original's sums. Arrays are (rows, outputs), in `unit`s."""

    base: Loss
    unit: float
    """What one vote is worth: a logit, or a standard deviation of the predictions."""
    offset: float
    least: Floats
    most: Floats
    """Between these lie the predictions, or probabilities, that are as good as the original's."""

    def loss(self, sums: Floats) -> tuple[float, Floats]:
        """Summed over the rows, and its gradient."""
        if self.base.link == "softmax":  # that loss takes classes, and these are probabilities
            logs = log_softmax(sums, axis=1)
            return -float((self.least * logs).sum()), np.exp(logs) - self.least
        mean = self.base.mean(scores := sums + self.offset)
        wanted = mean.clip(self.least, self.most)
        return float(self.base.value(wanted, scores).sum()), mean - wanted

    def hessian(self, sums: Floats) -> Floats:
        return self.base.variance(self.base.mean(sums.T + self.offset)).T


def distillation_loss(model: Model, sums: NDArray[Any]) -> DistillationLoss:
    loss = LOSSES[model.task.default_loss]
    if not model.task.is_regression:
        unit = model.logit_scale * model.score_scale / _TEMPERATURE
        if sums.shape[1] > model.task.n_outputs:  # a machine has a sum for each of two classes
            loss = MultinomialLogLoss()
        offset = unit * (model.score_offset / model.score_scale)
        wanted = loss.mean(unit * sums.T + offset).T
        return DistillationLoss(loss, unit, offset, wanted, wanted)
    low, high = (-np.inf, np.inf) if model.vote_limit is None else (0, model.vote_limit)
    clipped = sums.clip(low, high)
    unit = 1 / max(float(clipped.std()), 1.0)
    # Where the original is clipped, any sum beyond the limit gives its prediction.
    least, most = np.where(sums <= low, -np.inf, clipped), np.where(sums >= high, np.inf, clipped)
    return DistillationLoss(loss, unit, 0.0, unit * least, unit * most)
