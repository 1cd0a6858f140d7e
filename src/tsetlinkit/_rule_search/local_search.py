"""A local search over sets of rules. Histograms propose, a quadratic ranks, the loss decides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._rule_search.lines import (
    END_PENALTY,
    End,
    EndShifts,
    absorbing,
    as_step,
    end_to_end,
    loose_ends,
)
from tsetlinkit._rule_search.moves import RuleMove, RuleMoves, least_novelty
from tsetlinkit._rule_search.objective import (
    Objective,
    RuleSet,
    Solution,
    loss_sums,
    pool_sums,
    refit,
    regularised,
    ridges_of,
    sides_of,
)
from tsetlinkit._rule_search.problem import BinnedData, Conjunction, is_line
from tsetlinkit._rule_search.proposers import (
    HistogramProposer,
    as_one,
    as_steps,
    parities,
    parted,
    recombined,
    without_stem,
)
from tsetlinkit._rule_search.space import RuleSpace, least_gains
from tsetlinkit._rule_search.thresholds import close_thresholds, refined, with_threshold

_RIDGE = 0.05
"""Just enough to keep the log-odds finite."""
_RIDGES_WITH_FLIPS = 1.0, 0.15
"""Large weights leave no gradient to steer by, so they may grow only at the end."""
_MOVES_IN_A_ROUND = 6, 10
"""The second is for two classes, where fewer rounds give steadier rules."""
_FAILURES = 3
_MOVES_OF_ENDS = 4
_MOVES_OF_A_STEP = 3
_LINE_PENALTY = 4.0
"""What a short line must gain over a step."""
_SHORTLIST, _FRONTIER = 40, 8
_LEAST_GAIN, _LEAST_PARTS = 3.0, (4e-4, 3e-3)
"""A swap must gain this much, and this part of the remaining loss: more where passes are dear."""
_FLIP_RATES = 0, 0.02, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3
_FLIP_PENALTY, _JOIN_PENALTY, _RULE_PENALTY = 6.0, 6.0, 3.0
_CHANGE_PENALTY = 10.0
"""The gain that moves a threshold or an end of a given rule."""


class LocalSearch:
    """Improves `fit` in rounds: propose rules, make the moves that pay, refine thresholds."""

    def __init__(
        self,
        space: RuleSpace,
        data: BinnedData,
        objective: Objective,
        start: RuleSet,
        report: Callable[[int], Any],
    ) -> None:
        """`report` is told the number of rules."""
        self.space, self.data, self.objective, self.report = space, data, objective, report
        self.loss = objective.loss
        self.is_binary = self.loss.is_separable and objective.task.n_outputs == 1
        self.proposer = HistogramProposer(space, data, objective)
        self.flip_ridge = _RIDGES_WITH_FLIPS[bool(start.flip_rate) and len(start.rules) > 1]
        self.is_fixed = space.constraints.is_fixed
        self.given = [rule for rule in space.given if self.is_fixed or space.holds(rule)]
        self.known = self.given
        """Rules from an earlier search, which are always tried."""
        is_fresh = len(start.rules) == 1 and not start.flip_rate
        self.fit = self._with_given(start) if self.given and is_fresh else self._refit(start)
        self.least_part = _LEAST_PARTS[0]
        self.frontier: list[Conjunction] = []
        """Rules that do not pay yet, but may with a further condition."""
        self.explored: set[Conjunction] = set()
        self.refined: set[Conjunction] = set()
        self.settled: Solution | None = None
        """A fit whose lines have no better ends."""
        self.failed: dict[tuple[Conjunction | None, ...], float] = {}
        """The net gain that was expected of each move that did not pay."""
        self.visited = {frozenset(self.fit.model.rules)}

    def run(self, most_rounds: int, *, thorough: bool, step_rounds: int = 0) -> RuleSet:
        """Unless `thorough`, it ends at the first idle or full round, and does not look ahead.
        No line is tried in the first `step_rounds`."""
        limits, n_idle = self.space.constraints, 0
        self.least_part = _LEAST_PARTS[not thorough]
        if self.is_fixed:
            return self.fit.model
        # First, or new rules would patch up a given threshold that is in the wrong place.
        for _ in range(most_rounds if self.given else 0):
            if not self._refine():
                break
        for number in range(most_rounds):
            is_full = len(self.fit.model.rules) > limits.max_rules
            candidates = self._candidates(n_idle)
            if number < step_rounds:
                candidates = [rule for rule in candidates if not is_line(rule)]
            changed = self._make_moves(candidates) | self._refine() | self._move_ends()
            if thorough and (changed or not n_idle):
                changed |= self._allow_for_flips()
            self.report(len(self.fit.model.rules) - 1)
            if is_full and not thorough:
                break
            n_idle = 0 if changed or number < step_rounds else n_idle + 1
            if n_idle >= (min(limits.max_conditions, 3 - is_full) if thorough else 1):
                self.refined.clear()
                if not thorough or not ((self._refine() and not is_full) or self._sharpen()):
                    break
                n_idle = 0
        return self.fit.model

    def score(self, dispersion: float) -> float:
        """Lower is better."""
        costs = sum(self.space.paid_cost(rule) + _RULE_PENALTY for rule in self.fit.model.rules[1:])
        return 2 * self.fit.value / dispersion + costs

    def _with_given(self, start: RuleSet) -> Solution:
        """Unless they are fixed, only those with enough rows, and as many as there is room for."""
        rules = self.given
        if not self.is_fixed:
            rules = list(compress(rules, self._are_large(rules)))
        while True:
            weights = np.pad(start.weights, ((0, len(rules)), (0, 0)))
            fit = self._refit(RuleSet(((), *rules), weights))
            if self.is_fixed or len(rules) <= self.space.constraints.max_rules:
                return fit
            ridges = ridges_of(fit.model.rules, self._ridge(fit.model))
            variances = np.linalg.inv(regularised(fit.sums.hessian, ridges)).diagonal(0, 1, 2)
            weakest = rules[(fit.model.weights.T**2 / variances).sum(axis=0)[1:].argmin()]
            rules = [rule for rule in rules if rule != weakest]

    def _n_changed(self, model: RuleSet) -> int:
        """Of the given rules that the present model has."""
        return len(set(self.fit.model.rules).intersection(self.given).difference(model.rules))

    def _candidates(self, n_idle: int) -> list[Conjunction]:
        space, model = self.space, self.fit.model
        self.explored = self.explored.union(self.frontier) if n_idle else set(self.frontier)
        found = self.proposer.proposed(self.fit, self._ridge(model), self.frontier, anew=not n_idle)
        if n_idle == (0 if model.flip_rate else 1):
            found += recombined(space, model)
        if n_idle == 1:
            found += parities(space, self.data, self.objective, model)
        return [rule for rule in dict.fromkeys(found + self.known) if rule not in model.rules]

    def _make_moves(self, candidates: list[Conjunction]) -> bool:
        before = self.fit
        for number in range(_MOVES_IN_A_ROUND[self.is_binary]):
            fit = self.fit
            sums = self.data.total(partial(pool_sums, self.objective, fit.model, candidates))
            moves = RuleMoves(self.space, self.loss, fit, candidates, sums, self._ridge(fit.model))
            moves.put_steps_first(self.refined, self.given)
            least = max(_LEAST_GAIN, self.least_part * 2 * fit.sums.loss / fit.dispersion)
            options = moves.simple(least, 2 * _FAILURES)
            if not number:
                self._note_frontier(moves)
            mergers = cache(partial(moves.mergers, least, _FAILURES))
            if fit.model.flip_rate:  # where parts of rules soon take all the room
                options += mergers()
            if not (self._try(moves, options) or self._try(moves, mergers())):
                break
            best = np.argsort(-moves.net_gains, kind="stable")[:_SHORTLIST].tolist()
            candidates = [candidates[at] for at in sorted(best)]
            candidates = [one for one in candidates if one not in self.fit.model.rules]
        return self.fit is not before

    def _note_frontier(self, moves: RuleMoves) -> None:
        self.frontier = []
        ranked = [moves.candidates[at] for at in np.argsort(-moves.promise, kind="stable")]
        fresh = [rule for rule in ranked if rule not in self.explored and not is_line(rule)]
        for length in range(1, max(2, self.space.constraints.max_conditions)):
            own = [rule for rule in fresh if len(rule) == length][:_FRONTIER]
            self.frontier += own
            if length == 1:  # either side may be the one that a further condition parts
                self.frontier += [(rule[0].opposite(),) for rule in own if not rule[0].is_range]

    def _try(self, moves: RuleMoves, options: list[RuleMove]) -> bool:
        """Make the first move that gains its penalty on the true loss."""
        n_failed = 0
        for move in sorted(options, key=lambda move: -np.float32(move.net_gain)):
            added = None if move.added is None else moves.candidates[move.added]
            key = added, *(self.fit.model.rules[at] for at in move.dropped)
            if move.net_gain < self.failed.get(key, -np.inf) + 1:
                continue
            start = moves.after(move)
            if frozenset(start.rules) in self.visited and added is not None:
                continue
            to_beat = self.fit.value - move.penalty * self.fit.dispersion / 2
            trial = self._refit(start, to_beat)
            pays = trial.value < to_beat
            if added and any(
                is_line(rule) and rule[0].feature == added[0].feature for rule in start.rules
            ):
                # The ridge only steers, and would pay for any help with a steep line.
                pays &= self.fit.sums.loss - trial.sums.loss > self.fit.value - to_beat
            if pays and not self._has_more_near_copies(trial):
                self.fit = trial
                self.visited.add(frozenset(start.rules))
                return True
            self.failed[key] = move.net_gain
            if (n_failed := n_failed + 1) == _FAILURES:
                break
        return False

    def _refine(self) -> bool:
        """Move the thresholds of the rules that are new."""
        old = self.fit.model
        refine = partial(refined, self.space, self.data, self.objective, self.fit)
        rules = refine(self.refined.union(self.given))
        if given := set(old.rules).intersection(self.given) - self.refined:
            moved_given = refine(set(old.rules) - given, penalty=_CHANGE_PENALTY)
            rules = [
                (moved_given if one in given else rules)[at] for at, one in enumerate(old.rules)
            ]
        self.refined.update(old.rules)
        if tuple(rules) == old.rules:
            return False
        is_sound = self._are_large(rules)
        if self.loss.is_quadratic:
            moved = partial(loss_sums, self.objective, old._replace(rules=tuple(rules)))
            is_sound &= ~_are_near_copies(rules, self.data.total(moved).hessian)
        rules = [rules[at] if is_sound[at] else rule for at, rule in enumerate(old.rules)]
        trial = self._refit(old.with_rules(rules))
        if trial.model.rules == old.rules or trial.value >= self.fit.value:
            return False
        self.fit = trial
        return True

    def _move_ends(self) -> bool:
        if (before := self.fit) is self.settled:
            return False
        for step, start in absorbing(self.space, before.model):
            penalty = float(least_gains(np.array(self.space.cost(step)), 1, 1))
            if self._adopt_best([start], -penalty / 2):
                break
        for _ in range(_MOVES_OF_ENDS):
            if not self._shift_ends(EndShifts.better, END_PENALTY / 2):
                self.settled = self.fit
                break
        return self.fit is not before

    def _shift_ends(
        self, ways: Callable[[EndShifts], Iterator[tuple[RuleSet, int]]], penalty: float
    ) -> bool:
        """In the first way that gains this much for each end that it moves."""
        if not any(map(is_line, (model := self.fit.model).rules)):
            return False
        shifts = EndShifts(self.space, self.data, self.objective, self.fit, self._ridge(model))
        return any(self._adopt_best([start], penalty * n_moved) for start, n_moved in ways(shifts))

    def _adopt_best(self, starts: Iterable[RuleSet], penalty: float) -> bool:
        """Of these models, if it gains as much."""
        large = [one for one in starts if self._are_large(one.rules)[1:].all()]
        if any(map(self._n_changed, large)):
            penalty = max(penalty, _CHANGE_PENALTY)
        to_beat = self.fit.value - penalty * self.fit.dispersion / 2
        trials = (self._refit(one, to_beat) for one in large)
        best = min(trials, key=lambda fit: fit.value, default=None)
        if not best or best.value >= to_beat or self._has_more_near_copies(best):
            return False
        self.fit = best
        return True

    def _has_more_near_copies(self, trial: Solution) -> bool:
        if not self.loss.is_quadratic:
            return False
        new, old = (
            _are_near_copies(fit.model.rules, fit.sums.hessian).sum() for fit in (trial, self.fit)
        )
        return bool(new > old)

    def split(self) -> RuleSet:
        """Replace each conjunction that does not beat its parts by those. This comes last, since
        the ridge, which only steers, would pay for joining them again."""
        if self.is_fixed:
            return self.fit.model
        self._sharpen()
        self._prefer_steps()
        for _ in range(self.space.constraints.max_conditions):
            if not self._split():
                break
            self._simplify()
        self._drop_stems()
        self._join()
        self._tie_ends()
        return self.fit.model

    def merge_thresholds(self) -> RuleSet:
        """Of two close thresholds keep one, unless the rows between them are evidence for both.
        Then a range that shares a bound with another rule becomes a step, and lines that
        share an end follow each other."""
        before = self.fit
        if self.is_fixed:
            return before.model
        for feature, low, high in list(close_thresholds(self.space, before.model)):
            cost = self.space.cost((self.space.bounded(feature, low, high),))
            penalty = float(least_gains(np.array(cost), 1, 1))
            starts = (
                with_threshold(self.space, self.fit.model, feature, *move)
                for move in ((low, high), (high, low))
            )
            self._adopt_best(starts, -penalty)
        if self.fit is not before:
            self._simplify()
        for rule in self.fit.model.rules:
            steps = as_steps(self.space, self.fit.model, rule)
            if steps and not self._n_changed(steps) and self._are_large(steps.rules)[1:].all():
                self.fit = self._refit(steps)
        self._shift_ends(EndShifts.rounder, -END_PENALTY)
        for _ in self.fit.model.rules:
            start = end_to_end(self.space, self.fit.model)
            if not start or self._n_changed(start) or not self._are_large(start.rules)[1:].all():
                break
            self.fit = self._refit(start)
        return self.fit.model

    def _prefer_steps(self) -> None:
        """A short line must beat the best step in its place. Its ridge is lower, so the loss alone
        decides."""
        before = self.fit
        for rule in before.model.rules:
            if rule in self.given or not (start := as_step(self.space, self.loss, self.fit, rule)):
                continue
            trial, others = self._refit(start), self.fit.model.rules
            for _ in range(_MOVES_OF_A_STEP):
                rules = refined(self.space, self.data, self.objective, trial, others, penalty=0)
                if tuple(rules) == trial.model.rules:
                    break
                trial = self._refit(trial.model.with_rules(rules))
            lost = 2 * (trial.sums.loss - self.fit.sums.loss) / self.fit.dispersion
            is_large = lost < _LINE_PENALTY and self._are_large(trial.model.rules)[1:].all()
            if is_large and not self._has_more_near_copies(trial):
                self.fit = trial
        if self.fit is not before:
            self._simplify()

    def _tie_ends(self) -> None:
        """A line goes on to the next, or to its column's end, unless the rows say otherwise."""
        before, tried = self.fit, set[tuple[End, End]]()
        while loose := next(loose_ends(self.space, self.fit.model, tried), None):
            tried.add(loose[0])
            self._adopt_best(loose[1], -END_PENALTY)
        if self.fit is not before:
            self._simplify()

    def _simplify(self) -> None:
        singles = [one for one in recombined(self.space, self.fit.model) if len(one) == 1]
        # A given rule comes back if those that replaced it do not beat it by enough.
        lost = [one for one in self.given if one not in (*self.fit.model.rules, *singles)]
        self._make_moves(singles + lost)

    def _drop_stems(self) -> None:
        """Beside `a`, the rules `a AND b` and `a AND NOT b` tie, but only one may make `a` idle."""
        for stem in self.fit.model.rules[1:]:
            if start := without_stem(self.space, self.fit.model, stem):
                self._adopt_best([start], -_RULE_PENALTY)

    def _join(self) -> None:
        """Where no row is left in doubt, the parts of a conjunction may only be mimicking it."""
        if not self.is_binary or self.fit.sums.loss >= _JOIN_PENALTY:
            return
        start = as_one(self.space, self.fit.model)
        if start and not self._n_changed(start) and self._are_large(start.rules)[1]:
            self.fit = min(self.fit, self._refit(start), key=lambda fit: fit.value)

    def _split(self) -> bool:
        before = self.fit
        if self.loss.is_separable and before.sums.loss < _JOIN_PENALTY:
            return False  # huge log-odds on its parts only mimic a conjunction without exceptions
        for rule in (rule for rule in before.model.rules if rule not in self.given):
            for at in range(len(rule) if len(rule) > 2 else len(rule) - 1):
                model = self.fit.model
                start = parted(self.space, model, rule, at)
                if len(start.rules) - 1 > self.space.constraints.max_rules:
                    continue
                if not self._are_large(start.rules)[1:].all():
                    continue
                weight = model.weights[model.rules.index(rule)]
                penalty = _JOIN_PENALTY * self.fit.dispersion + self._ridge(model) * weight @ weight
                to_beat = self.fit.value + penalty / 2
                if (trial := self._refit(start, to_beat)).value < to_beat:
                    self.fit = trial
                    break
        return self.fit is not before

    def _are_large(self, rules: Sequence[Conjunction]) -> NDArray[np.bool_]:
        sides = self.data.total(partial(sides_of, self.objective, [(), *rules]))
        return np.asarray(sides.min(axis=0)[1:] >= self.space.fewest_rows(rules, sides[0, 0]))

    def _allow_for_flips(self) -> bool:
        """Where some labels are wrong at random, no chance comes near 0 or 1. Log-odds that add
        up cannot say so, and false rules would mend that where true ones overlap."""
        model = self.fit.model
        if not self.loss.allows_flips or len(model.rules) < 3:
            return False
        best = self._refit(model, ridge=self.flip_ridge)
        to_beat = best.value - (1 if model.flip_rate else _FLIP_PENALTY) / 2
        for way in (1, -1):
            while 0 < (at := _FLIP_RATES.index(best.model.flip_rate) + way) < len(_FLIP_RATES):
                trial = self._refit(best.model._replace(flip_rate=_FLIP_RATES[at]))
                if trial.value >= best.value:
                    break
                best = trial
            if best.model.flip_rate != model.flip_rate:
                break
        if best.value < to_beat:
            self._start_from(best)
        return best.value < to_beat

    def _sharpen(self) -> bool:
        if not self.fit.model.flip_rate or self.flip_ridge == _RIDGES_WITH_FLIPS[1]:
            return False
        self.flip_ridge = _RIDGES_WITH_FLIPS[1]
        self._start_from(self._refit(self.fit.model))
        return True

    def _start_from(self, fit: Solution) -> None:
        """Under another loss, what failed before may pay."""
        self.fit, self.failed, self.visited = fit, {}, {frozenset(fit.model.rules)}

    def _ridge(self, model: RuleSet) -> float:
        if self.loss.is_quadratic:
            return 0.0
        return self.flip_ridge if model.flip_rate else _RIDGE

    def _refit(
        self, start: RuleSet, to_beat: float = np.inf, ridge: float | None = None
    ) -> Solution:
        ridges = ridges_of(start.rules, ridge or self._ridge(start))
        signs = self.space.signs(start.rules)
        tolerance = 0.1 * self.objective.task.n_outputs
        return refit(
            self.data, self.objective, start, ridges, signs, tolerance=tolerance, to_beat=to_beat
        )


def _are_near_copies(rules: Sequence[Conjunction], hessian: Floats) -> NDArray[np.bool_]:
    """The rules of a regression that differ from the others on a few rows. An exact copy goes."""
    novelty = 1 / np.linalg.inv(regularised(hessian, np.zeros(hessian.shape[1])))[0].diagonal()
    return (novelty < least_novelty(rules, hessian[0].diagonal(), hessian[0, 0, 0])) & (
        novelty > 1e-3
    )
