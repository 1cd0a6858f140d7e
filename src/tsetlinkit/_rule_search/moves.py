"""Adding, dropping and swapping rules, judged by the loss to second order."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.losses import Loss
from tsetlinkit._rule_search.objective import PoolSums, RuleSet, Solution, damping, regularised
from tsetlinkit._rule_search.problem import Conjunction
from tsetlinkit._rule_search.space import (
    FEWEST_JOINED,
    WEAK,
    RuleSpace,
    least_gains,
    n_passing,
    with_heavy_tails,
)

_SURE = 0.1
"""A class whose hessian in a rule is far below this adds no degree of freedom."""
_MOST_SCATTER = 2.0
_COPY = 1e-5
"""The share of a rule's variance that the others must leave unexplained."""
_HOPE = 1.15
"""A damped gain may be this much too low, so such a rule is tried too."""
_DAMPING_WITH_FLIPS = 0.15
_MERGERS, _MOST_MERGED = 100, 5


class RuleMove(NamedTuple):
    merit: float
    """The gain that is expected, less the price."""
    price: float
    """The gain that it must bring."""
    added: int | None
    """A position among the candidates."""
    dropped: tuple[int, ...]
    """Positions among the rules."""


def least_novelty(sizes: Floats, n_rows: float) -> Floats:
    """In a regression, two rules that differ on a few rows would fit just the oddest of those."""
    return np.minimum(min(FEWEST_JOINED, n_rows / 100), sizes * (1 - sizes / n_rows) / 5)


class RuleMoves:
    """Arrays are (outputs, rules, candidates), or have some of these axes."""

    def __init__(
        self,
        space: RuleSpace,
        loss: Loss,
        fit: Solution,
        candidates: Sequence[Conjunction],
        sums: PoolSums,
        penalty: float,
    ) -> None:
        self.model, self.candidates, self.dispersion = fit.model, candidates, fit.dispersion
        size = len(fit.model.rules)
        penalties = np.append(0, np.full(size - 1, penalty))
        self.inverse = np.linalg.inv(regularised(sums.hessian[:, :, :size], penalties))
        left = sums.gradient[:, :size] - penalties * fit.model.weights.T
        # How far the weight of each rule yields to a candidate, and what is left of that one.
        self.yields = self.inverse @ sums.hessian[:, :, size:]
        pulls = sums.gradient[:, size:] - np.einsum("kjc,kj->kc", self.yields, left)
        own = sums.diagonal[:, size:]
        novelty = np.maximum(
            own - np.einsum("kjc,kjc->kc", self.yields, sums.hessian[..., size:]), 0
        )
        self.is_copy = novelty.sum(axis=0) < _COPY * own.sum(axis=0)
        self.least_novelty = least_novelty(own[0], sums.diagonal[0, 0]) if loss.is_quadratic else 0
        self.is_copy |= novelty[0] < self.least_novelty
        self.novelty = novelty + (penalty or 1e-9 * own + 1e-300)
        self.new_weights = pulls / self.novelty
        self.pulls, self.is_damped = pulls, not loss.is_quadratic
        damped = (
            self.is_damped * damping(pulls) * (_DAMPING_WITH_FLIPS if fit.model.flip_rate else 1)
        )
        by_output = pulls**2 / (self.novelty + damped) / fit.dispersion
        self.gains = by_output.sum(axis=0)
        shares = self.novelty / self.novelty.sum(axis=0) if len(pulls) > 1 else 0
        self.statistics = (by_output * (1 - shares)).sum(axis=0)
        """Chi-squared gains: what one class wins from another does not count twice."""
        self.slack = self.inverse.diagonal(axis1=1, axis2=2)
        self.worths = (fit.model.weights.T**2 / self.slack).sum(axis=0) / fit.dispersion
        """What each rule gains beside the others."""
        self.signs = np.array([space.sign(rule) for rule in candidates])
        self.is_allowed = sums.sides[:, size:].min(axis=0) >= space.fewest_rows(
            candidates, sums.sides[0, 0]
        )
        self.has_room = size - 1 < space.constraints.max_rules and not fit.is_exact

        costs = np.array([space.cost(rule) for rule in (*fit.model.rules, *candidates)])
        hessians = np.hstack([1 / self.slack, novelty])
        freedom = np.maximum((hessians / (hessians + _SURE)).sum(axis=0) - 1, 1)
        prices = np.hsplit(self._prices(costs, freedom, hessians[0], sums), [size])
        (self.drop_prices, self.old_prices), (self.add_prices, self.new_prices) = prices
        self.promise = self.gains - costs[size:]
        """Whether or not there is room."""
        self.merits = np.full(len(candidates), -np.inf)
        """The best that each candidate does, as an addition or in a swap."""

    def _prices(self, costs: Floats, freedom: Floats, novelty: Floats, sums: PoolSums) -> Floats:
        """(2, pool): the gain that each must bring as a rule; and the same for swaps, in which
        the number of weights stays."""
        pool, size = [*self.model.rules, *self.candidates], len(self.model.rules)
        # Flipped labels mean sharp rules, and a faint one beside those is a shadow of them.
        counts = np.array([len(rule) == 1 and not self.model.flip_rate for rule in pool])
        is_weak = counts[:size] & (
            self.worths < WEAK * least_gains(costs[:size], freedom[:size], 1)
        )
        n_weak, uneven = int(is_weak.sum()), _unevenness(sums.spread, self.dispersion)
        new = size + np.flatnonzero(counts[size:] & ~self.is_copy & self.is_allowed)
        owners = np.array([pool[at][0].feature for at in new.tolist()])
        gains = self.statistics[new - size] / uneven[new]
        n_more = n_passing(gains, costs[new], freedom[new], owners, n_weak)
        ranks = n_weak + np.append(n_more + 1 - is_weak, np.full(len(pool) - size, max(n_more, 1)))
        prices = [least_gains(costs, freedom, ranks), least_gains(costs, 1.0, 1 + n_weak)]
        if sums.sizes.size:
            shares = sums.sides[0] / sums.sides[0, 0]
            # A rule that nearly repeats another is as small as their difference.
            spreads = novelty / sums.diagonal[0, 0], shares * (1 - shares)
            prices = list(map(partial(with_heavy_tails, sizes=sums.sizes), prices, spreads))
        return np.asarray(prices * uneven)

    def simple(self, least: float, n: int) -> list[RuleMove]:
        """The best few of each kind. A swap must gain `least` beside what the rules cost."""
        drops = self.drop_prices - self.worths
        moves = [
            RuleMove(drops[at], -self.drop_prices[at], None, (at,))
            for at in _best(drops[1:], n, first=1)
        ]
        if not len(self.candidates):
            return moves
        is_open = self.is_allowed & ~self.is_copy & (self.signs * self.new_weights[0] >= 0)
        additions = np.where(is_open, _HOPE**self.is_damped * self.gains - self.add_prices, -np.inf)
        # On few rows the damping is too harsh, so the best of these get a try after all others.
        plain = (self.pulls * self.new_weights).sum(axis=0) / self.dispersion
        may_pay = is_open & (additions <= 0) & (plain > self.add_prices)
        additions = np.where(may_pay, 0.1 * self.gains / self.add_prices, additions)
        if self.has_room:
            self.merits = additions
            moves += [
                RuleMove(additions[at], self.add_prices[at], at, ()) for at in _best(additions, n)
            ]
        if len(self.model.rules) == 1:
            return moves
        moved, slack = self._with_each()
        prices = least + self.new_prices - self.old_prices[1:, None]
        swaps = self.gains - (moved**2 / slack).sum(axis=0) / self.dispersion - prices
        final = self.new_weights[0] + (self.yields[0, 1:] / self.novelty[0]) * moved[0] / slack[0]
        freed = self.novelty[0] + self.yields[0, 1:] ** 2 / self.slack[0, 1:, None]
        swaps[(freed < self.least_novelty) | ~self.is_allowed | (self.signs * final < 0)] = -np.inf
        self.merits = np.maximum(self.merits, swaps.max(axis=0))
        for place in _best(swaps.ravel(), n):
            rule, at = divmod(place, len(self.candidates))
            moves.append(RuleMove(swaps[rule, at], prices[rule, at], at, (rule + 1,)))
        return moves

    def mergers(self, least: float, n: int) -> list[RuleMove]:
        """One candidate in the place of several rules, which are dropped one after another."""
        size = len(self.model.rules) - 1
        if size < 2 or not len(self.candidates):
            return []
        moved, slack = self._with_each()
        lost = (moved**2 / slack).sum(axis=0).min(axis=0) / self.dispersion
        rough = self.gains - lost
        tried = np.argsort(-np.where(self.is_allowed, rough, -np.inf), kind="stable")
        tried = tried[: min(self.is_allowed.sum(), max(8, _MERGERS // len(moved)))]
        each, yields = np.arange(len(tried)), self.yields[:, 1:, tried].transpose(0, 2, 1)
        weights = moved[:, :, tried].transpose(0, 2, 1)
        inverse = yields[..., None] * (yields / self.novelty[:, tried, None])[..., None, :]
        inverse += self.inverse[:, None, 1:, 1:]
        gains, prices = self.gains[tried], least + self.new_prices[tried]
        gone, moves = np.zeros((len(tried), size), dtype=bool), []
        for step in range(min(size, _MOST_MERGED)):
            slack = np.maximum(inverse.diagonal(axis1=2, axis2=3), 1e-300)
            lost = (
                np.where(gone, np.inf, (np.where(gone, 0, weights) ** 2 / slack).sum(axis=0))
                / self.dispersion
            )
            saved = (self.drop_prices if step else self.old_prices)[1:]
            at = (lost - saved).argmin(axis=1)
            gains, prices, gone[each, at] = gains - lost[each, at], prices - saved[at], True
            column = inverse[:, each, at]
            shares = column / slack[:, each, at, None]
            weights = weights - shares * weights[:, each, at, None]
            inverse = inverse - shares[..., None] * column[..., None, :]
            moves += [
                RuleMove(
                    gains[k] - prices[k],
                    prices[k],
                    int(tried[k]),
                    tuple((np.flatnonzero(gone[k]) + 1).tolist()),
                )
                for k in _best(gains - prices, n if step else 0)
            ]
        return moves

    def after(self, move: RuleMove) -> RuleSet:
        """With the weights that the quadratic loss gives."""
        rules, weights, inverse = self.model.rules, self.model.weights.T, self.inverse
        if (at := move.added) is not None:
            change = np.hstack([-self.yields[:, :, at], np.ones((len(weights), 1))])
            step = self.new_weights[:, [at]]
            if self.is_damped and not move.dropped:
                step = self.pulls[:, [at]] / (self.novelty + damping(self.pulls))[:, [at]]
            rules = (*rules, self.candidates[at])
            weights = np.pad(weights, ((0, 0), (0, 1))) + change * step
            inverse = np.pad(inverse, ((0, 0), (0, 1), (0, 1)))
            inverse += change[:, :, None] * change[:, None] / self.novelty[:, at, None, None]
        if gone := list(move.dropped):
            held = np.linalg.solve(inverse[:, gone][:, :, gone], weights[:, gone, None])
            weights = weights - (inverse[:, :, gone] @ held)[..., 0]
        kept = [at for at in range(len(rules)) if at not in gone]
        return RuleSet(tuple(rules[at] for at in kept), weights.T[kept], self.model.flip_rate)

    def _with_each(self) -> tuple[Floats, Floats]:
        """The weights of the rules and their variances, once each candidate is added."""
        yields = self.yields[:, 1:]
        moved = self.model.weights.T[:, 1:, None] - yields * self.new_weights[:, None]
        return moved, self.slack[:, 1:, None] + yields**2 / self.novelty[:, None]


def _best(merits: Floats, n: int, first: int = 0) -> list[int]:
    paying = np.flatnonzero(merits > 0)
    # Rounded, so that of equals the first wins whatever the order of a sum.
    order = np.argsort(-merits[paying].astype(np.float32), kind="stable")
    return (paying[order[:n]] + first).tolist()


def _unevenness(spread: Floats, dispersion: float) -> Floats:
    """How much more a rule's gradient varies than its hessian says, as it does where rows are
    heavy, or a quantity scatters widely."""
    shares = spread[0] / max(spread[0, 0], 1e-300)
    implied, *real = spread * (1 - 2 * shares) + shares**2 * spread[:, :1]
    by_weights, by_scatter = real / np.maximum(implied, 1e-300)
    # The scatter includes a rule's own effect, which must not count against it without end.
    return np.asarray(np.maximum(by_weights, (by_scatter / dispersion).clip(1, _MOST_SCATTER)))
