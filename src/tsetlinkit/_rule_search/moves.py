"""Adding, dropping and swapping rules, judged by the loss to second order.

A candidate's *pull* and *novelty* are its gradient and hessian once the weights of the model's
rules adjust to it. Its gain is pull^2 / novelty / dispersion, and must beat a complexity penalty.
"""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.losses import Loss
from tsetlinkit._rule_search.objective import (
    PoolSums,
    RuleSet,
    Solution,
    damping,
    regularised,
    ridges_of,
)
from tsetlinkit._rule_search.problem import Conjunction, are_lines, is_line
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
"""The fraction of a rule's variance that the others must leave unexplained."""
_LINE_NOVELTY = 0.02
"""The same for a line among log-odds; and in regression, of the rows that other rules need."""
_NEARLY = 0.88
"""Of a line's gain. On an even trend, the best step has three quarters."""
_HOPE = 1.15
"""A damped gain may be this much too low, so such a rule is tried too."""
_DAMPING_WITH_FLIPS = 0.15
_DAMPING_OF_LINES = 0.4, 0.1
"""Few rows see a line's whole rise. The second is for many classes."""
_MERGERS, _MOST_MERGED = 100, 5


class RuleMove(NamedTuple):
    net_gain: float
    """The gain that is expected, less the penalty."""
    penalty: float
    """The gain that it must bring."""
    added: int | None
    """A position among the candidates."""
    dropped: tuple[int, ...]
    """Positions among the rules."""


def least_novelty(rules: Sequence[Conjunction], sizes: Floats, n_rows: float) -> Floats:
    """In a regression, two rules that differ on a few rows would fit just the oddest of those.
    Lines differ by a little on many."""
    least = np.minimum(min(FEWEST_JOINED, n_rows / 100), sizes * (1 - sizes / n_rows) / 5)
    return np.asarray(least * np.where(are_lines(rules), _LINE_NOVELTY, 1))


class RuleMoves:
    """Arrays are (outputs, rules, candidates), or have some of these axes."""

    def __init__(
        self,
        space: RuleSpace,
        loss: Loss,
        fit: Solution,
        candidates: Sequence[Conjunction],
        sums: PoolSums,
        ridge: float,
    ) -> None:
        self.model, self.candidates, self.dispersion = fit.model, candidates, fit.dispersion
        size, sloping = len(fit.model.rules), are_lines(candidates)
        ridges = ridges_of(fit.model.rules, ridge)
        self.inverse = np.linalg.inv(regularised(sums.hessian[:, :, :size], ridges))
        left = sums.gradient[:, :size] - ridges * fit.model.weights.T
        # How far the weight of each rule yields to a candidate, and what is left of that one.
        self.yields = self.inverse @ sums.hessian[:, :, size:]
        pulls = sums.gradient[:, size:] - np.einsum("kjc,kj->kc", self.yields, left)
        own = sums.diagonal[:, size:]
        explained = np.einsum("kjc,kjc->kc", self.yields, sums.hessian[..., size:])
        novelty = np.maximum(own - explained, 0)
        self.is_copy = novelty.sum(axis=0) < _COPY * own.sum(axis=0)
        self.least_novelty = (
            least_novelty(candidates, own[0], sums.diagonal[0, 0]) if loss.is_quadratic else 0
        )
        self.is_copy |= novelty[0] < self.least_novelty
        if not loss.is_quadratic:  # only the ridge would pay for a line that repeats another
            alone = own - sums.hessian[:, 0, size:] ** 2 / sums.hessian[:, :1, 0]
            repeats = novelty.sum(axis=0) < _LINE_NOVELTY * alone.sum(axis=0)
            self.is_copy |= repeats & sloping
        self.novelty = novelty + (ridges_of(candidates, ridge) if ridge else 1e-9 * own + 1e-300)
        self.new_weights = pulls / self.novelty
        self.pulls, self.is_damped = pulls, not loss.is_quadratic
        self.damping = (
            self.is_damped
            * damping(pulls)
            * np.where(sloping, _DAMPING_OF_LINES[len(pulls) > 1], 1)
        )
        damped = self.damping * (_DAMPING_WITH_FLIPS if fit.model.flip_rate else 1)
        by_output = pulls**2 / (self.novelty + damped) / fit.dispersion
        self.gains = by_output.sum(axis=0)
        fractions = self.novelty / self.novelty.sum(axis=0) if len(pulls) > 1 else 0
        self.statistics = (by_output * (1 - fractions)).sum(axis=0)
        """Chi-squared gains: what one class wins from another does not count twice."""
        self.variances = self.inverse.diagonal(axis1=1, axis2=2)
        self.rule_gains = (fit.model.weights.T**2 / self.variances).sum(axis=0) / fit.dispersion
        """What each rule gains beside the others."""
        self.signs = space.signs(candidates)
        fewest = space.fewest_rows(candidates, sums.sides[0, 0])
        self.is_allowed = sums.sides[:, size:].min(axis=0) >= fewest
        self.has_room = size - 1 < space.constraints.max_rules and not fit.is_exact

        costs = np.array([space.cost(rule) for rule in (*fit.model.rules, *candidates)])
        hessians = np.hstack([1 / self.variances, novelty])
        freedom = np.maximum((hessians / (hessians + _SURE)).sum(axis=0) - 1, 1)
        as_rules, in_swaps = self._penalties(space, costs, freedom, hessians[0], sums)
        self.drop_penalties, self.add_penalties = as_rules[:size], as_rules[size:]
        self.old_penalties, self.new_penalties = in_swaps[:size], in_swaps[size:]
        self.promise = self.gains - costs[size:]
        """Whether or not there is room."""
        self.net_gains = np.full(len(candidates), -np.inf)
        """The best that each candidate does, as an addition or in a swap."""

    def _penalties(
        self, space: RuleSpace, costs: Floats, freedom: Floats, novelty: Floats, sums: PoolSums
    ) -> Floats:
        """(2, pool): the gain that each must bring as a rule; and the same for swaps, in which
        the number of weights stays."""
        pool, size = [*self.model.rules, *self.candidates], len(self.model.rules)
        # Flipped labels mean sharp rules, and a faint one beside those is a shadow of them.
        counts = np.array([len(rule) == 1 and not self.model.flip_rate for rule in pool])
        bars = WEAK * least_gains(costs[:size], freedom[:size], 1)
        is_weak = counts[:size] & (self.rule_gains < bars)
        n_weak, uneven = int(is_weak.sum()), _unevenness(sums.spread, self.dispersion)
        new = size + np.flatnonzero(counts[size:] & ~self.is_copy & self.is_allowed)
        owners = np.array([pool[at][0].feature for at in new.tolist()])
        gains = self.statistics[new - size] / uneven[new]
        n_more = n_passing(gains, costs[new], freedom[new], owners, n_weak)
        ranks = n_weak + np.append(n_more + 1 - is_weak, np.full(len(pool) - size, max(n_more, 1)))
        paid = np.array(list(map(space.paid_cost, pool))) if space.given else costs
        penalties = [least_gains(paid, freedom, ranks), least_gains(paid, 1.0, 1 + n_weak)]
        if sums.sizes.size:
            fractions = sums.sides[0] / sums.sides[0, 0]
            means, squares = sums.spread[:, 0] / sums.spread[0, 0, 0]
            sloping = are_lines(pool)
            alone = np.where(
                sloping, np.maximum(squares - means**2, 0), fractions * (1 - fractions)
            )
            # A rule that nearly repeats another is as small as their difference. That of two lines
            # is a wedge, whose variance grows with the cube of its width.
            beside = novelty / sums.diagonal[0, 0]
            spreads = np.where(sloping, np.cbrt(beside * alone**2), beside), alone
            penalties = list(map(partial(with_heavy_tails, sizes=sums.sizes), penalties, spreads))
        return np.asarray(penalties * uneven)

    def put_steps_first(
        self, refined: Collection[Conjunction], given: Collection[Conjunction]
    ) -> None:
        """A steep line would hide a step that lies between the thresholds of the grid. So a line
        waits until a step that does nearly as well has been added, and its threshold moved."""
        singles = [rule for rule in self.model.rules if len(rule) == 1]
        taken = {rule[0].feature for rule in singles}
        rivals = {
            rule[0].feature: np.inf for rule in singles if not (is_line(rule) or rule in refined)
        }
        passes = self._are_open() & (self.gains > self.add_penalties)
        for rule, gain in compress(zip(self.candidates, self.gains, strict=True), passes):
            if len(rule) == 1 and not is_line(rule) and (feature := rule[0].feature) not in taken:
                rivals[feature] = max(rivals.get(feature, 0), gain)
        for at, rule in enumerate(self.candidates):
            if (
                is_line(rule)
                and rule not in given
                and rivals.get(rule[0].feature, 0) > _NEARLY * self.gains[at]
            ):
                self.is_allowed[at] = False

    def _are_open(self) -> NDArray[np.bool_]:
        return np.asarray(self.is_allowed & ~self.is_copy & (self.signs * self.new_weights[0] >= 0))

    def simple(self, least: float, n: int) -> list[RuleMove]:
        """The best few of each kind. A swap must gain `least` beside what the rules cost."""
        drops = self.drop_penalties - self.rule_gains
        moves = [
            RuleMove(drops[at], -self.drop_penalties[at], None, (at,))
            for at in _best(drops[1:], n, first=1)
        ]
        if not len(self.candidates):
            return moves
        is_open = self._are_open()
        hoped = _HOPE**self.is_damped * self.gains
        additions = np.where(is_open, hoped - self.add_penalties, -np.inf)
        # On few rows the damping is too harsh, so the best of these get a try after all others.
        plain = (self.pulls * self.new_weights).sum(axis=0) / self.dispersion
        may_pay = is_open & (additions <= 0) & (plain > self.add_penalties)
        additions = np.where(may_pay, 0.1 * self.gains / self.add_penalties, additions)
        if self.has_room:
            self.net_gains = additions
            moves += [
                RuleMove(additions[at], self.add_penalties[at], at, ())
                for at in _best(additions, n)
            ]
        if len(self.model.rules) == 1:
            return moves
        moved, variances = self._with_each()
        penalties = least + self.new_penalties - self.old_penalties[1:, None]
        swaps = self.gains - (moved**2 / variances).sum(axis=0) / self.dispersion - penalties
        final = (
            self.new_weights[0] + (self.yields[0, 1:] / self.novelty[0]) * moved[0] / variances[0]
        )
        freed = self.novelty[0] + self.yields[0, 1:] ** 2 / self.variances[0, 1:, None]
        swaps[(freed < self.least_novelty) | ~self.is_allowed | (self.signs * final < 0)] = -np.inf
        self.net_gains = np.maximum(self.net_gains, swaps.max(axis=0))
        for place in _best(swaps.ravel(), n):
            rule, at = divmod(place, len(self.candidates))
            moves.append(RuleMove(swaps[rule, at], penalties[rule, at], at, (rule + 1,)))
        return moves

    def mergers(self, least: float, n: int) -> list[RuleMove]:
        """One candidate in the place of several rules, which are dropped one after another."""
        size = len(self.model.rules) - 1
        if size < 2 or not len(self.candidates):
            return []
        moved, variances = self._with_each()
        lost = (moved**2 / variances).sum(axis=0).min(axis=0) / self.dispersion
        rough = self.gains - lost
        tried = np.argsort(-np.where(self.is_allowed, rough, -np.inf), kind="stable")
        tried = tried[: min(self.is_allowed.sum(), max(8, _MERGERS // len(moved)))]
        each, yields = np.arange(len(tried)), self.yields[:, 1:, tried].transpose(0, 2, 1)
        weights = moved[:, :, tried].transpose(0, 2, 1)
        inverse = yields[..., None] * (yields / self.novelty[:, tried, None])[..., None, :]
        inverse += self.inverse[:, None, 1:, 1:]
        gains, penalties = self.gains[tried], least + self.new_penalties[tried]
        gone, moves = np.zeros((len(tried), size), dtype=bool), []
        for step in range(min(size, _MOST_MERGED)):
            variances = np.maximum(inverse.diagonal(axis1=2, axis2=3), 1e-300)
            lost = (np.where(gone, 0, weights) ** 2 / variances).sum(axis=0)
            lost = np.where(gone, np.inf, lost) / self.dispersion
            saved = (self.drop_penalties if step else self.old_penalties)[1:]
            at = (lost - saved).argmin(axis=1)
            gains, penalties, gone[each, at] = gains - lost[each, at], penalties - saved[at], True
            column = inverse[:, each, at]
            fractions = column / variances[:, each, at, None]
            weights = weights - fractions * weights[:, each, at, None]
            inverse = inverse - fractions[..., None] * column[..., None, :]
            moves += [
                RuleMove(
                    gains[k] - penalties[k],
                    penalties[k],
                    int(tried[k]),
                    tuple((np.flatnonzero(gone[k]) + 1).tolist()),
                )
                for k in _best(gains - penalties, n if step else 0)
            ]
        return moves

    def after(self, move: RuleMove) -> RuleSet:
        """With the weights that the quadratic loss gives."""
        rules, weights, inverse = self.model.rules, self.model.weights.T, self.inverse
        if (at := move.added) is not None:
            change = np.hstack([-self.yields[:, :, at], np.ones((len(weights), 1))])
            step = self.new_weights[:, [at]]
            if self.is_damped and not move.dropped:
                step = self.pulls[:, [at]] / (self.novelty + self.damping)[:, [at]]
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
        return moved, self.variances[:, 1:, None] + yields**2 / self.novelty[:, None]


def _best(net_gains: Floats, n: int, first: int = 0) -> list[int]:
    paying = np.flatnonzero(net_gains > 0)
    # Rounded, so that of equals the first wins whatever the order of a sum.
    order = np.argsort(-net_gains[paying].astype(np.float32), kind="stable")
    return (paying[order[:n]] + first).tolist()


def _unevenness(spread: Floats, dispersion: float) -> Floats:
    """How much more a rule's gradient varies than its hessian says, as it does where rows are
    heavy, or y scatters widely."""
    sums, squares = spread
    fractions = sums[0] / max(sums[0, 0], 1e-300)
    implied, *real = squares - 2 * fractions * sums + fractions**2 * sums[:, :1]
    by_weights, by_scatter = real / np.maximum(implied, 1e-300)
    # The scatter includes a rule's own effect, which must not count against it without end.
    return np.asarray(np.maximum(by_weights, (by_scatter / dispersion).clip(1, _MOST_SCATTER)))
