"""What the search minimises, and the sums that it asks of the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._search.limited.features import Conjunction
from tsetlinkit._search.limited.rows import Rows

_TINY = 1e-300
_LEAST_HESSIAN = 1e-9
N_SIZES = 256
"""Classes of residuals of each sign, by the exponent of their square."""


class Model(NamedTuple):
    rules: tuple[Conjunction, ...]
    """The first is the empty one, whose weight is the intercept."""
    weights: Floats
    """(rules, outputs)"""
    flip_rate: float = 0.0
    """Of two classes: the share of labels that are taken to be wrong at random."""

    def with_rules(self, rules: Sequence[Conjunction]) -> "Model":
        """These in the places of its own. Equal ones become one."""
        distinct = tuple(dict.fromkeys(rules))
        weights = np.zeros((len(distinct), self.weights.shape[1]))
        np.add.at(weights, list(map(distinct.index, rules)), self.weights)
        return Model(distinct, weights, self.flip_rate)


class Derivatives(NamedTuple):
    """For each row, without its weight."""

    losses: Floats
    gradients: Floats
    """(outputs, rows), negative."""
    hessians: Floats


@dataclass(frozen=True)
class Objective:
    """Log-loss; or without classes, half the squared error of the standardised target."""

    n_classes: int
    factors: Floats
    """Multiply the weights of each class, or of all rows."""
    offset: float = 0.0
    scale: float = 1.0
    heaviest: float = math.inf
    """Weights are cut to this."""
    left_out: tuple[tuple[int, float], ...] = ()
    """The key and the target of each outlier."""
    resample: int | None = None
    """The seed of a random half of the rows."""

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def weights(self, rows: Rows) -> tuple[Floats, Floats]:
        """How many rows each stands for, and the weight of each of those."""
        factors = self.factors[rows.truth.astype(np.intp) if self.n_classes else 0]
        counts = rows.counts
        if self.resample is not None:
            seed = int(stream.derive(self.resample, int(rows.keys[0])))
            drawn = np.random.default_rng(seed).binomial(counts.astype(np.int64), 0.5)
            counts = np.asarray(drawn, dtype=np.float64)
        for key, truth in self.left_out:
            counts = np.where((rows.keys == key) & (rows.truth == truth), 0, counts)
        return counts * (factors > 0), np.minimum(rows.weights, self.heaviest) * factors

    def derivatives(self, truth: Floats, scores: Floats, flip_rate: float = 0.0) -> Derivatives:
        if not self.n_classes:
            residuals = (truth - self.offset) / self.scale - scores
            return Derivatives(residuals[0] ** 2 / 2, residuals, np.ones_like(scores))
        if self.n_classes == 2:
            signs = 2 * truth - 1
            clean = expit(signs * scores)
            right = flip_rate + (1 - 2 * flip_rate) * clean + _TINY
            slopes = (1 - 2 * flip_rate) * clean * (1 - clean)
            # The expected hessian, which unlike the observed one is never negative.
            hessians = slopes**2 / (right * (1 - right) + _TINY) if flip_rate else slopes
            gradients = signs * (slopes / right if flip_rate else 1 - clean)
            return Derivatives(-np.log(right[0]), gradients, hessians + _LEAST_HESSIAN)
        chances = np.exp(scores - scores.max(axis=0))
        chances /= -chances.sum(axis=0)
        own = truth.astype(np.intp), np.arange(len(truth))
        losses, hessians = -np.log(_TINY - chances[own]), chances * (-1 - chances)
        chances[own] += 1
        return Derivatives(losses, chances, hessians)

    def at(self, model: Model, rows: Rows) -> tuple[Floats, Derivatives]:
        """The outputs of the rules, and the derivatives."""
        outputs = rows.outputs(model.rules)
        return outputs, self.derivatives(rows.truth, model.weights.T @ outputs, model.flip_rate)


class Additive:
    """A dataclass of sums: those of two sets of rows add up to those of both."""

    def __add__(self, other: Self) -> Self:
        names = [one.name for one in fields(self)]  # type: ignore[arg-type]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class LossSums(Additive):
    loss: float
    gradient: Floats
    """(rules, outputs), negative."""
    hessian: Floats
    """(outputs, rules, rules), or empty. What couples two outputs is left out."""
    squares: float
    """Of the weighted residuals of a regression."""
    weight: float


def loss_sums(objective: Objective, model: Model, rows: Rows, *, hessian: bool = True) -> LossSums:
    counts, unit = objective.weights(rows)
    weights, (outputs, at) = counts * unit, objective.at(model, rows)
    return LossSums(
        float(at.losses @ weights),
        (outputs * weights) @ at.gradients.T,
        _products(outputs, at.hessians * weights, outputs) if hessian else np.zeros(0),
        0.0 if objective.n_classes else 2 * float(at.losses @ (weights * unit)),
        float(weights.sum()),
    )


def _products(left: Floats, hessians: Floats, right: Floats) -> Floats:
    """(outputs, left, right)"""
    if len(hessians) > 1 or left.dtype == np.float32:  # these only steer, and exact losses decide
        left, right = left.astype(np.float32, copy=False), right.astype(np.float32, copy=False)
        hessians = np.where(hessians < _LEAST_HESSIAN, 0, hessians).astype(np.float32)
    return np.array([(left * own) @ right.T for own in hessians], dtype=np.float64)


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
    """(3, pool): the variance by the hessian, by the weights, and by a regression's residuals."""
    sides: Floats
    """(2, pool): the rows on which each holds, and fails."""
    sizes: Floats
    """(2, 2 * N_SIZES): how many weighted residuals are of each size, and their squares."""


def pool_sums(
    objective: Objective, model: Model, candidates: Sequence[Conjunction], rows: Rows
) -> PoolSums:
    counts, unit = objective.weights(rows)
    # A regression needs all digits to tell a rule that others add up to exactly.
    dtype, n_rules = np.float32 if objective.n_classes else np.float64, len(model.rules)
    pool, at = rows.outputs([*model.rules, *candidates], dtype), objective.at(model, rows)[1]
    hessians, n_outputs = at.hessians * (counts * unit), len(at.hessians)
    mean = hessians.mean(axis=0)
    scatter = 0 * mean if objective.n_classes else mean * unit * at.gradients[0] ** 2
    channels = np.vstack([at.gradients * (counts * unit), mean, mean * unit, scatter], dtype=dtype)
    sums, holding = (channels @ pool.T).astype(np.float64), pool @ counts.astype(dtype)
    hessian = _products(pool[:n_rules], hessians, pool)
    diagonal, sides = hessian[:, 0].copy(), np.array([holding, counts.sum() - holding])
    if len(gaps := rows.with_gaps()):
        partly = np.modf(pool[:, gaps])[0]
        diagonal -= hessians[:, gaps] @ (partly * (1 - partly)).T
        sides -= np.array([partly, np.ceil(partly) - partly]) @ counts[gaps]
    sizes = np.zeros(0) if objective.n_classes else _sizes(at.gradients[0] * unit, counts)
    return PoolSums(sums[:n_outputs], hessian, diagonal, sums[n_outputs:], sides, sizes)


def sides_of(objective: Objective, rules: Sequence[Conjunction], rows: Rows) -> Floats:
    """(2, rules): the rows on which each holds in full, and fails."""
    outputs = rows.outputs(rules)
    return np.asarray(np.array([outputs == 1, outputs == 0]) @ objective.weights(rows)[0])


def _sizes(residuals: Floats, counts: Floats) -> Floats:
    squares = residuals**2
    places = (np.frexp(squares)[1] + 3 * N_SIZES // 4).clip(0, N_SIZES - 1) + N_SIZES * (
        residuals > 0
    )
    return np.array([np.bincount(places, w, 2 * N_SIZES) for w in (counts, counts * squares)])
