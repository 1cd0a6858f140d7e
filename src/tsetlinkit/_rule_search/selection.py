"""What the search needs to know about the bits, as arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky
from threadpoolctl import threadpool_limits

from tsetlinkit._base.bits import AnyBits, RaggedArray, Words, unpack
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._model.metrics import Floats
from tsetlinkit._rule_search.objective import LossSums, WeightedLoss, signed_minimum
from tsetlinkit._rule_search.space import CONFLICT
from tsetlinkit._rule_search.weights import Clause, WeightedClauses


class FeatureIndex:
    def __init__(self, columns: Sequence[Column], directions: Sequence[int]) -> None:
        """A direction is +1 if the column may only raise the score, -1 if only lower it, or 0."""
        self.columns, self.directions = columns, directions
        widths = np.array([column.n_bits for column in columns])
        self.n_bits = int(widths.sum())
        self.first_bits = np.array(first_bits(columns)[:-1])
        column_of = np.repeat(np.arange(len(columns)), widths)
        self.column_of = np.tile(column_of, 2)
        """Per literal."""

        def each_bit(values: Sequence[int]) -> NDArray[np.intp]:
            return np.array(values, dtype=np.intp)[column_of]

        bit = np.arange(self.n_bits)
        values_end = (
            each_bit([column.n_value_bits for column in columns]) + self.first_bits[column_of]
        )
        is_value = bit < values_end
        is_category = is_value & (each_bit([c.kind == "category" for c in columns]) > 0)
        self.is_ordered = is_value & ~is_category
        rising = each_bit(directions) * self.is_ordered
        self.signs = np.concatenate([rising, -rising])
        """Per literal, the sign that it forces on the weight of its clause."""

    def sign(self, clause: Clause) -> int:
        forced = set(self.signs[list(clause)].tolist()) - {0}
        return CONFLICT if len(forced) > 1 else sum(forced)

    def clause_signs(self, clauses: Sequence[Clause]) -> NDArray[np.int8]:
        if not self.signs.any():
            return np.zeros(len(clauses), dtype=np.int8)
        return np.array(list(map(self.sign, clauses)), dtype=np.int8)

    def tightened(self, clauses: RaggedArray, max_conditions: float) -> list[Clause]:
        """The distinct clauses that are short enough and can be monotonic, less implied bounds."""
        owner = np.repeat(np.arange(len(clauses)), np.diff(clauses.starts))
        literals = clauses.items
        column, negated = self.column_of[literals], literals >= self.n_bits
        ordered = self.is_ordered[literals % self.n_bits]
        alike = ordered[1:] & ordered[:-1] & (np.diff(owner) == 0) & (np.diff(column) == 0)
        alike &= negated[1:] == negated[:-1]
        implied = np.where(negated, np.append(False, alike), np.append(alike, False))[: len(owner)]
        owner, literals, column = owner[~implied], literals[~implied], column[~implied]
        pairs = np.unique(owner * len(self.columns) + column)
        n_conditions = np.bincount(pairs // len(self.columns), minlength=len(clauses))
        starts, items = (
            np.searchsorted(owner, np.arange(len(clauses) + 1)).tolist(),
            literals.tolist(),
        )
        short = np.flatnonzero((n_conditions > 0) & (n_conditions <= max_conditions)).tolist()
        distinct = dict.fromkeys(tuple(items[starts[j] : starts[j + 1]]) for j in short)
        if not self.signs.any():
            return list(distinct)
        return [clause for clause in distinct if self.sign(clause) != CONFLICT]


_CELLS_AT_ONCE = 1 << 18
_LEAST_CURVATURE = 1e-9


def quadratic_loss(
    engine: Engine, bits: AnyBits, loss: WeightedLoss, fit: WeightedClauses
) -> LossSums:
    masks = engine.clause_masks(RaggedArray.joined(fit.clauses), bits)
    scores = np.repeat(fit.intercept[:, None], len(bits), axis=1)
    engine.add_scores(masks, fit.weights, scores)
    (gradients, hessians), value = loss.derivatives(scores), loss.value(scores)
    gradient = np.vstack([gradients.sum(axis=1), engine.masked_sums(masks, gradients)])
    return LossSums(value, gradient, _grams(masks, hessians), 2 * value, len(bits))


def _grams(masks: Words, curvatures: Floats) -> Floats:
    """(len(curvatures), 1 + masks, 1 + masks), with first a mask of all rows."""
    size, roots = 1 + len(masks), np.sqrt(curvatures)
    grams, n_words = np.zeros((len(curvatures), size, size)), max(4, _CELLS_AT_ONCE // size // 64)
    with threadpool_limits(1, "blas"):  # threads would reorder the sums
        for first in range(0, masks.shape[1], n_words):
            own = roots[:, 64 * first : 64 * (first + n_words)]
            firing = np.ones((size, own.shape[1]), dtype=bool)
            firing[1:] = unpack(masks[:, first : first + n_words].copy(), own.shape[1])
            for gram, root in zip(grams, own, strict=True):
                block = firing * root
                gram += block @ block.T
    return grams


def newton_step(
    fit: WeightedClauses, sums: LossSums, penalties: Floats, signs: NDArray[np.int8]
) -> WeightedClauses:
    """The least of the quadratic loss plus penalty * weight^2 / 2, with weights of these signs."""
    ridge, signs = np.append(_LEAST_CURVATURE, penalties), np.append(0, signs)
    start = np.vstack([fit.intercept, fit.weights])
    moved = np.empty_like(start)
    with threadpool_limits(1, "blas"):
        roots = [cholesky(gram + np.diag(ridge), lower=True) for gram in sums.hessian]
        for output in range(start.shape[1]):
            gram, root = sums.hessian[output % len(roots)], roots[output % len(roots)]
            pull = sums.gradient[:, output] + gram @ start[:, output]
            moved[:, output] = cho_solve((root, True), pull)
            if (signs * moved[:, output] < 0).any():
                moved[:, output] = signed_minimum(root, pull, signs)
    return WeightedClauses(fit.clauses, moved[1:].copy(), moved[0])


MOST_RULES = 200
"""With max_rules=None, in a merge or on partitions. What travels grows with the square of this."""
_MOVES_PER_RULE = 3
_FIRST_PRICE, _FURTHER_PRICE = 1.0, 2.5
"""The gain that a rule must bring, and each further column in it. Its site has tested it."""
LEAST_GAIN = 0.5
COPY = 0.95
"""A clause this like a chosen rule is not added."""
PENALTIES, _SHRINKAGE = (1.0, 10.0), 8.0
_PRICE_OF_A_COPY = 4.0

Choice = list[int]
"""Positions among the clauses."""


def price_of(layout: FeatureIndex, clause: Clause) -> float:
    return _FIRST_PRICE + _FURTHER_PRICE * (len(set(layout.column_of[list(clause)])) - 1)


def penalty_for(weights: Floats, noise: float) -> float:
    """Large weights, (clauses, outputs), mean clean data, which needs little shrinking."""
    spread = np.sum(weights**2) / len(weights) * min(weights.shape[1], 2)
    least, most = PENALTIES
    return float(min(noise * max(_SHRINKAGE / spread, least), most))


def eased(penalty: float, weights: Floats, noise: float) -> Floats:
    """A strong rule is shrunk less: as if it had copies, each of which is worth a price."""
    n_copies = np.sqrt(penalty * np.square(weights).sum(axis=1) / noise / _PRICE_OF_A_COPY)
    return np.asarray(penalty / np.maximum(n_copies, 1))


def chosen_from(
    layout: FeatureIndex, pool: WeightedClauses, sums: LossSums, max_rules: int | None
) -> WeightedClauses:
    """The best rules of the pool, if the sites can be asked nothing more.

    The deviance of `sums` is the dispersion times their weight, whatever the loss.
    """
    penalty, choice, dispersion = PENALTIES[1], Choice(), sums.deviance / sums.weight
    for _ in range(2):  # the first time tells how large the weights are
        selection = Selection(layout, pool, sums, penalty)
        choice = selection.path(choice, int(max_rules or MOST_RULES))[-1]
        if (weights := selection.fit(choice).weights).any():
            penalty = penalty_for(weights, dispersion)
    return selection.fit(choice, eased(penalty, weights, dispersion))


class Selection:
    def __init__(
        self, layout: FeatureIndex, pool: WeightedClauses, sums: LossSums, penalty: float
    ) -> None:
        """`pool` has every clause to choose from, and `sums` were taken at its weights."""
        self.pool, self.sums, self.penalty = pool, sums, penalty
        self.dispersion = sums.deviance / sums.weight
        self.prices = np.array([price_of(layout, clause) for clause in pool.clauses])
        self.signs = layout.clause_signs(pool.clauses)
        # With the intercept solved for, and one curvature so that the outputs share the algebra.
        gram = sums.hessian.mean(axis=0)
        shares = gram[1:, 0] / gram[0, 0]
        spread = gram[1:, 1:] - np.outer(shares, gram[0, 1:])
        self._pull = sums.gradient[1:] - np.outer(shares, sums.gradient[0]) + spread @ pool.weights
        self._gram = spread + penalty * np.eye(len(spread))
        sizes = np.sqrt(np.maximum(spread.diagonal(), 0))
        self._is_copy = abs(spread) > COPY * np.outer(sizes, sizes)

    def path(self, start: Choice, max_rules: int) -> list[Choice]:
        """The start, and the choice after each addition, swap or removal that pays."""
        path, barred = [start], np.zeros(len(self.prices), dtype=bool)
        while len(path) <= _MOVES_PER_RULE * max_rules and len(barred):
            if (moved := self._moved(path[-1], max_rules, barred)) is None:
                break
            path.append(moved)
        return path

    def fit(self, choice: Choice, penalties: Floats | None = None) -> WeightedClauses:
        """The best weights."""
        kept, pool, sums = np.array([-1, *choice]) + 1, self.pool, self.sums
        left_out = np.vstack([pool.intercept, pool.weights])
        left_out[kept] = 0
        slopes = sums.gradient[kept]
        slopes = slopes + (sums.hessian[:, kept] @ left_out.T[..., None])[..., 0].T
        return newton_step(
            WeightedClauses(
                [pool.clauses[at] for at in choice], pool.weights[choice], pool.intercept
            ),
            replace(sums, gradient=slopes, hessian=sums.hessian[:, kept[:, None], kept]),
            np.full(len(choice), self.penalty) if penalties is None else penalties,
            self.signs[choice],
        )

    def _moved(self, choice: Choice, max_rules: int, barred: np.ndarray) -> Choice | None:
        inverse = np.linalg.inv(self._gram[np.ix_(choice, choice)])
        weights, slack = inverse @ self._pull[choice], inverse.diagonal()
        wrong_way = -self.signs[choice] * weights[:, 0]
        if wrong_way.max(initial=0) > 0:
            barred[choice[wrong_way.argmax()]] = True  # or it might come and go for ever
            return [at for at in choice if not barred[at]]

        # How each chosen weight yields to each clause; and what is left of that clause's pull.
        yields = inverse @ self._gram[choice]
        pulls = self._pull - self._gram[choice].T @ weights
        novelty = self._gram.diagonal() - np.einsum("ij,ij->j", self._gram[choice], yields)
        sizes, squares = np.square(weights).sum(axis=1), np.square(pulls).sum(axis=1)
        removals = self.prices[choice] - sizes / slack / self.dispersion
        if removals.max(initial=0) > 0:
            return [at for at in choice if at != choice[removals.argmax()]]

        closed, copies = barred.copy(), self._is_copy[choice]
        closed[choice] = True
        n_copied = copies.sum(axis=0)
        if len(choice) < max_rules:
            additions = self._merits(squares, novelty, pulls[:, 0], closed | (n_copied > 0))
            if additions.max() > 0:
                return [*choice, int(additions.argmax())]
        swaps = removals[:, None] + self._merits(
            squares + yields * (2 * weights @ pulls.T + yields * sizes[:, None]),
            novelty + yields**2 / slack[:, None],
            pulls[:, 0] + yields * weights[:, :1],
            closed | (n_copied > copies),
        )
        if swaps.max(initial=0) <= LEAST_GAIN:
            return None
        place, new = divmod(int(swaps.argmax()), len(closed))
        return [*choice[:place], new, *choice[place + 1 :]]

    def _merits(self, squares: Floats, novelty: Floats, pull: Floats, closed: np.ndarray) -> Floats:
        gains = squares / np.maximum(novelty, self.penalty) / self.dispersion
        return np.where(closed | (self.signs * pull < 0), -np.inf, gains - self.prices)
