"""Proposing straight lines, moving their ends to where the trend changes, and joining those."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from tsetlinkit._base.bits import Floats
from tsetlinkit._model.losses import Loss
from tsetlinkit._rule_search.objective import (
    Objective,
    RuleSet,
    Solution,
    loss_sums,
    regularised,
    ridges_of,
)
from tsetlinkit._rule_search.problem import BinnedData, Conjunction, RuleTerm, is_line
from tsetlinkit._rule_search.space import RuleSpace
from tsetlinkit._rule_search.thresholds import AS_GOOD, roundest_between

_N_ADDED = 20
END_PENALTY = 4.0
"""The gain that moves an end, or keeps two apart."""
_LONGEST_MOVE, _LONGEST_ROUNDING = 0.4, 0.05
"""Of the width of the line."""
_WIDEST_STEP = 0.75
"""Of the rows, within a line that may be a step."""
_STEEP = 10.0
"""In log-odds. A longer line that rises so far may be a step in a gap between the rows."""
_WIDEST_GAP = 0.2
"""Of the rows, between two ends that may become one."""

End = tuple[int, float]
"""A feature and a value of it. Lines that share one make a bend, and move it together."""


def proposed_lines(
    space: RuleSpace, fit: Solution, root: Floats, whitened: Floats, cells: Floats, ridge: float
) -> list[Conjunction]:
    """The best lines to add; the best in the place of each rule; and the best step in the place
    of each line.

    `root` is the Cholesky factor of the rules' hessian, which whitens their overlaps with the
    cells. `cells` has the gradients, the hessian and the rows.
    """
    lines, splits, rules = space.lines, space.splits, fit.model.rules
    if not len(lines.owners):
        return []
    rank = partial(_net_gains, space, fit, root, ridge)
    costs = space.line_costs[lines.owners] + lines.end_costs
    cells, rows, fewest = cells[:-1], cells[-1], space.constraints.min_rows
    if fewest > 1:
        costs[lines.sides(rows) < fewest] = np.inf
    gains = rank(
        lines.owners, costs, lines.sums(whitened), lines.sums(cells[:-1]), lines.squares(cells[-1])
    )
    order = np.argsort(-gains[0], kind="stable")
    best = order[np.sort(np.unique(lines.owners[order], return_index=True)[1])]
    found = [
        space.line(int(lines.owners[at]), lines.lows[at], lines.highs[at])
        for at in (*best[:_N_ADDED], *gains[1:].argmax(axis=1))
    ]
    if places := [at for at, rule in enumerate(rules) if is_line(rule)]:
        own = splits.sums(cells)
        gains = rank(
            splits.owners, space.costs[splits.owners], splits.sums(whitened), own[:-1], own[-1]
        )
        found += map(space.split, gains[places].argmax(axis=1).tolist())
    return [space.plain((term,)) for term in found if term]


def _net_gains(
    space: RuleSpace,
    fit: Solution,
    root: Floats,
    ridge: float,
    owners: Floats,
    costs: Floats,
    whitened: Floats,
    pulls: Floats,
    sizes: Floats,
) -> Floats:
    """(rules, candidates): first beside all the rules, and then with each of those taken out."""
    inverse = solve_triangular(root, np.eye(len(root)), lower=True)
    variances, weights = np.square(inverse).sum(axis=0)[:, None], fit.model.weights
    yields = inverse.T @ whitened
    yields[0] = 0  # the intercept stays
    freed = yields / variances
    novelty = np.maximum(sizes - np.einsum("jc,jc->c", whitened, whitened), 1e-4 * abs(sizes))
    squares = np.einsum("kc,kc->c", pulls, pulls) + freed * (
        2 * weights @ pulls + freed * np.square(weights).sum(axis=1)[:, None]
    )
    gains = squares / (novelty + yields * freed + (ridge or 1e-9)) / fit.dispersion - costs
    if space.directions.any():
        gains[space.directions[owners] * (pulls + freed * weights) < 0] = -np.inf
    # Rounded, so that of equals the first wins whatever the order of a sum.
    return np.asarray(gains.astype(np.float32))


class EndShifts:
    """The loss to second order in the shifts of the lines' ends, each in units of its width.

    To move an end a little is to add a step there. So this is a round of Gauss and Newton on the
    weights of such steps, while those of the rules adjust.
    """

    def __init__(
        self, space: RuleSpace, data: BinnedData, objective: Objective, fit: Solution, ridge: float
    ) -> None:
        """The model must have a line."""
        model, size, bends = fit.model, len(fit.model.rules), _bends(fit.model)
        self.space, self.model = space, model
        self.ends, self.widths = list(bends), [width for _, width in bends.values()]
        changes = np.array([slopes * width for slopes, width in bends.values()])
        rules = (*model.rules, *((space.bounded(*end),) for end in bends))
        wider = RuleSet(rules, np.vstack([model.weights, 0 * changes]), model.flip_rate)
        sums, ridges = (
            data.total(partial(loss_sums, objective, wider)),
            ridges_of(model.rules, ridge),
        )
        across = sums.hessian[:, :size, size:]
        yields = np.linalg.solve(regularised(sums.hessian[:, :size, :size], ridges), across)
        left = sums.gradient[:size] - ridges[:, None] * model.weights
        pulls = sums.gradient[size:] - np.einsum("kje,jk->ek", yields, left)
        novelty = sums.hessian[:, size:, size:] - across.swapaxes(1, 2) @ yields
        self.gradient = (changes * pulls).sum(axis=1) / fit.dispersion
        hessian = np.einsum("ek,kef,fk->ef", changes, novelty, changes) / fit.dispersion
        self.hessian = hessian + np.diag(1e-6 * abs(hessian.diagonal()) + 1)
        self.errors = np.maximum(self.hessian.diagonal(), 1) ** -0.5

    def better(self) -> Iterator[tuple[RuleSet, int]]:
        """Models to try, each with the number of ends that it moves."""
        gains = np.square(self.gradient * self.errors)
        if not len(worthy := np.flatnonzero(gains > END_PENALTY)):
            return
        best = worthy[[gains[worthy].astype(np.float32).argmax()]]
        for moving, part in ((worthy, 1.0), (best, 0.5)):
            shifts = np.linalg.solve(self.hessian[np.ix_(moving, moving)], self.gradient[moving])
            shifts = (part * shifts).clip(-_LONGEST_MOVE, _LONGEST_MOVE)
            leeways = np.minimum(math.sqrt(AS_GOOD) * self.errors[moving], abs(shifts) / 2)
            yield from self._moved(moving, shifts, leeways, self.ends)

    def rounder(self) -> Iterator[tuple[RuleSet, int]]:
        """Likewise, with the roundest numbers that do as well for the ends inside a column."""
        bodies = self.space.lines.bodies
        inner = np.flatnonzero([bodies[at].low < end < bodies[at].high for at, end in self.ends])
        errors, most = self.errors[inner], _LONGEST_ROUNDING
        shifts = (self.gradient[inner] * errors**2).clip(-most, most)
        return self._moved(inner, shifts, np.minimum(math.sqrt(END_PENALTY) * errors, most), [])

    def _moved(
        self, moving: NDArray[np.intp], shifts: Floats, leeways: Floats, known: list[End]
    ) -> Iterator[tuple[RuleSet, int]]:
        moved = {}
        for at, shift, leeway in zip(moving.tolist(), shifts, leeways, strict=True):
            feature, end = self.ends[at]
            low, high = end + self.widths[at] * (shift + np.array([-leeway, leeway]))
            if (value := _end_between(self.space, known, feature, low, high)) != end:
                moved[feature, end] = value
        if (start := _with_ends(self.space, self.model, moved)).rules != self.model.rules:
            yield start, len(moved)


def absorbing(space: RuleSpace, model: RuleSet) -> Iterator[tuple[Conjunction, RuleSet]]:
    """Each step that may only make up for an end in the wrong place, and the model without it."""
    for at, rule in enumerate(model.rules):
        if len(rule) != 1 or rule[0].is_range or rule[0].high < math.inf:
            continue
        for (feature, end), (slopes, width) in _bends(model).items():
            if feature != rule[0].feature or not slopes.any():
                continue
            shift = float(slopes @ model.weights[at] / (slopes @ slopes))
            if abs(rule[0].low - end - shift / 2) <= abs(shift) <= _LONGEST_MOVE * width:
                near = end + shift * np.array([0.9, 1.1])
                moved = {(feature, end): _end_between(space, [], feature, *sorted(near))}
                rest = model.rules[:at] + model.rules[at + 1 :], np.delete(model.weights, at, 0)
                yield rule, _with_ends(space, RuleSet(*rest, model.flip_rate), moved)


def loose_ends(
    space: RuleSpace, model: RuleSet, skipped: Collection[tuple[End, End]]
) -> Iterator[tuple[tuple[End, End], list[RuleSet]]]:
    """Each two neighbouring ends, of lines or of their column, and models in which they meet."""
    bends = _bends(model)
    bodies = {feature: space.lines.bodies[feature] for feature, _ in bends}
    outer = {(feature, end) for feature, body in bodies.items() for end in (body.low, body.high)}
    for pair in pairwise(sorted({*bends, *outer})):
        (feature, low), (other, high) = pair
        if feature != other or pair in skipped:
            continue
        if space.bounded(feature, low, high).fraction > _WIDEST_GAP:
            continue
        places = [value for _, value in outer.intersection(pair)]
        if not places:
            middle = roundest_between(space, feature, *np.interp([2, 3], [0, 5], [low, high]))
            places = [low, high, middle]
        starts = (_with_ends(space, model, dict.fromkeys(pair, place)) for place in sorted(places))
        if met := [one for one in starts if len({*_bends(one), *outer}) < len({*bends, *outer})]:
            yield pair, met


def as_step(space: RuleSpace, loss: Loss, fit: Solution, rule: Conjunction) -> RuleSet | None:
    """With a step in the place of this line, if it is short or may be parting two classes."""
    if not is_line(rule) or rule not in (model := fit.model).rules:
        return None
    (line,), cuts, at = rule, space.features.cuts[rule[0].feature], model.rules.index(rule)
    below = np.cumsum(weights := space.cell_weights(line.feature))[:-1] / weights.sum()
    low, high = np.interp([line.low, line.high], cuts, below)
    middle = (low + high) / 2
    if high - low > _WIDEST_STEP:
        if not loss.is_separable or abs(model.weights[at]).max() < _STEEP:
            return None
        # Amid the rows that are left in doubt.
        doubts = fit.sums.hessian[:, 0].sum(axis=0)
        middle = np.interp(line.low + _width(line) * doubts[at] / doubts[0], cuts, below)
    step = (space.bounded(line.feature, cuts[abs(below - middle).round(9).argmin()]),)
    return model.with_rules([step if one == rule else one for one in model.rules])


def end_to_end(space: RuleSpace, model: RuleSet) -> RuleSet | None:
    """The same scores, with two lines that start or end together as two that follow each other."""
    lines = [(at, rule[0]) for at, rule in enumerate(model.rules) if is_line(rule)]
    lines.sort(key=lambda line: line[1].high - line[1].low)
    for (short, inner), (long, outer) in combinations(lines, 2):
        if inner.feature != outer.feature:
            continue
        rest = None
        if inner.low == outer.low:
            rest = space.line(outer.feature, inner.high, outer.high)
        elif inner.high == outer.high:
            rest = space.line(outer.feature, outer.low, inner.low)
        if rest:
            weights, part = model.weights.copy(), _width(inner) / _width(outer)
            weights[short] += part * weights[long]
            weights[long] *= 1 - part
            rules = (*model.rules[:long], (rest,), *model.rules[long + 1 :])
            return model._replace(weights=weights).with_rules(rules)
    return None


def _width(line: RuleTerm) -> float:
    return line.high - line.low


def _bends(model: RuleSet) -> dict[End, tuple[Floats, float]]:
    """For each end, in order: how much the slopes fall there, and its narrowest line's width."""
    bends: dict[End, tuple[Floats, float]] = {}
    for rule, weights in zip(model.rules, model.weights, strict=True):
        for line in rule if is_line(rule) else ():
            for end, sign in (((line.feature, line.low), -1), ((line.feature, line.high), 1)):
                slopes, width = bends.get(end, (0 * weights, math.inf))
                bends[end] = slopes + sign * weights / _width(line), min(width, _width(line))
    return {end: bends[end] for end in sorted(bends)}


def _end_between(space: RuleSpace, ends: list[End], feature: int, low: float, high: float) -> float:
    """That of the column or of another line, or else the roundest number."""
    body = space.lines.bodies[feature]
    if low <= body.low or high >= body.high:
        return body.low if low <= body.low else body.high
    known = [value for owner, value in ends if owner == feature and low <= value <= high]
    return known[0] if known else roundest_between(space, feature, low, high)


def _with_ends(space: RuleSpace, model: RuleSet, moved: Mapping[End, float]) -> RuleSet:
    """Lines keep their slopes. One that would be no line of this space stays as it is."""
    rules, weights = list(model.rules), model.weights.copy()
    for at, rule in enumerate(model.rules):
        for old in rule if is_line(rule) else ():
            ends = (moved.get((old.feature, end), end) for end in (old.low, old.high))
            if new := space.line(old.feature, *ends):
                weights[0] += weights[at] * (new.low - old.low) / _width(old)
                weights[at] *= _width(new) / _width(old)
                rules[at] = (new,)
    return model._replace(weights=weights).with_rules(rules)
