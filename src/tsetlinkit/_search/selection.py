"""Choosing among the rules of several models, by the quadratic loss that their summaries give."""

from dataclasses import replace

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._search.layout import Clause, Layout
from tsetlinkit._search.pooled import LossSums, newton_step
from tsetlinkit._search.problem import Fit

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


def price_of(layout: Layout, clause: Clause) -> float:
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


def chosen_from(layout: Layout, pool: Fit, sums: LossSums, max_rules: int | None) -> Fit:
    """The best rules of the pool, if the sites can be asked nothing more."""
    penalty, choice = PENALTIES[1], Choice()
    for _ in range(2):  # the first time tells how large the weights are
        selection = Selection(layout, pool, sums, penalty)
        choice = selection.path(choice, int(max_rules or MOST_RULES))[-1]
        if (weights := selection.fit(choice).weights).any():
            penalty = penalty_for(weights, sums.noise)
    return selection.fit(choice, eased(penalty, weights, sums.noise))


class Selection:
    def __init__(self, layout: Layout, pool: Fit, sums: LossSums, penalty: float) -> None:
        """`pool` has every clause to choose from, and `sums` were taken at its weights."""
        self.pool, self.sums, self.penalty = pool, sums, penalty
        self.prices = np.array([price_of(layout, clause) for clause in pool.clauses])
        self.signs = layout.clause_signs(pool.clauses)
        # With the intercept solved for, and one curvature so that the outputs share the algebra.
        gram = sums.grams.mean(axis=0)
        shares = gram[1:, 0] / gram[0, 0]
        spread = gram[1:, 1:] - np.outer(shares, gram[0, 1:])
        self._pull = sums.slopes[1:] - np.outer(shares, sums.slopes[0]) + spread @ pool.weights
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

    def fit(self, choice: Choice, penalties: Floats | None = None) -> Fit:
        """The best weights."""
        kept, pool, sums = np.array([-1, *choice]) + 1, self.pool, self.sums
        left_out = np.vstack([pool.intercept, pool.weights])
        left_out[kept] = 0
        slopes = sums.slopes[kept]
        slopes = slopes + (sums.grams[:, kept] @ left_out.T[..., None])[..., 0].T
        return newton_step(
            Fit([pool.clauses[at] for at in choice], pool.weights[choice], pool.intercept),
            replace(sums, slopes=slopes, grams=sums.grams[:, kept[:, None], kept]),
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
        removals = self.prices[choice] - sizes / slack / self.sums.noise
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
        gains = squares / np.maximum(novelty, self.penalty) / self.sums.noise
        return np.where(closed | (self.signs * pull < 0), -np.inf, gains - self.prices)
