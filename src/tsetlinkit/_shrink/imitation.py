"""How far some sums are from those of the model that is being pruned."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.losses import LOSSES, Loss, MultinomialLogLoss
from tsetlinkit._model.target import Target

_TEMPERATURE = 3.0
"""Softened probabilities also say which class came second, so each row teaches more."""


@dataclass(frozen=True)
class Imitation:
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

    def curvature(self, sums: Floats) -> Floats:
        return self.base.variance(self.base.mean(sums.T + self.offset)).T


def imitation_of(target: Target, sums: NDArray[Any], logit_scale: float | None) -> Imitation:
    loss = LOSSES[target.task.default_loss]
    if logit_scale is not None:
        unit = logit_scale * target.scale / _TEMPERATURE
        if sums.shape[1] == 2 and not target.multilabel:  # a machine has a sum for each class
            loss = MultinomialLogLoss()
        offset = unit * (target.offset / target.scale)
        wanted = loss.mean(unit * sums.T + offset).T
        return Imitation(loss, unit, offset, wanted, wanted)
    low, high = (-np.inf, np.inf) if target.vote_limit is None else (0, target.vote_limit)
    clipped = sums.clip(low, high)
    unit = 1 / max(float(clipped.std()), 1.0)
    # Where the original is clipped, any sum beyond the limit gives its prediction.
    least, most = np.where(sums <= low, -np.inf, clipped), np.where(sums >= high, np.inf, clipped)
    return Imitation(loss, unit, 0.0, unit * least, unit * most)
