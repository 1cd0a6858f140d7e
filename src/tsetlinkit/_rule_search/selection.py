"""Choosing among the rules of several models, by the quadratic loss that their summaries give."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky

from tsetlinkit._base.bits import AnyBits, Floats, RaggedArray, Words, unpack
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.clauses import Clause, Clauses
from tsetlinkit._model.columns import Column, bit_columns, first_bits
from tsetlinkit._rule_search.objective import LossSums, WeightedLoss, signed_minimum
from tsetlinkit._rule_search.problem import one_thread
from tsetlinkit._rule_search.space import CONFLICT
from tsetlinkit._rule_search.weights import WeightedClauses

_CELLS_AT_ONCE = 1 << 18
_INTERCEPT_RIDGE = 1e-9
MOST_RULES = 200
"""With max_rules=None, in a merge or on partitions. What travels grows with the square of this."""
_MOVES_PER_RULE = 3
_RULE_PENALTY, _COLUMN_PENALTY = 1.0, 2.5
"""The gain that a rule must bring, and each further column in it. Its partition has tested it."""
_LEAST_GAIN = 0.5
_COPY = 0.95
"""A clause this like a chosen rule is not added."""
_RIDGES, _SHRINKAGE = (1.0, 10.0), 8.0
_COPY_PENALTY = 4.0
_Choice = list[int]
"""Positions among the clauses."""


class FeatureIndex:
    """The column of each literal, and the sign that monotonic columns force on it."""

    def __init__(self, columns: Sequence[Column], directions: Sequence[int]) -> None:
        """A direction is +1 if the column may only raise the score, -1 if only lower it, or 0."""
        self.columns, self.directions = columns, directions
        column_of = bit_columns(columns)
        self.n_bits = len(column_of)
        self.column_of = np.tile(column_of, 2)
        """Per literal."""
        places = np.arange(self.n_bits) - np.array(first_bits(columns))[column_of]
        n_ordered = np.array([one.n_value_bits * (one.kind != "category") for one in columns])
        self.is_ordered = places < n_ordered[column_of]
        """Per bit: whether it is a threshold or a flag, and not a category or `is missing`."""
        rising = np.array(directions, dtype=np.intp)[column_of] * self.is_ordered
        self.signs = np.concatenate([rising, -rising])
        """Per literal, the sign that it forces on the weight of its clause."""

    def sign(self, clause: Clause) -> int:
        forced = set(self.signs[list(clause)].tolist()) - {0}
        return CONFLICT if len(forced) > 1 else sum(forced)

    def clause_signs(self, clauses: Sequence[Clause]) -> NDArray[np.int8]:
        if not self.signs.any():
            return np.zeros(len(clauses), dtype=np.int8)
        return np.array(list(map(self.sign, clauses)), dtype=np.int8)


def clause_loss_sums(
    engine: Engine, bits: AnyBits, loss: WeightedLoss, fit: WeightedClauses
) -> LossSums:
    """For a summary. Partitions add up only if they share one scale of row weights, and of y."""
    masks = engine.clause_masks(Clauses.without_votes(RaggedArray.joined(fit.clauses)), bits)
    scores = np.repeat(fit.intercept[:, None], len(bits), axis=1)
    engine.add_scores(masks, fit.weights, scores)
    (gradients, hessians), value = loss.derivatives(scores), loss.value(scores)
    gradient = np.vstack([gradients.sum(axis=1), engine.masked_sums(masks, gradients)])
    return LossSums(value, gradient, _grams(masks, hessians), 2 * value, len(bits))


def chosen_from(
    index: FeatureIndex, pool: WeightedClauses, sums: LossSums, max_rules: int | None
) -> WeightedClauses:
    """The best rules of the pool, if the partitions can be asked nothing more.

    The deviance of `sums` is the dispersion times their weight, whatever the loss.
    """
    ridge, choice = _RIDGES[1], _Choice()
    for _ in range(2):  # the first time tells how large the weights are
        selection = _Selection(index, pool, sums, ridge)
        choice = selection.improved(choice, int(max_rules or MOST_RULES))
        if (weights := selection.fit(choice).weights).any():
            ridge = _ridge_for(weights, selection.dispersion)
    return selection.fit(choice, _eased(ridge, weights, selection.dispersion))


def newton_step(
    fit: WeightedClauses, sums: LossSums, ridges: Floats, signs: NDArray[np.int8]
) -> WeightedClauses:
    """The least of the quadratic loss plus ridge * weight^2 / 2, with weights of these signs."""
    ridges, signs = np.append(_INTERCEPT_RIDGE, ridges), np.insert(signs, 0, 0)
    start = np.vstack([fit.intercept, fit.weights])
    moved = np.empty_like(start)
    with one_thread():
        for output, gram in enumerate(sums.hessian):
            root = cholesky(gram + np.diag(ridges), lower=True)
            pull = sums.gradient[:, output] + gram @ start[:, output]
            moved[:, output] = cho_solve((root, True), pull)
            if (signs * moved[:, output] < 0).any():
                moved[:, output] = signed_minimum(root, pull, signs)
    return WeightedClauses(fit.clauses, moved[1:].copy(), moved[0])


class _Selection:
    def __init__(
        self, index: FeatureIndex, pool: WeightedClauses, sums: LossSums, ridge: float
    ) -> None:
        """`pool` has every clause to choose from, and `sums` were taken at its weights."""
        self.pool, self.sums, self.ridge = pool, sums, ridge
        self.dispersion = sums.scatter / sums.weight
        self.penalties = np.array([_penalty_of(index, clause) for clause in pool.clauses])
        self.signs = index.clause_signs(pool.clauses)
        # With the intercept solved for, and one hessian so that the outputs share the algebra.
        gram = sums.hessian.mean(axis=0)
        fractions = gram[1:, 0] / gram[0, 0]
        spread = gram[1:, 1:] - np.outer(fractions, gram[0, 1:])
        self._pull = (
            sums.gradient[1:] - np.outer(fractions, sums.gradient[0]) + spread @ pool.weights
        )
        self._gram = spread + ridge * np.eye(len(spread))
        sizes = np.sqrt(np.maximum(spread.diagonal(), 0))
        self._is_copy = abs(spread) > _COPY * np.outer(sizes, sizes)

    def improved(self, choice: _Choice, max_rules: int) -> _Choice:
        """After each addition, swap or removal that pays."""
        barred = np.zeros(len(self.penalties), dtype=bool)
        for _ in range(_MOVES_PER_RULE * max_rules if len(barred) else 0):
            if (moved := self._moved(choice, max_rules, barred)) is None:
                break
            choice = moved
        return choice

    def fit(self, choice: _Choice, ridges: Floats | None = None) -> WeightedClauses:
        """The best weights."""
        kept, pool, sums = np.array([-1, *choice]) + 1, self.pool, self.sums
        left_out = np.vstack([pool.intercept, pool.weights])
        left_out[kept] = 0
        gradients = sums.gradient[kept]
        gradients = gradients + (sums.hessian[:, kept] @ left_out.T[..., None])[..., 0].T
        return newton_step(
            WeightedClauses(
                [pool.clauses[at] for at in choice], pool.weights[choice], pool.intercept
            ),
            replace(sums, gradient=gradients, hessian=sums.hessian[:, kept[:, None], kept]),
            np.full(len(choice), self.ridge) if ridges is None else ridges,
            self.signs[choice],
        )

    def _moved(self, choice: _Choice, max_rules: int, barred: np.ndarray) -> _Choice | None:
        inverse = np.linalg.inv(self._gram[np.ix_(choice, choice)])
        weights, variances = inverse @ self._pull[choice], inverse.diagonal()
        wrong_way = -self.signs[choice] * weights[:, 0]
        if wrong_way.max(initial=0) > 0:
            barred[choice[wrong_way.argmax()]] = True  # or it might come and go for ever
            return [at for at in choice if not barred[at]]

        # How each chosen weight yields to each clause; and what is left of that clause's pull.
        yields = inverse @ self._gram[choice]
        pulls = self._pull - self._gram[choice].T @ weights
        novelty = self._gram.diagonal() - np.einsum("ij,ij->j", self._gram[choice], yields)
        sizes, squares = np.square(weights).sum(axis=1), np.square(pulls).sum(axis=1)
        removals = self.penalties[choice] - sizes / variances / self.dispersion
        if removals.max(initial=0) > 0:
            return [at for at in choice if at != choice[removals.argmax()]]

        closed, copies = barred.copy(), self._is_copy[choice]
        closed[choice] = True
        n_copied = copies.sum(axis=0)
        if len(choice) < max_rules:
            additions = self._net_gains(squares, novelty, pulls[:, 0], closed | (n_copied > 0))
            if additions.max() > 0:
                return [*choice, int(additions.argmax())]
        swaps = removals[:, None] + self._net_gains(
            squares + yields * (2 * weights @ pulls.T + yields * sizes[:, None]),
            novelty + yields**2 / variances[:, None],
            pulls[:, 0] + yields * weights[:, :1],
            closed | (n_copied > copies),
        )
        if swaps.max(initial=0) <= _LEAST_GAIN:
            return None
        place, new = divmod(int(swaps.argmax()), len(closed))
        return [*choice[:place], new, *choice[place + 1 :]]

    def _net_gains(
        self, squares: Floats, novelty: Floats, pull: Floats, closed: np.ndarray
    ) -> Floats:
        gains = squares / np.maximum(novelty, self.ridge) / self.dispersion
        return np.where(closed | (self.signs * pull < 0), -np.inf, gains - self.penalties)


def _grams(masks: Words, hessians: Floats) -> Floats:
    """(outputs, 1 + masks, 1 + masks), with first a mask of all rows."""
    size, roots = 1 + len(masks), np.sqrt(hessians)
    grams, n_words = np.zeros((len(hessians), size, size)), max(4, _CELLS_AT_ONCE // size // 64)
    with one_thread():
        for first in range(0, masks.shape[1], n_words):
            own = roots[:, 64 * first : 64 * (first + n_words)]
            firing = np.ones((size, own.shape[1]), dtype=bool)
            firing[1:] = unpack(masks[:, first : first + n_words].copy(), own.shape[1])
            for gram, root in zip(grams, own, strict=True):
                block = firing * root
                gram += block @ block.T
    return grams


def _penalty_of(index: FeatureIndex, clause: Clause) -> float:
    return _RULE_PENALTY + _COLUMN_PENALTY * (len(set(index.column_of[list(clause)])) - 1)


def _ridge_for(weights: Floats, dispersion: float) -> float:
    """Large weights, (clauses, outputs), mean clean data, which needs little shrinking."""
    spread = np.sum(weights**2) / len(weights) * min(weights.shape[1], 2)
    least, most = _RIDGES
    return float(min(dispersion * max(_SHRINKAGE / spread, least), most))


def _eased(ridge: float, weights: Floats, dispersion: float) -> Floats:
    """A strong rule is shrunk less: as if it had copies, each of which is worth a penalty."""
    n_copies = np.sqrt(ridge * np.square(weights).sum(axis=1) / dispersion / _COPY_PENALTY)
    return np.asarray(ridge / np.maximum(n_copies, 1))
