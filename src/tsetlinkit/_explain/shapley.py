"""Exact Shapley values of AND-rules.

Let a rule's condition on column j hold on the row (x_j = 0 or 1), and on the reference with
probability q_j. Knowing the columns in S, the rule is worth its weight times the product of x_j
over S and of q_j over the rest. Column i's Shapley value in that game is

    weight * (x_i - q_i) * integral from 0 to 1 of the product over j != i of (q_j + t (x_j - q_j)).

The integrand is a polynomial, so Gauss-Legendre quadrature gives it exactly. With P(t) the product
over all j, it is P / (q_i + t (1 - q_i)) if condition i holds and P / (q_i (1 - t)) if it fails. So
one P serves all of a rule's columns, and its logarithm is a matrix product.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import roots_legendre

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.lists import RaggedArray
from tsetlinkit._explain.attribution import CELLS_AT_ONCE, Attribution, Floats
from tsetlinkit._explain.model import Model
from tsetlinkit._model.columns import BLANK
from tsetlinkit._rules.terms import Term

_LOG_OF_ZERO = -1000.0
"""Finite, so that 0 times it is 0."""
_SHORT = 64


class Shapley(Attribution):
    method = "shapley"
    description = ""

    def __init__(self, model: Model, literal_shares: Floats) -> None:
        super().__init__(model)
        self.conditions, self.clauses = _conditions(model)
        self.chances = _chances(model, self.conditions, literal_shares)
        self.inputs = model.literal_inputs[self.conditions.items[self.conditions.starts[:-1]]]
        self.baseline = model.target.scores(model.voter.bias)
        for clauses, parts in self._blocks(1):
            self.baseline = self.baseline + self.chances[parts].prod(axis=1) @ self.weights[clauses]

    def _cells_per_row(self) -> int:
        return len(self.conditions)

    def _of(self, bits: AnyBits) -> Floats:
        n_inputs, n_scores = self.shape
        found = np.zeros((n_inputs * n_scores, len(bits)))
        fails = ~self.model.engine.clause_outputs(self.conditions, bits).T.copy()
        for clauses, parts in self._blocks(max(len(bits), _SHORT, n_scores)):
            shares = _shares(fails[parts], self.chances[parts]).reshape(-1, len(bits))
            weights = np.repeat(self.weights[clauses], parts.shape[1], axis=0)
            part, score = np.nonzero(weights)
            cells = self.inputs[parts.ravel()[part]] * n_scores + score
            gather = weights[part, score], (cells, part)
            found += sparse.coo_array(gather, shape=(len(found), len(shares))) @ shares
        return found.T.reshape(len(bits), n_inputs, n_scores)

    def _blocks(self, depth: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int32]]]:
        """Some clauses of one length, and their conditions: few enough for `depth` numbers each."""
        lengths = np.diff(self.clauses.starts)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            step = max(1, CELLS_AT_ONCE // 4 // (length * depth))
            for clauses in np.split(alike, range(step, len(alike), step)):
                yield clauses, self.clauses.take(clauses).items.reshape(-1, length)


def _shares(fails: NDArray[np.bool_], chances: Floats) -> Floats:
    """Like `fails`, (clauses, conditions, rows), for weights of 1."""
    t, node_weights = _quadrature(_degree(fails, chances) // 2 + 1)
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
def _quadrature(n_nodes: int) -> tuple[Floats, Floats]:
    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


def _conditions(model: Model) -> tuple[RaggedArray, RaggedArray]:
    """The literals of each distinct thing asked of an input column, and what each clause asks."""
    clauses, n_literals = model.voter.literals, len(model.literal_inputs)
    several: dict[tuple[int, ...], int] = {}
    asked = []
    for clause in range(len(clauses)):
        literals = clauses[clause]
        literals = literals[model.literal_inputs[literals].argsort(kind="stable")]
        inputs = model.literal_inputs[literals]
        if (same := inputs[1:] == inputs[:-1]).any():
            ends, listed = (np.flatnonzero(~same) + 1).tolist(), literals.tolist()
            groups = (tuple(listed[a:b]) for a, b in pairwise([0, *ends, len(listed)]))
            numbers = [
                several.setdefault(group, n_literals + len(several)) if group[1:] else group[0]
                for group in groups
            ]
            literals = np.array(numbers, dtype=np.int32)
        asked.append(literals)
    items = np.concatenate([np.zeros(0, dtype=np.int32), *asked])
    used = np.zeros(n_literals + len(several), dtype=bool)
    used[items] = True
    alone = [(literal,) for literal in np.flatnonzero(used[:n_literals]).tolist()]
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    return RaggedArray.joined([*alone, *several]), RaggedArray.of(
        list(map(len, asked)), renumbered[items]
    )


def _chances(model: Model, conditions: RaggedArray, literal_shares: Floats) -> Floats:
    """How often each holds on the reference. In a filled cell, words and parts are independent."""
    chances = literal_shares[conditions.items[conditions.starts[:-1]]]
    case_shares = cache(lambda at: model.case_shares(at, literal_shares).tolist())
    blanks = {column.name: at for at, column in enumerate(model.columns) if column.part == BLANK}
    for condition in np.flatnonzero(np.diff(conditions.starts) > 1).tolist():
        term = model.space.term(conditions[condition].tolist()) or {}
        if term and (blank := blanks.get(model.columns[min(term)].name)) is not None:
            chances[condition] = _chance_of_words(term, blank, lambda at: case_shares(at)[1])
            continue
        shares = [sum(case_shares(at)[case] for case in cases) for at, cases in term.items()]
        filled = [1 - case_shares(at)[-1] for at in term]
        chances[condition] = math.prod(shares) / (math.prod(filled[1:]) or 1) if term else 0
    return chances.clip(0, 1)


def _chance_of_words(term: Term, blank: int, share: Callable[[int], float]) -> float:
    """In a text column that can be empty. `share` is how often a column's bit is true."""
    words = {at: 1 in cases for at, cases in term.items() if at != blank}
    empty, may_be = share(blank), term.get(blank, {0, 1})
    if_filled = (share(at) / (1 - empty or 1) for at in words)
    filled = math.prod(
        q if has else 1 - q for q, has in zip(if_filled, words.values(), strict=True)
    )
    return (0 in may_be) * (1 - empty) * filled + (1 in may_be and not any(words.values())) * empty
