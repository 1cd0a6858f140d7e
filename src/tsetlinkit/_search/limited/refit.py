"""The best weights for given rules."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from tsetlinkit._base.bits import Floats
from tsetlinkit._search.limited.objective import LossSums, Model, Objective, loss_sums
from tsetlinkit._search.limited.rows import Data

_LEAST_DISPERSION = 1e-14
"""Less than this is the rounding of the target."""
_LONGEST_STEP = 5.0
"""In log-odds. The quadratic loss holds only nearby."""
_HALVINGS = 6


class Fitted(NamedTuple):
    model: Model
    sums: LossSums
    """Its hessian may be that of nearby weights."""
    value: float
    """The loss and the penalty."""
    dispersion: float
    """The variance of a gradient for each unit of hessian."""

    @property
    def is_exact(self) -> bool:
        return self.dispersion <= _LEAST_DISPERSION


def regularised(hessian: Floats, penalties: Floats) -> Floats:
    """With a little more on the diagonal, for rules that others add up to."""
    diagonal = np.arange(len(penalties))
    hessian = hessian.copy()
    jitter = 1e-6 if len(hessian) > 1 or penalties.any() else 1e-11
    hessian[:, diagonal, diagonal] += penalties + jitter * hessian[:, diagonal, diagonal] + 1e-12
    return hessian


def refit(
    data: Data,
    objective: Objective,
    start: Model,
    penalties: Floats,
    signs: NDArray[np.int8],
    *,
    tolerance: float = 0.05,
    most_passes: int = 40,
    to_beat: float = np.inf,
) -> Fitted:
    """Minimise the loss plus penalty * weight^2 / 2, with weights of these signs.

    This is Newton's method. With several outputs the hessian leaves out how they are coupled, and
    L-BFGS learns that. It gives up where `to_beat` is out of reach.
    """
    is_coupled = objective.n_outputs > 1

    def at(weights: Floats, known: LossSums | None = None) -> Fitted:
        model = start._replace(weights=weights)
        sums = data.total(partial(loss_sums, objective, model, hessian=known is None))
        if known:
            sums = replace(sums, hessian=known.hessian)
        dispersion = 1 if objective.n_classes else sums.squares / max(sums.weight, 1e-300)
        value = sums.loss + float(np.sum(penalties @ weights**2)) / 2
        return Fitted(model, sums, value, max(dispersion, _LEAST_DISPERSION))

    def downhill(fit: Fitted) -> Floats:
        return fit.sums.gradient - penalties[:, None] * fit.model.weights

    fit = at(np.where(signs[:, None] * start.weights < 0, 0, start.weights))
    history: list[tuple[Floats, Floats]] = []
    inverse: Floats | None = None
    for number in range(most_passes):
        gradient = downhill(fit)
        if inverse is None:
            hessian = regularised(fit.sums.hessian, penalties)
            inverse = np.asarray(np.linalg.inv(hessian), dtype=np.float64)
        step = _step(inverse, gradient, history)
        if (signs[:, None] * (fit.model.weights + step) < 0).any():
            step = _bounded_step(hessian[0], gradient[:, 0], fit.model.weights[:, 0], signs)
        expected = float(np.sum(step * gradient))
        if expected <= tolerance * fit.dispersion or fit.value - 3 * expected > to_beat:
            break
        if objective.n_classes:
            step *= min(1, _LONGEST_STEP / abs(step).max())
        keeps_hessian = (is_coupled and number % 4 < 3) or not objective.n_classes
        for size in 0.5 ** np.arange(_HALVINGS):
            trial = at(fit.model.weights + size * step, fit.sums if keeps_hessian else None)
            if trial.value < fit.value:
                break
        else:
            break
        if is_coupled and np.sum((change := gradient - downhill(trial)) * step) > 0:
            history = [*history[-9:], (size * step, change)]
        fit, inverse = trial, inverse if keeps_hessian else None
    return fit


def _step(inverse: Floats, gradient: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """The two loops of L-BFGS."""
    shares = []
    for moved, change in reversed(history):
        shares.append(np.vdot(moved, gradient) / np.vdot(moved, change))
        gradient = gradient - shares[-1] * change
    step = (inverse @ gradient.T[:, :, None])[:, :, 0].T
    if len(inverse) > 1:
        # Where two classes share the rows, each would take the whole step.
        step = 0.7 * step
    for (moved, change), share in zip(history, reversed(shares), strict=True):
        step = step + moved * (share - np.vdot(change, step) / np.vdot(moved, change))
    return np.asarray(step)


def _bounded_step(
    hessian: Floats, gradient: Floats, weights: Floats, signs: NDArray[np.int8]
) -> Floats:
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    root = cholesky(hessian, lower=True)
    aim = solve_triangular(root, gradient + hessian @ weights, lower=True)
    return np.asarray(lsq_linear(root.T, aim, bounds, "bvls").x.clip(*bounds) - weights)[:, None]
