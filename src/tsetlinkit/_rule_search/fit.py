"""The whole search: from binned rows to a few rules, their weights and their stability."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._base.partitions import Moments, Sums
from tsetlinkit._files.checkpoint import current_checkpoint, digest
from tsetlinkit._model.amount_law import Outcomes
from tsetlinkit._model.intervals import AnyIntervals, fit_intervals
from tsetlinkit._model.losses import Pinball, Tweedie
from tsetlinkit._model.task import Regression
from tsetlinkit._rule_search.encoding import line_term
from tsetlinkit._rule_search.line_grid import CellValues, Lines
from tsetlinkit._rule_search.local_search import LocalSearch
from tsetlinkit._rule_search.objective import (
    Objective,
    RuleSet,
    Solution,
    loss_sums,
    refit,
    ridges_of,
    sides_of,
)
from tsetlinkit._rule_search.problem import (
    BinnedData,
    BinnedRows,
    Conjunction,
    Features,
    RuleTerm,
    are_lines,
    is_line,
)
from tsetlinkit._rule_search.proposers import gradient_histograms, recombined
from tsetlinkit._rule_search.residuals import best_shift, on_outcomes
from tsetlinkit._rule_search.scatter import for_few_cells, narrowed, sharpened
from tsetlinkit._rule_search.space import (
    Constraints,
    RuleSpace,
    Splits,
    independent_tests,
    least_gains,
)

SAMPLE_ROWS = 25_000
"""With more than twice as many, the search starts on a sample, and goes on from there on all."""
_ROUNDS, _ROUNDS_ON_ALL = 20, 4
"""Beside one for every few rules."""
_RESTARTS = 2
_STEP_ROUNDS = 4
_RIDGE = 0.3
"""In log-odds, for a first look at the weights."""
_SHRINKAGE = 8.0
"""A weight with this squared z-score is halved."""
_SAME_ROWS = 0.8
"""The Jaccard index from which two rules count as one."""
_SAME_LINE = 0.9
"""The correlation from which two lines do."""
_FREEDOM = 4.0
"""Of a rule: its weight, and the choice of its conditions."""
_MOST_VARIED, MOST_OUTLIERS, _MOST_FRACTION = 5, 25, 0.02
"""Beyond the first few, outliers must be equal, as a code for "unknown" is."""
_DEVIATIONS = 8.0
_GROSS = 5.0
"""Standard errors by which one row must move the mean, to be taken for a mistake."""


@dataclass(frozen=True)
class FoundRules:
    space: RuleSpace
    objective: Objective
    """Its rows are all but the gross outliers."""
    fit: Solution
    ridges: Floats
    outliers: tuple[float, ...]


class RuleSearch:
    """Call `found` for the rules, and then `rounded` for weights that can be printed."""

    def __init__(
        self, data: BinnedData, features: Features, constraints: Constraints, objective: Objective
    ) -> None:
        self.data, self.objective = data, objective
        weights, values, n_rows = data.total(partial(_cell_weights, objective))
        self.is_large = n_rows > 2 * SAMPLE_ROWS
        self.sample = data.sample(SAMPLE_ROWS / n_rows if self.is_large else 1)
        if self.is_large:
            self.is_large = self.sample.total(_n_rows) < data.total(_n_rows)
        if not self.is_large:
            self.data = self.sample
        splits = Splits(features, weights)
        lines = Lines(features, weights, values, len(objective.task.classes))
        n_tests = independent_tests(self.sample, objective, features, splits, lines)
        self.space = RuleSpace(features, constraints, weights, lines, n_tests)

    def found(self, resample: int | None = None, report: Callable[[int], Any] = int) -> FoundRules:
        """`report` is told the number of rules so far."""
        whole = replace(self.objective, resample=resample)
        objective, model = self._searched(whole, report)
        may_stray = objective.loss.estimates_dispersion and not isinstance(whole.loss, Pinball)
        far, gross = _outliers(self.data, objective, model) if may_stray else ([], [])
        if whole.loss.link == "log":  # a large claim shapes no factor, but is part of the total
            gross = []
        without = replace(whole, left_out=tuple((row.key, row.y) for row in far))
        if far and self.data.total(partial(_totals, without))[2].variance:
            objective, model = self._searched(without, report)
        else:
            gross = []
        objective = replace(objective, heaviest=math.inf)
        fit, ridges = self.weighed(objective, self._with_exact_means(self._on_smaller_sides(model)))
        objective = replace(objective, left_out=tuple((row.key, row.y) for row in gross))
        return FoundRules(self.space, objective, fit, ridges, tuple(row.y for row in gross))

    def rounded(self, found: FoundRules, unit: float, line_unit: float) -> RuleSet:
        """With weights as they are printed, and the intercept that suits them best. The units are
        those of the final scores, for rules and for the whole rise of lines."""
        model, scale = found.fit.model, found.objective.units[1]
        weights = np.round(model.weights / (unit / scale)) * (unit / scale)
        for at in np.flatnonzero(are_lines(model.rules)).tolist():
            term = line_term(self.space, model.rules[at][0], model.weights[at] * scale)
            weights[at] = term.rounded(line_unit).weights * term.line.n_steps / scale
        weights[0] = model.weights[0]
        kept = [0, *(np.flatnonzero(weights[1:].any(axis=1)) + 1).tolist()]
        model = RuleSet(tuple(model.rules[at] for at in kept), weights[kept])
        if len(kept) > 1 or found.objective.task.is_regression:
            model.weights[0] += best_shift(self.data, found.objective, model)
        return model

    def intervals(self, found: FoundRules, model: RuleSet) -> AnyIntervals | None:
        """From the errors on the training rows, which are smaller than those on new rows by what
        the search has fitted to them."""
        objective, task = found.objective, found.objective.task
        if not isinstance(task, Regression):
            return None
        n_rows = self.data.total(_n_rows)
        freedom = min(1 + _FREEDOM * (len(model.rules) - 1), n_rows / 2)

        def total(function: Callable[[Outcomes], Any]) -> Any:
            return self.data.total(partial(on_outcomes, function, objective, model))

        inflation = math.sqrt((n_rows + freedom) / (n_rows - freedom))
        return fit_intervals(task, total, objective.units[1], inflation)

    def resisted(self, found: FoundRules) -> dict[str, int]:
        """The monotonic columns that no rule uses, but one of the other direction would."""
        space, fit = self.space, found.fit
        directions = space.directions.copy()
        directions[[term.feature for rule in fit.model.rules for term in rule]] = 0
        if not len(splits := np.flatnonzero(directions[space.splits.owners])):
            return {}
        owners = space.splits.owners[splits]
        histograms = partial(gradient_histograms, found.objective, fit.model, [()])
        cells = self.data.total(histograms)[:, 0]
        gradients, hessians, _ = space.splits.sums(cells)[:, splits]
        gains = gradients**2 / (hessians * (1 - hessians / cells[1, -1]) + 1) / fit.dispersion
        wrong = gains > least_gains(space.costs[owners], 1, 1)
        wrong &= gradients * directions[owners] < 0
        return {space.features.names[at]: int(directions[at]) for at in owners[wrong].tolist()}

    def _searched(
        self, objective: Objective, report: Callable[[int], Any]
    ) -> tuple[Objective, RuleSet]:
        objective, intercept, y_varies = self._normalised(objective)
        if not y_varies:
            return objective, RuleSet(((),), intercept)
        start = RuleSet(((),), intercept)
        if isinstance(objective.loss, Pinball):
            objective, start = narrowed(self.space, self.sample, objective, start)
        elif isinstance(objective.loss, Tweedie):
            objective, start = for_few_cells(self.space, self.sample, objective, start)
        subject = self.data, self.space.constraints, objective
        return objective, _checkpointed(subject, partial(self._run, objective, start, report))

    def _run(self, objective: Objective, model: RuleSet, report: Callable[[int], Any]) -> RuleSet:
        intercept, more = model.weights[:1], self.space.constraints.max_rules // 2
        search = LocalSearch(self.space, self.sample, objective, model, report)
        model = search.run(_ROUNDS + more, thorough=True)
        for _ in range(_RESTARTS if model.flip_rate else 0):
            # Sharp rules that overlap leave many local optima. A fresh start that knows the rules
            # of the last can take whole what that one took in parts.
            start = RuleSet(((),), intercept, model.flip_rate)
            again = LocalSearch(self.space, self.sample, objective, start, report)
            again.known = [*model.rules, *recombined(self.space, model)]
            again.run(_ROUNDS + more, thorough=True)
            if again.score(1) >= search.score(1) - 1:
                break
            search, model = again, again.fit.model
        if _may_be_stuck(model, self.space.constraints.max_rules):
            again = LocalSearch(
                self.space, self.sample, objective, RuleSet(((),), intercept), report
            )
            again.run(_ROUNDS + more, thorough=True, step_rounds=_STEP_ROUNDS)
            search = min(search, again, key=methodcaller("score", search.fit.dispersion))
        model = search.split()
        if self.is_large:
            search = LocalSearch(self.space, self.data, objective, model, report)
            search.run(_ROUNDS_ON_ALL + more // 2, thorough=False)
        return search.merge_thresholds()

    def _normalised(self, objective: Objective) -> tuple[Objective, Floats, bool]:
        """Weights then add up to the effective number of rows, and y has the scale that the loss
        wants. Beside it the best intercept, and whether y varies at all."""
        totals, squares, moments = self.data.total(partial(_totals, objective))
        factors = objective.factors * totals.sum() / (squares or 1)
        offset, scale = objective.loss.standardisation(moments)
        objective = replace(objective, factors=factors, offset=offset, scale=scale)
        intercept = objective.loss.intercept(totals, moments)[None]
        if isinstance(loss := objective.loss, Tweedie) and moments.variance:
            # A dispersion of 1 to start with, as log-odds have, for which the ridges are meant.
            sums = self.data.total(partial(loss_sums, objective, RuleSet(((),), intercept)))
            loss = replace(loss, factor=loss.factor * sums.curvature / sums.scatter)
            objective = replace(objective, loss=loss)
        return objective, intercept, bool(moments.variance)

    def weighed(self, objective: Objective, model: RuleSet) -> tuple[Solution, Floats]:
        """Rules that were chosen look too good, so weights are shrunk: the weak ones most."""
        model = model._replace(flip_rate=0.0)
        signs = self.space.signs(model.rules)
        ridges = ridges_of(model.rules, 0 if objective.loss.is_quadratic else _RIDGE)
        fit = refit(self.data, objective, model, ridges, signs)
        sizes = np.square(fit.model.weights[1:]).sum(axis=1) / max(objective.task.n_outputs - 1, 1)
        ridges[1:] = 0 if fit.is_exact else _SHRINKAGE * fit.dispersion / (sizes + 1e-100)
        fit = refit(self.data, objective, fit.model, ridges, signs, tolerance=1e-3)
        if isinstance(objective.loss, Pinball):
            fit = sharpened(self.data, objective, fit, ridges, signs)
        return fit, ridges

    def _with_exact_means(self, model: RuleSet) -> RuleSet:
        """So far, what a line gives an empty cell was known only from its column's bins."""
        if not (lines := [rule[0] for rule in model.rules if is_line(rule)]):
            return model
        totals, weights = self.data.total(partial(_line_totals, self.objective, lines))
        means = np.round(totals / weights, 4).tolist()
        exact: dict[Conjunction, Conjunction] = {
            (one,): (one._replace(fraction=mean),) for one, mean in zip(lines, means, strict=True)
        }
        return model._replace(rules=tuple(exact.get(rule, rule) for rule in model.rules))

    def _on_smaller_sides(self, model: RuleSet) -> RuleSet:
        """The same scores, with rules that name the exceptions. Beside `a`, the rule `a AND b`
        can be `a AND NOT b`; and beside the intercept, `b` can be `NOT b`."""
        space, features = self.space, self.space.features
        rules, weights = list(model.rules), model.weights.copy()
        sizes = self.data.total(partial(sides_of, self.objective, model.rules))[0]
        for at in sorted(range(1, len(rules)), key=lambda at: -len(rules[at])):
            for place, term in enumerate(rule := rules[at]):
                rest = rule[:place] + rule[place + 1 :]
                if term.is_range or (parent := space.plain(rest)) not in rules:
                    continue
                other, is_turned = rules.index(parent), parent != rest
                size = sizes[0] - sizes[other] if is_turned else sizes[other]
                is_number = features.column(term.feature).kind in ("number", "category")
                may_turn = is_number and not (term.listed or features.is_missing_flag[term.feature])
                if rest:
                    has_room = size - sizes[at] >= space.constraints.min_rows
                    may_turn = has_room and not space.sign(rule)
                turned = (*rule[:place], term.opposite(), *rule[place + 1 :])
                if may_turn and 2 * sizes[at] > size and turned not in rules:
                    weights[0] += is_turned * weights[at]
                    weights[other] += -weights[at] if is_turned else weights[at]
                    rules[at], weights[at] = turned, -weights[at]
                    break
        return RuleSet(tuple(tuple(map(space.shortest, rule)) for rule in rules), weights)


def _may_be_stuck(model: RuleSet, max_rules: int) -> bool:
    """Where columns mostly act together, an early line can leave the other rules to correct it."""
    rules = model.rules[1:]
    is_joint = 2 * sum(len(rule) > 1 for rule in rules) > len(rules) == max_rules
    return is_joint and any(map(is_line, rules))


def _n_rows(rows: BinnedRows) -> float:
    return float(rows.counts.sum())


def _cell_weights(objective: Objective, rows: BinnedRows) -> Sums:
    """With the sample weights alone, since they say what rows are typical."""
    counts = objective.weights(rows)[0]
    weights = rows.weights * counts
    every = np.ones((1, len(rows)), dtype=bool)
    return Sums(
        [rows.histograms(every, weights[None])[0, 0], CellValues.of(rows, counts), len(rows)]
    )


def _line_totals(objective: Objective, lines: Sequence[RuleTerm], rows: BinnedRows) -> Floats:
    """(2, lines): the weighted outputs on the rows with a value, and the weight of those."""
    known = ~np.isnan(rows.values[[line.feature for line in lines]])
    outputs = rows.outputs([(line,) for line in lines]) * known
    return np.asarray(np.array([outputs, known]) @ (rows.weights * objective.weights(rows)[0]))


def _totals(objective: Objective, rows: BinnedRows) -> Sums:
    counts, unit = objective.weights(rows)
    weights, counted = counts * unit, counts * unit > 0
    totals = np.bincount(objective.task.strata(rows.y), weights, len(objective.factors))
    moments = Moments.of(rows.y[counted], weights[counted]) if counted.any() else Moments()
    return Sums([totals, weights @ unit, moments])


def stability_of(
    search: RuleSearch, found: FoundRules, model: RuleSet, seed: int, n_resamples: int
) -> tuple[Floats, Floats]:
    """For each rule, the standard errors of its weights, and how often resamples find it.

    A resample is a random half of the rows, on which a weight varies around that of all rows as
    much as that one does around the true weight. A bootstrap's copies would pass for evidence.
    """
    weights, n_found = [], np.zeros(len(model.rules) - 1)
    for number in range(n_resamples):
        resample = int(stream.derive(seed, number))
        # Twice the weight, so that a half is shrunk as the whole is.
        half = replace(found.objective, resample=resample, factors=2 * found.objective.factors)
        weights.append(search.weighed(half, model)[0].model.weights[1:])
        n_found += _are_among(search.data, model.rules[1:], search.found(resample).fit.model.rules)
    return np.std(weights, axis=0, ddof=1), n_found / n_resamples


def _are_among(
    data: BinnedData, rules: Sequence[Conjunction], others: Sequence[Conjunction]
) -> Floats:
    """Whether one of the others holds on nearly the same rows, or fails on them; and of a line,
    whether another line goes closely with it.

    The first of the others is the empty rule.
    """
    both = data.total(partial(_shared_rows, [*rules, *others]))
    sizes, n = both[len(rules)], len(rules)
    every, own, theirs, shared = sizes[n], sizes[:n, None], sizes[n + 1 :], both[:n, n + 1 :]
    same = shared >= _SAME_ROWS * (own + theirs - shared)
    opposite = own - shared >= _SAME_ROWS * (every - theirs + shared)
    spreads = np.maximum(both.diagonal() - sizes**2 / every, 0)
    covariances = shared - own * theirs / every
    alike = covariances**2 >= _SAME_LINE**2 * spreads[:n, None] * spreads[n + 1 :]
    sloping = are_lines([*rules, *others])
    is_same_kind = sloping[:n, None] == sloping[n + 1 :]
    return np.asarray(
        (np.where(sloping[:n, None], alike, same | opposite) & is_same_kind).any(axis=1)
    )


def _shared_rows(rules: Sequence[Conjunction], rows: BinnedRows) -> Floats:
    outputs = rows.outputs(rules)
    outputs = np.where(are_lines(rules)[:, None], outputs, outputs > 0.5)
    return np.asarray((outputs * rows.counts) @ outputs.T)


def _checkpointed(
    subject: tuple[BinnedData, Constraints, Objective], search: Callable[[], RuleSet]
) -> RuleSet:
    """Its result, to or from the checkpoint in force. `subject` is all that decides the search."""
    if not (checkpoint := current_checkpoint()):
        return search()
    data, constraints, objective = subject
    groups = None if constraints.groups is None else [sorted(one) for one in constraints.groups]
    settings = (
        repr(replace(constraints, groups=None)),
        groups,
        repr(objective.loss),
        objective.factors,
        objective.resample,
    )
    slot = checkpoint.next_slot(data.total(_digest), *settings, objective.left_out)
    if "rules" not in slot.description:
        model = search()
        # As text, since JSON has no infinity.
        slot.description["rules"] = [
            [(term.feature, repr(term.low), repr(term.high), *term[3:]) for term in rule]
            for rule in model.rules
        ]
        slot.arrays["weights"] = np.ascontiguousarray(model.weights)
        if checkpoint.is_due:
            checkpoint.save()
    rules = (
        tuple(
            RuleTerm(feature, float(low), float(high), tuple(listed), *others)
            for feature, low, high, listed, *others in rule
        )
        for rule in slot.description["rules"]
    )
    return RuleSet(tuple(rules), slot.arrays["weights"].copy())


def _digest(rows: BinnedRows) -> list[str]:
    return [digest(rows.keys, rows.bins, rows.y, rows.counts, rows.weights)]


class _Outlier(NamedTuple):
    size: float
    """Of the weighted residual."""
    residual: float
    copies: float
    key: int
    y: float


@dataclass(frozen=True)
class _Largest:
    rows: list[_Outlier]
    squares: float
    """Of the weighted residuals of the other rows."""
    count: float

    def __add__(self, other: "_Largest") -> "_Largest":
        rows = sorted(self.rows + other.rows, reverse=True)
        squares = sum(row.copies * row.size**2 for row in rows[MOST_OUTLIERS:])
        return _Largest(
            rows[:MOST_OUTLIERS], self.squares + other.squares + squares, self.count + other.count
        )


def _outliers(
    data: BinnedData, objective: Objective, model: RuleSet
) -> tuple[list[_Outlier], list[_Outlier]]:
    """The rows whose squared residual would drown those of all others; and the gross of them."""
    largest = data.total(partial(_largest, objective, model))
    found: list[list[_Outlier]] = [[], []]
    most = min(MOST_OUTLIERS, max(1, _MOST_FRACTION * largest.count))
    for n in range(1, len(largest.rows) + 1):
        rows, last = largest.rows[:n], largest.rows[n - 1]
        if sum(row.copies for row in rows) > most:
            break
        if n > _MOST_VARIED and len({row.y for row in rows}) > 1:
            break
        rest = largest.squares + sum(row.copies * row.size**2 for row in largest.rows[n:])
        if min(last.size, abs(last.residual)) ** 2 * largest.count > _DEVIATIONS**2 * rest + 1e-12:
            # Equal values move the mean together.
            together = sum(row.copies * row.size for row in rows if row.y == last.y)
            if last.size**2 > rest:
                found = [rows, rows if together**2 > _GROSS**2 * rest else found[1]]
    return found[0], found[1]


def _largest(objective: Objective, model: RuleSet, rows: BinnedRows) -> _Largest:
    counts, unit = objective.weights(rows)
    residuals = objective.at(model, rows)[1].gradients[0]
    sizes = abs(residuals) * unit * (counts > 0)
    top = np.argsort(-sizes, kind="stable")[:MOST_OUTLIERS]
    columns = (own[top].tolist() for own in (sizes, residuals, counts, rows.keys, rows.y))
    found = [_Outlier(*row) for row in zip(*columns, strict=True)]
    sizes[top] = 0
    return _Largest(found, float(counts @ sizes**2), float(counts.sum()))
