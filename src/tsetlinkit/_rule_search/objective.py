"""What the search minimises, the sums that it asks of the rows, and the best weights for rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._base.partitions import Additive
from tsetlinkit._model.losses import LEAST_HESSIAN, Derivatives, Loss, Pinball
from tsetlinkit._model.task import Task
from tsetlinkit._rule_search.problem import BinnedData, BinnedRows, Conjunction, are_lines, is_line

LEAST_VARIANCE = 1e-6
"""Of a row, and of the residuals, in a `WeightedLoss`."""
_N_SIZES = 256
"""Classes of residuals of each sign, by the exponent of their square."""
_LEAST_DISPERSION = 1e-14
"""Less than this is the rounding of the target."""
_LEAST_BESIDE_A_RIDGE = 1e-4
"""Less than this may be what the ridge leaves, and is no reason for a rule."""
_LONGEST_STEP = 5.0
"""In log-odds. The quadratic loss holds only nearby."""
_LINE_RIDGE = 0.1
_MOST_PASSES, _HALVINGS = 40, 6
_REACH, _REACH_TO_A_KINK = 3, 20
"""The most that all further steps are taken to gain, in gains expected of the next."""


class RuleSet(NamedTuple):
    rules: tuple[Conjunction, ...]
    """The first is the empty one, whose weight is the intercept."""
    weights: Floats
    """(rules, outputs)"""
    flip_rate: float = 0.0
    """Of two classes: the fraction of labels that are taken to be wrong at random."""

    def with_rules(self, rules: Sequence[Conjunction]) -> "RuleSet":
        """These in the places of its own. Equal ones become one."""
        distinct = tuple(dict.fromkeys(rules))
        weights = np.zeros((len(distinct), self.weights.shape[1]))
        np.add.at(weights, list(map(distinct.index, rules)), self.weights)
        return RuleSet(distinct, weights, self.flip_rate)


@dataclass(frozen=True)
class Objective:
    """The loss, and how much each row counts in it."""

    task: Task
    loss: Loss
    factors: Floats
    """Multiply the weights of each class, or of all rows."""
    offset: float = 0.0
    scale: float = 1.0
    """As `Loss.standardisation` gives them."""
    heaviest: float = math.inf
    """Weights are cut to this."""
    left_out: tuple[tuple[int, float], ...] = ()
    """The key and the target of each outlier."""
    resample: int | None = None
    """The seed of a random half of the rows."""

    def weights(self, rows: BinnedRows) -> tuple[Floats, Floats]:
        """How many rows each stands for, and the weight of each of those."""
        factors = self.factors[self.task.strata(rows.y)]
        counts = rows.counts
        if self.resample is not None:
            seed = int(stream.derive(self.resample, int(rows.keys[0])))
            drawn = np.random.default_rng(seed).binomial(counts.astype(np.int64), 0.5)
            counts = np.asarray(drawn, dtype=np.float64)
        for key, y in self.left_out:
            counts = np.where((rows.keys == key) & (rows.y == y), 0, counts)
        return counts * (factors > 0), np.minimum(rows.weights, self.heaviest) * factors

    @property
    def units(self) -> tuple[float, float]:
        """The offset and the scale that turn the search's scores into the model's."""
        return self.loss.units(self.offset, self.scale)

    def derivatives(self, y: Floats, scores: Floats, flip_rate: float) -> Derivatives:
        """For each row, without its weight."""
        return self.loss.with_flips(flip_rate).derivatives((y - self.offset) / self.scale, scores)

    def at(self, model: RuleSet, rows: BinnedRows) -> tuple[Floats, Derivatives]:
        """The outputs of the rules, and the derivatives."""
        outputs = rows.outputs(model.rules)
        return outputs, self.derivatives(rows.y, model.weights.T @ outputs, model.flip_rate)


@dataclass(frozen=True)
class LossSums(Additive):
    """The loss near given weights, to second order. The intercept is the first rule."""

    loss: float
    gradient: Floats
    """(rules, outputs), negative."""
    hessian: Floats
    """(outputs, rules, rules), or empty. What couples two outputs is left out."""
    scatter: float
    """For `Loss.dispersion`. A row's relative weight counts twice in it, as in a variance."""
    weight: float
    curvature: float = 0.0
    """The summed hessians of the rows, likewise for the dispersion."""


def loss_sums(
    objective: Objective, model: RuleSet, rows: BinnedRows, *, hessian: bool = True
) -> LossSums:
    counts, unit = objective.weights(rows)
    weights, (outputs, at) = counts * unit, objective.at(model, rows)
    scatters = objective.loss.estimates_dispersion
    return LossSums(
        float(at.losses @ weights),
        (outputs * weights) @ at.gradients.T,
        _products(outputs, at.hessians * weights, outputs) if hessian else np.zeros(0),
        float(at.gradients[0] ** 2 @ (weights * unit)) if scatters else 0.0,
        float(weights.sum()),
        float(np.sum(at.hessians[0] * weights)) if scatters else 0.0,
    )


@dataclass(frozen=True)
class PoolSums(Additive):
    """For the model's rules and then the candidates, which together are the pool."""

    gradient: Floats
    """(outputs, pool)"""
    hessian: Floats
    """(outputs, rules, pool)"""
    diagonal: Floats
    """(outputs, pool)"""
    spread: Floats
    """(2, 3, pool): the variance by the hessian, by the weights, and by the residuals; summed
    over the outputs, and over their squares."""
    sides: Floats
    """(2, pool): the rows on which each holds, and fails."""
    sizes: Floats
    """(2, 2 * _N_SIZES): how many weighted residuals are of each size, and their squares."""


def pool_sums(
    objective: Objective, model: RuleSet, candidates: Sequence[Conjunction], rows: BinnedRows
) -> PoolSums:
    counts, unit = objective.weights(rows)
    weights, scatters = counts * unit, objective.loss.estimates_dispersion
    # Without a ridge, it takes all digits to tell a rule that others add up to exactly.
    dtype, n_rules = np.float64 if objective.loss.is_quadratic else np.float32, len(model.rules)
    rules = [*model.rules, *candidates]
    pool, at = rows.outputs(rules, dtype), objective.at(model, rows)[1]
    hessians, n_outputs = at.hessians * weights, len(at.hessians)
    mean = hessians.mean(axis=0)
    scatter = weights * unit * at.gradients[0] ** 2 if scatters else 0 * mean
    # A rate from more units scatters less, so a heavy row adds no more than its hessian says.
    by_weights = mean if objective.task.has_rates else mean * unit
    channels = np.vstack([at.gradients * weights, mean, by_weights, scatter], dtype=dtype)
    sums, holding = (channels @ pool.T).astype(np.float64), pool @ counts.astype(dtype)
    hessian = _products(pool[:n_rules], hessians, pool)
    diagonal, sides = hessian[:, 0].copy(), np.array([holding, counts.sum() - holding])
    spread = np.array([sums[n_outputs:]] * 2)
    if len(missing := rows.incomplete()):
        partly = np.modf(pool[:, missing])[0]
        diagonal -= hessians[:, missing] @ (partly * (1 - partly)).T
        sides -= np.array([partly, np.ceil(partly) - partly]) @ counts[missing]
    if places := [at for at, rule in enumerate(rules) if is_line(rule)]:
        lines = pool[places]
        squares = np.vstack([hessians, channels[n_outputs:]], dtype=dtype) @ np.square(lines).T
        diagonal[:, places], spread[1][:, places] = squares[:n_outputs], squares[n_outputs:]
        sides[:, places] = np.array([lines == 1, lines == 0]) @ counts
    sizes = _sizes(at.gradients[0] * unit, counts) if scatters else np.zeros(0)
    return PoolSums(sums[:n_outputs], hessian, diagonal, spread, sides, sizes)


def sides_of(objective: Objective, rules: Sequence[Conjunction], rows: BinnedRows) -> Floats:
    """(2, rules): the rows on which each holds in full, and fails."""
    outputs = rows.outputs(rules)
    return np.asarray(np.array([outputs == 1, outputs == 0]) @ objective.weights(rows)[0])


def _products(left: Floats, hessians: Floats, right: Floats) -> Floats:
    """(outputs, left, right)"""
    if len(hessians) > 1 or left.dtype == np.float32:  # these only steer, and exact losses decide
        left, right = left.astype(np.float32, copy=False), right.astype(np.float32, copy=False)
        hessians = np.where(hessians < LEAST_HESSIAN, 0, hessians).astype(np.float32)
    return np.array([(left * own) @ right.T for own in hessians], dtype=np.float64)


def _sizes(residuals: Floats, counts: Floats) -> Floats:
    squares = residuals**2
    places = (np.frexp(squares)[1] + 3 * _N_SIZES // 4).clip(0, _N_SIZES - 1)
    places = places + _N_SIZES * (residuals > 0)
    return np.array([np.bincount(places, w, 2 * _N_SIZES) for w in (counts, counts * squares)])


def damping(gradients: Floats) -> Floats:
    """A step in log-odds raises a small hessian. This is the term of Bernstein's inequality."""
    return abs(gradients) / 3


class Solution(NamedTuple):
    model: RuleSet
    sums: LossSums
    """Its hessian may be that of nearby weights."""
    value: float
    """The loss and the ridge penalty."""
    dispersion: float
    """The variance of a gradient for each unit of hessian."""

    @property
    def is_exact(self) -> bool:
        return self.dispersion <= _LEAST_DISPERSION


def refit(
    data: BinnedData,
    objective: Objective,
    start: RuleSet,
    ridges: Floats,
    signs: NDArray[np.int8],
    *,
    tolerance: float = 0.05,
    to_beat: float = np.inf,
) -> Solution:
    """Minimise the loss plus ridge * weight^2 / 2, with weights of these signs.

    This is Newton's method. With several outputs the hessian leaves out how they are coupled, and
    L-BFGS learns that. It gives up where `to_beat` is out of reach.
    """
    loss, is_coupled = objective.loss, objective.task.n_outputs > 1
    has_kink = isinstance(loss, Pinball)
    least = _LEAST_DISPERSION if loss.is_quadratic else _LEAST_BESIDE_A_RIDGE

    def at(weights: Floats, known: LossSums | None = None) -> Solution:
        model = start._replace(weights=weights)
        sums = data.total(partial(loss_sums, objective, model, hessian=known is None))
        if known:
            sums = replace(sums, hessian=known.hessian)
        dispersion = loss.dispersion(sums.scatter, sums.curvature)
        value = sums.loss + float(np.sum(ridges @ weights**2)) / 2
        return Solution(model, sums, value, max(dispersion, least))

    def downhill(fit: Solution) -> Floats:
        return fit.sums.gradient - ridges[:, None] * fit.model.weights

    fit = at(np.where(signs[:, None] * start.weights < 0, 0, start.weights))
    history: list[tuple[Floats, Floats]] = []
    inverse: Floats | None = None
    for number in range(_MOST_PASSES):
        gradient = downhill(fit)
        if inverse is None:
            hessian = regularised(fit.sums.hessian, ridges)
            inverse = np.asarray(np.linalg.inv(hessian), dtype=np.float64)
        step = _step(inverse, gradient, history)
        if (signs[:, None] * (fit.model.weights + step) < 0).any():
            now, root = fit.model.weights[:, 0], cholesky(hessian[0], lower=True)
            step = (signed_minimum(root, gradient[:, 0] + hessian[0] @ now, signs) - now)[:, None]
        expected = float(np.sum(step * gradient))
        # Far from a kink, the hessian says little of how much there is to gain.
        reach = (_REACH_TO_A_KINK if has_kink else _REACH) * expected
        if expected <= tolerance * fit.dispersion or fit.value - reach > to_beat:
            break
        if not loss.is_quadratic:
            step *= min(1, _LONGEST_STEP / abs(step).max())
        keeps_hessian = (is_coupled and number % 4 < 3) or loss.is_squared_error
        for size in 0.5 ** np.arange(_HALVINGS):
            trial = at(fit.model.weights + size * step, fit.sums if keeps_hessian else None)
            # Or it would jump to and fro across the kink.
            if trial.value < fit.value - has_kink * size * expected / 4:
                break
        else:
            break
        if is_coupled and np.sum((change := gradient - downhill(trial)) * step) > 0:
            history = [*history[-9:], (size * step, change)]
        fit, inverse = trial, inverse if keeps_hessian else None
    return fit


def ridges_of(rules: Sequence[Conjunction], ridge: float) -> Floats:
    """The intercept has none. A line's weight is its whole rise, which few rows see."""
    return ridge * np.where(are_lines(rules), _LINE_RIDGE, list(map(bool, rules)))


def regularised(hessian: Floats, ridges: Floats) -> Floats:
    """With a little more on the diagonal, for rules that others add up to."""
    diagonal = np.arange(len(ridges))
    hessian = hessian.copy()
    jitter = 1e-6 if len(hessian) > 1 or ridges.any() else 1e-11
    hessian[:, diagonal, diagonal] += ridges + jitter * hessian[:, diagonal, diagonal] + 1e-12
    return hessian


def signed_minimum(root: Floats, pull: Floats, signs: NDArray[np.int8]) -> Floats:
    """The w of these signs with the least `w H w / 2 - pull w`. `root` is H's Cholesky factor."""
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    aim = solve_triangular(root, pull, lower=True)
    return np.asarray(lsq_linear(root.T, aim, bounds, "bvls").x.clip(*bounds))


def _step(inverse: Floats, gradient: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """The two loops of L-BFGS."""
    alphas = []
    for moved, change in reversed(history):
        alphas.append(np.vdot(moved, gradient) / np.vdot(moved, change))
        gradient = gradient - alphas[-1] * change
    step = (inverse @ gradient.T[:, :, None])[:, :, 0].T
    if len(inverse) > 1:
        # Where two classes share the rows, each would take the whole step.
        step = 0.7 * step
    for (moved, change), alpha in zip(history, reversed(alphas), strict=True):
        step = step + moved * (alpha - np.vdot(change, step) / np.vdot(moved, change))
    return np.asarray(step)


@dataclass(frozen=True)
class WeightedLoss:
    """A loss on rows in memory, summed with their weights. Scores are (outputs, rows)."""

    task: Task
    loss: Loss
    y: NDArray[Any]
    """Encoded, and standardised as the loss wants."""
    weights: Floats
    """Per row, about 1."""

    @cached_property
    def targets(self) -> Floats:
        """What the loss's mean should be, (outputs, rows)."""
        return np.array(self.task.outcomes(self.y)[-self.task.n_outputs :], dtype=np.float64)

    def means(self) -> Floats:
        return (self.targets * self.weights).sum(axis=1) / self.weights.sum()

    def value(self, scores: Floats) -> float:
        return float(np.sum(self.weights * self.loss.value(self.y, scores)))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The negative gradients and the hessians, for a loss with its canonical link."""
        mean = self.loss.mean(scores)
        hessians = np.maximum(self.loss.variance(mean), LEAST_VARIANCE)
        # Outputs step at once, each as if alone. Twice the hessian bounds their joint effect.
        return self.weights * (self.targets - mean), self.weights * hessians * min(len(mean), 2)
