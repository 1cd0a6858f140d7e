"""Shapley values of strict rules."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import roots_legendre

from tsetlinkit._base.bits import AnyBits, Floats, RaggedArray
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain.attribution import CELLS_AT_ONCE, Attribution
from tsetlinkit._explain.reference import Reference, conditions_of
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column
from tsetlinkit._model.model import Model

_LOG_OF_ZERO = -1000.0
"""Finite, so that 0 times it is 0."""
_SHORT = 64


class Shapley(Attribution):
    """Exact Shapley values of AND-rules.

    Let a rule's condition on column j hold on the row (x_j = 0 or 1), and on the reference with
    probability q_j. Knowing the columns in S, the rule is worth its weight times the product of x_j
    over S and of q_j over the rest. Column i's Shapley value in that game is

        weight * (x_i - q_i) * integral from 0 to 1 of product over j != i of (q_j + t (x_j - q_j)).

    The integrand is a polynomial, so Gauss-Legendre quadrature gives it exactly. With P(t) the
    product over all j, it is P / (q_i + t (1 - q_i)) if condition i holds and P / (q_i (1 - t)) if
    it fails. So one P serves all of a rule's columns, and its logarithm is a matrix product.
    """

    method = "shapley"
    description = ""

    def __init__(self, model: Model, engine: Engine, frequencies: Floats) -> None:
        super().__init__(model, engine)
        self.conditions, self.clauses = conditions_of(model.clauses.literals, self.literal_inputs)
        self.chances = _chances(model.columns, self.conditions, frequencies)
        self.inputs = self.literal_inputs[self.conditions.items[self.conditions.starts[:-1]]]
        self.baseline = model.scores(model.clauses.bias)
        for clauses, parts in self._blocks(1):
            self.baseline = self.baseline + self.chances[parts].prod(axis=1) @ self.weights[clauses]

    def _cells_per_row(self) -> int:
        return len(self.conditions)

    def _of(self, bits: AnyBits) -> Floats:
        found = np.zeros((*self.shape, len(bits)))
        fails = ~self.engine.clause_outputs(Clauses.without_votes(self.conditions), bits).T.copy()
        for clauses, parts in self._blocks(max(len(bits), _SHORT, self.shape[1])):
            values = _shapley_values(fails[parts], self.chances[parts]).reshape(-1, len(bits))
            weights = np.repeat(self.weights[clauses], parts.shape[1], axis=0)
            add_by_input(found, self.inputs[parts.ravel()], weights, values)
        return found.transpose(2, 0, 1)

    def _blocks(self, depth: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int32]]]:
        """Some clauses of one length, and their conditions: few enough for `depth` numbers each."""
        lengths = np.diff(self.clauses.starts)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            step = max(1, CELLS_AT_ONCE // 4 // (length * depth))
            for clauses in np.split(alike, range(step, len(alike), step)):
                yield clauses, self.clauses.take(clauses).items.reshape(-1, length)


def add_by_input(found: Floats, inputs: NDArray[np.intp], weights: Floats, values: Floats) -> None:
    """Add to `found`, (inputs, scores, rows). The others have a line for each condition."""
    condition, score = np.nonzero(weights)
    cells, flat = inputs[condition] * found.shape[1] + score, found.reshape(-1, found.shape[2])
    is_reached = np.bincount(cells, minlength=len(flat)) > 0
    gather = weights[condition, score], (np.cumsum(is_reached)[cells] - 1, condition)
    flat[is_reached] += sparse.coo_array(gather, shape=(is_reached.sum(), len(values))) @ values


def _shapley_values(fails: NDArray[np.bool_], chances: Floats) -> Floats:
    """Like `fails`, (clauses, conditions, rows), for weights of 1."""
    t, node_weights = quadrature(_degree(fails, chances) // 2 + 1)
    q = chances[:, :, None]
    if_holds = q + t * (1 - q)
    log_holds, log_q = np.log(if_holds), np.log(q, out=np.full_like(q, _LOG_OF_ZERO), where=q > 0)
    log_all_hold = log_holds.sum(axis=1, keepdims=True)
    log_ratio = np.subtract(log_q + np.log1p(-t), log_holds, out=log_holds)
    product = node_weights * np.exp(
        log_all_hold + fails.transpose(0, 2, 1).astype(float) @ log_ratio
    )
    gains = ((1 - q) / if_holds) @ product.transpose(0, 2, 1)
    return np.where(fails, -(product @ (1 / (1 - t)))[:, None, :], gains)


def _degree(fails: NDArray[np.bool_], chances: Floats) -> int:
    """The integrand's, not counting terms that are too small for a float to tell.

    The factors of the conditions that hold multiply to the mean of t^K, where K of them fail on the
    reference. In a rule that lists thousands of rare words as absent, K is small: by Bernstein's
    inequality it passes the bound below with a chance under 1e-20.
    """
    if (degree := chances.shape[1] - 1) < _SHORT:
        return degree
    mean = (1 - chances).sum(axis=1).max()
    return min(degree, int(fails.sum(axis=1).max() + mean + 10 * mean**0.5 + 32))


@cache
def quadrature(n_nodes: int) -> tuple[Floats, Floats]:
    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


def _chances(columns: Sequence[Column], conditions: RaggedArray, frequencies: Floats) -> Floats:
    """How often each holds on the reference."""
    chances = frequencies[conditions.items[conditions.starts[:-1]]]
    if (several := np.flatnonzero(np.diff(conditions.starts) > 1)).size:
        failures = Reference(columns, frequencies).failures(conditions.take(several), 1)
        chances[several] = failures.toarray()[:, 0]
    return chances.clip(0, 1)
