"""All the rules that may be tried, and how much one must gain to beat the others on pure noise.

A gain is twice the fall in the loss, over the dispersion. For one rule that was named beforehand
and has no effect, it follows a chi-squared distribution.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, chdtri, gammaln

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._model.columns import Line
from tsetlinkit._model.line_terms import line_between
from tsetlinkit._rule_search.line_grid import Lines
from tsetlinkit._rule_search.objective import Objective
from tsetlinkit._rule_search.problem import (
    BinnedData,
    BinnedRows,
    Conjunction,
    Features,
    RuleTerm,
    are_lines,
    is_line,
)

CONFLICT = 2
"""The sign of a clause that no weight can make monotonic."""
LONGEST = 6
"""Conditions in a rule, if no limit is given."""
FEWEST_JOINED = 10
FURTHER = 2 * math.log(2)
"""What a second or later condition costs beside its own choice: it has two sides."""
_LEVEL, _LOOSEST = 0.04, 0.05
"""The chance that noise passes for a first rule; and the most for any one candidate."""
_MOST_FALSE = 0.35
"""The most that the fraction of false ones among the weak rules may be."""
WEAK = 2.5
"""A weak rule gains less than this many times what a first rule must."""
_N_RESAMPLES = 64
_MOST_COST = 1000.0
_TILTS = np.geomspace(0.01, 100, 40)


@dataclass(frozen=True)
class Constraints:
    max_rules: int
    max_conditions: int
    min_rows: int
    directions: Sequence[int]
    """For each column: +1 if it may only raise the score, -1 if only lower it, or 0."""
    groups: Sequence[frozenset[str]] | None = None
    """The input columns that may share a rule, if not all may."""
    given: Sequence[Conjunction] = ()
    """The rules that the search starts from. Their fractions are left to it."""
    given_lines: Mapping[tuple[int, float, float], Line] = field(default_factory=dict)
    """Of those, by feature and ends."""
    is_fixed: bool = False
    """Whether the given rules are all, so that only their weights are sought."""


class Splits:
    """Each way to part the rows by a run of cells of one feature, in the order of the features."""

    def __init__(self, features: Features, weights: Floats) -> None:
        """`weights` are those of the cells."""
        runs = []
        for at, cuts in enumerate(features.cuts):
            bins = np.arange(len(cuts) + 1)
            if features.is_set[at]:
                runs.append(np.array([0 * bins + at, bins, bins + 1]))
            else:
                runs.append(np.array([0 * bins + at, bins, 0 * bins + len(bins)])[:, 1:])
        flags = np.arange(features.n_valued, len(features))
        owners, firsts, ends = np.hstack([*runs, [flags, 0 * flags, 0 * flags + 1]])
        firsts, ends = (features.first_cells[owners] + at for at in (firsts, ends))
        running = np.append(0, np.cumsum(weights))
        known = weights[-1] - weights[features.missing_cells[owners]]
        fractions = (running[ends] - running[firsts]) / np.maximum(known, np.finfo(float).tiny)
        kept = (fractions > 1e-12) & (fractions < 1 - 1e-12)
        self.owners, self.firsts, self.ends = owners[kept], firsts[kept], ends[kept]
        self.fractions, self.missing = fractions[kept], features.missing_cells[owners[kept]]
        self.with_missing = np.flatnonzero(weights[self.missing])

    def sums(self, cells: Floats) -> Floats:
        """From sums by cell, along the last axis, those of each split's run."""
        running = np.zeros((*cells.shape[:-1], cells.shape[-1]))
        np.cumsum(cells[..., :-1], axis=-1, out=running[..., 1:])
        sums = running.take(self.ends, axis=-1) - running.take(self.firsts, axis=-1)
        sums[..., self.with_missing] += (
            cells[..., self.missing[self.with_missing]] * self.fractions[self.with_missing]
        )
        return sums


class TestCounts(NamedTuple):
    """As how many independent tests candidates act."""

    splits: Floats
    """Those of each feature."""
    lines: Floats
    groups: float
    """The best split and the best line of each feature."""


class RuleSpace:
    """A cost is twice the logarithm of a number of candidates."""

    def __init__(
        self,
        features: Features,
        constraints: Constraints,
        weights: Floats,
        lines: Lines,
        n_tests: TestCounts,
    ) -> None:
        """`weights` are those of the cells."""
        self.features, self.constraints, self.weights = features, constraints, weights
        self.splits, self.lines = Splits(features, weights), lines
        self.cut_costs = 2 * np.log(n_tests.splits)
        self.costs = 2 * np.log(n_tests.groups) + self.cut_costs
        # Few columns have missing values, and their effect is worth looking for.
        missing = features.is_missing_flag
        cheaper = np.minimum(self.costs[missing], 2 * np.log(2 * max(missing.sum(), 1)))
        surplus = np.sum(np.exp(-cheaper / 2) - np.exp(-self.costs[missing] / 2))
        self.costs[missing] = cheaper
        self.costs += 2 * np.log1p(surplus)  # so that noise passes no more often in all
        self.line_costs = 2 * np.log(n_tests.groups * n_tests.lines * (1 + surplus))
        self.directions = np.array(constraints.directions)[features.column_of] * ~missing
        self.inputs = np.unique(features.names, return_inverse=True)[1]
        self._members = [np.isin(features.names, list(one)) for one in constraints.groups or ()]
        self.bounded, self.line = cache(self._bounded), cache(self._line)
        self.cost, self.sign = cache(self._cost), cache(self._sign)
        self.open_features, self.extended = cache(self._open_features), cache(self._extended)
        self.given = [tuple(map(self._measured, rule)) for rule in constraints.given]

    def _measured(self, term: RuleTerm) -> RuleTerm:
        """With its fraction."""
        at = term.feature
        if at < self.features.n_valued and not self.cell_weights(at).any():
            return term
        if term.is_line:
            if not (body := self.lines.bodies.get(at)):
                return term._replace(fraction=0.5)
            mean = body.moments(np.array([term.low]), np.array([term.high]))[0][0]
            return term._replace(fraction=round(float(mean), 4))
        if not term.listed:
            return self.bounded(at, term.low, term.high)
        weights = self.cell_weights(at)
        fraction = float(weights[self.members(term)].sum() / weights.sum())
        return term._replace(fraction=round(fraction, 2))

    def holds(self, rule: Conjunction) -> bool:
        """Whether a given rule is within the limits of the search."""
        features = self.features
        if is_line(rule):
            return rule[0].feature in self.lines.bodies
        return self.allows(rule) and all(
            self.open_features(rule[:at])[term.feature]
            and (term.feature >= features.n_valued or self.cell_weights(term.feature).any())
            and (features.is_set[term.feature] or not term.listed)
            for at, term in enumerate(rule)
        )

    def paid_cost(self, rule: Conjunction) -> float:
        """A rule that was named beforehand is a single test."""
        return 0.0 if rule in self.given else self.cost(rule)

    def cell_weights(self, feature: int) -> Floats:
        """Of a feature with a value, where it is not missing."""
        first, end = self.features.first_cells[feature : feature + 2]
        return self.weights[first : end - 1]

    def _bounded(self, feature: int, low: float = -math.inf, high: float = math.inf) -> RuleTerm:
        features = self.features
        if feature >= features.n_valued:
            known = self.weights[-1] - self.weights[features.missing_cells[feature]]
            fraction = self.weights[features.first_cells[feature]] / (known or 1)
            fraction = fraction if low == 0 else 1 - fraction
        else:
            below = np.cumsum(self.cell_weights(feature))
            ends = np.interp([low, high], features.cuts[feature], below[:-1] / below[-1])
            fraction = (1 if high == math.inf else ends[1]) - (0 if low == -math.inf else ends[0])
        return RuleTerm(feature, float(low), float(high), fraction=round(float(fraction), 2))

    def _line(self, feature: int, low: float, high: float) -> RuleTerm | None:
        """None if that is no line of this space."""
        body = self.lines.bodies[feature]
        if not (ends := line_between(low, high, whole=body.is_whole)):
            return None
        (mean,), (is_sound,) = body.moments(np.array([ends.low]), np.array([ends.high]))
        line = RuleTerm(feature, ends.low, ends.high, fraction=round(float(mean), 4), is_line=True)
        return line if is_sound else None

    def among(self, feature: int, bins: NDArray[np.intp]) -> RuleTerm:
        """It lists the fewer categories: these, or the others. The last bin has no name."""
        weights = self.cell_weights(feature)
        inside = np.zeros(len(weights), dtype=bool)
        inside[bins] = True
        fraction, seen = float(weights[inside].sum() / weights.sum()), weights > 0
        negated = bool(inside[-1] if seen[-1] else 2 * (inside & seen).sum() > seen.sum())
        listed = np.flatnonzero((inside != negated) & seen)
        return RuleTerm(
            feature, listed=tuple(listed.tolist()), negated=negated, fraction=round(fraction, 2)
        )

    def shortest(self, term: RuleTerm) -> RuleTerm:
        """`x = b` for `x != a`, where training knew no other value; and likewise for sets."""
        return self.among(term.feature, np.flatnonzero(self.members(term))) if term.listed else term

    def members(self, term: RuleTerm) -> NDArray[np.bool_]:
        """The categories with rows that meet a set."""
        weights = self.cell_weights(term.feature)
        return (np.isin(np.arange(len(weights)), term.listed) != term.negated) & (weights > 0)

    def split(self, at: int) -> RuleTerm:
        feature = int(self.splits.owners[at])
        first = int(self.splits.firsts[at] - self.features.first_cells[feature])
        if self.features.is_set[feature]:
            return self.among(feature, np.array([first]))
        is_flag = feature >= self.features.n_valued
        return self.bounded(feature, 0.0 if is_flag else self.features.cuts[feature][first - 1])

    def _extended(self, base: Conjunction, term: RuleTerm) -> Conjunction | None:
        """None if that is no rule of this space."""
        others = [one for one in base if one.feature != term.feature]
        for same in set(base).difference(others):
            low, high = max(same.low, term.low), min(same.high, term.high)
            if term.listed or low >= high:
                return None
            term = self.bounded(term.feature, low, high)
        rule = tuple(sorted([*others, term]))
        return self.plain(rule) if self.allows(rule) else None

    def parents(self, rule: Conjunction) -> list[Conjunction]:
        """The rule without each of its conditions, or without one bound of a range."""
        parents = []
        for at, term in enumerate(rule):
            wider = [()]
            if term.is_range:
                bounds = {"low": term.low}, {"high": term.high}
                wider = [(self.bounded(term.feature, **bound),) for bound in bounds]  # type: ignore[misc]
            parents += [(*rule[:at], *own, *rule[at + 1 :]) for own in wider]
        return parents

    def fewest_rows(self, rules: Sequence[Conjunction], n_rows: float) -> Floats:
        """Among all conjunctions, some one always holds on just the two or three oddest rows."""
        floors = [min(FEWEST_JOINED, n_rows / 50) * (len(rule) > 1) for rule in rules]
        fewest = np.maximum(floors, self.constraints.min_rows)
        # A line's round ends may lie beyond all rows.
        return np.where((fewest == 1) & are_lines(rules), 0, fewest) - 1e-6

    def signs(self, rules: Sequence[Conjunction]) -> NDArray[np.int8]:
        return np.array(list(map(self.sign, rules)), dtype=np.int8)

    def allows(self, rule: Conjunction) -> bool:
        return self.sign(rule) != CONFLICT

    def plain(self, rule: Conjunction) -> Conjunction:
        """A single condition and its opposite are one rule, since the intercept can turn it."""
        if len(rule) != 1 or rule[0].is_range:
            return rule
        term = rule[0]
        if term.listed and not term.negated:
            weights = self.cell_weights(term.feature)
            is_half = 2 * len(term.listed) == np.count_nonzero(weights) and not weights[-1]
            if is_half and weights[: term.listed[0]].any():
                others = np.setdiff1d(np.arange(len(weights)), term.listed)
                return (self.among(term.feature, others),)
        return (term.opposite(),) if term.negated or term.high < math.inf else rule

    def _open_features(self, base: Conjunction) -> NDArray[np.bool_]:
        """Those on which the rule may gain a condition, or a second bound."""
        features, used = self.features, [term.feature for term in base]
        is_open = np.full(len(features), len(base) < self.constraints.max_conditions)
        if base and self.constraints.groups is not None:
            shared = [members for members in self._members if members[used].all()]
            is_open &= np.any([self.inputs == self.inputs[used[0]], *shared], axis=0)
        for at in used:  # to ask for a value says enough of whether it is missing
            is_open &= (self.inputs != self.inputs[at]) | ~(
                features.is_missing_flag | features.is_missing_flag[at]
            )
            is_open[at] = at < features.n_valued and not features.is_set[at]
        return is_open

    def set_costs(self, n_listed: NDArray[Any], n_categories: NDArray[Any]) -> Floats:
        """Beside that of one category."""
        ways = gammaln(n_categories) - gammaln(n_listed + 1) - gammaln(n_categories - n_listed + 1)
        return np.asarray(2 * (ways + np.log(n_listed)))

    def _cost(self, rule: Conjunction) -> float:
        if is_line(rule):
            (line,), body = rule, self.lines.bodies[rule[0].feature]
            n_inner = (line.low > body.low) + (line.high < body.high)
            return float(self.line_costs[line.feature] + self.lines.end_cost * n_inner)
        cost = FURTHER * (len(rule) - 1)
        for term in rule:
            cost += self.costs[term.feature]
            if term.is_range:
                cost += self.cut_costs[term.feature] + FURTHER
            if len(term.listed) > 1:
                n_seen = np.count_nonzero(self.cell_weights(term.feature))
                cost += self.set_costs(np.array(len(term.listed)), np.array(n_seen))
        return float(cost)

    def _sign(self, rule: Conjunction) -> int:
        """That which the monotonic columns force on its weight, or 0."""
        signs = set()
        for term in rule:
            if direction := int(self.directions[term.feature]):
                signs |= {direction} if term.low > -math.inf else set()
                signs |= {-direction} if term.high < math.inf and not term.is_line else set()
        return CONFLICT if len(signs) > 1 else sum(signs)


def independent_tests(
    data: BinnedData, objective: Objective, features: Features, splits: Splits, lines: Lines
) -> TestCounts:
    """Targets of pure noise are drawn for these very rows, and the best candidate found for each.

    The least of m independent p-values has the mean 1 / (m + 1), which gives m. So neighbouring
    thresholds and correlated columns count for as little as they add.
    """
    cells = data.total(partial(_noise_histograms, objective))
    of_splits = splits.sums(cells)
    kinds = (
        (splits.owners, of_splits, of_splits[-1], 0.0),
        (lines.owners, lines.sums(cells), lines.squares(cells[-1]), lines.end_costs),
    )
    n_tests, totals, corrected = np.ones((2, len(features))), cells[:, -1:], []
    for own, (owners, sums, squares, costs) in zip(n_tests, kinds, strict=True):
        if not len(owners):
            continue
        fractions = sums[-1] / totals[-1]
        variances = np.maximum(squares - sums[-1] * fractions, np.finfo(float).eps)
        gains = np.maximum((sums[:-1] - fractions * totals[:-1]) ** 2 / variances - costs, 0)
        owners, firsts, n_all = np.unique(owners, return_index=True, return_counts=True)
        least = chdtrc(1, np.maximum.reduceat(gains, firsts, axis=1))
        own[owners] = np.clip(1 / least.mean(axis=0) - 1, 1, n_all)
        corrected.append(1 - (1 - least) ** own[owners])
    if not corrected:
        return TestCounts(n_tests[0], n_tests[1], 1.0)
    least = np.hstack(corrected)
    n_groups = np.clip(1 / least.min(axis=1).mean() - 1, 1, least.shape[1])
    return TestCounts(n_tests[0], n_tests[1], float(n_groups))


def _noise_histograms(objective: Objective, rows: BinnedRows) -> Floats:
    counts, _ = objective.weights(rows)
    # Seeded by the rows, so that their model does not depend on a seed.
    draws = np.random.default_rng(int(stream.derive(0, int(rows.keys[0]))))
    noise = draws.standard_normal((_N_RESAMPLES, len(rows)), dtype=np.float32) * np.sqrt(counts)
    return rows.histograms(np.ones((1, len(rows)), dtype=bool), np.vstack([noise, counts]))[:, 0]


def least_gains(costs: Floats, freedom: Floats | float, rank: Floats | int) -> Floats:
    """For the weak rule of this rank.

    Each weak rule that passes lowers the bar for the next, as in the procedure of Benjamini and
    Hochberg: where there are faint effects, there are likely more. Strong ones do not count, so a
    table of a few clear rules gets no faint ones beside them.
    """
    capped = np.minimum(costs, _MOST_COST)
    levels = np.minimum(_level(rank) * np.exp(-capped / 2), _LOOSEST)
    return np.asarray(chdtri(freedom, levels) + costs - capped)


def _level(rank: Floats | int) -> Floats:
    """How many candidates may pass by chance. It must stay well below the rank."""
    return np.asarray(rank * np.minimum(_LEVEL * rank, _MOST_FALSE))


def n_passing(gains: Floats, costs: Floats, freedom: Floats, owners: Floats, n_weak: int) -> int:
    """How many features have a weak candidate that would pass if all of those were added."""
    is_weak = ~np.isin(owners, owners[gains > WEAK * least_gains(costs, freedom, 1)])
    levels = (chdtrc(freedom, gains) * np.exp(np.minimum(costs, _MOST_COST) / 2))[is_weak]
    order = np.argsort(levels)
    best = levels[order][np.sort(np.unique(owners[is_weak][order], return_index=True)[1])]
    ranks = n_weak + 1 + np.arange(len(best), dtype=np.float64)
    return int(np.flatnonzero(best <= _level(ranks)).max(initial=-1)) + 1


def with_heavy_tails(gains: Floats, spreads: Floats, sizes: Floats) -> Floats:
    """The gains that are as unlikely if the rows of each rule are drawn from the real residuals.

    A few large residuals meet in a small rule far more often than a normal distribution says.
    `spreads` are the variances of the rules' outputs, and `sizes` as in `PoolSums`.
    This is Chernoff's bound.
    """
    counts, squares = sizes[:, (used := sizes[1] > 0)]
    if not len(counts):
        return gains
    signs = np.where(np.flatnonzero(used) < len(used) // 2, -1, 1)
    residuals = signs * np.sqrt(squares / counts * sizes[0].sum() / squares.sum())
    tilts = np.concatenate([_TILTS, -_TILTS])
    tilted = np.minimum(np.outer(tilts, residuals), 200)
    cumulants = ((np.expm1(tilted) - tilted) @ counts).reshape(2, -1).max(axis=0)
    spreads = np.maximum(spreads, 0.5 / sizes[0].sum())
    sums = ((np.outer(spreads, cumulants) + gains[:, None] / 2) / _TILTS).min(axis=1)
    return np.maximum(gains, sums**2 / (spreads * sizes[0].sum()))
