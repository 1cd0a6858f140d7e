"""Moving thresholds from the grid to where the target changes, and merging close ones."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.partitions import Sums
from tsetlinkit._booleanize.dates import roundest_duration, roundest_moment
from tsetlinkit._booleanize.numbers import roundest
from tsetlinkit._model.columns import MOMENT
from tsetlinkit._rule_search.objective import Objective, RuleSet, Solution
from tsetlinkit._rule_search.problem import BinnedData, BinnedRows, Conjunction, RuleTerm, is_line
from tsetlinkit._rule_search.space import RuleSpace

_MOST_VALUES, _BINS, _MOST_ZOOMS = 256, 128, 12
_MOVE_PENALTY = 5.0
"""The gain that moves a threshold. Chance gives it in one of twelve windows."""
_LEAST_CLEAN = 8
_SLIVER = 0.02
"""Of the rows. Two thresholds with fewer between them may be one."""
_MOST_GAIN = 8.0
"""From one row of a regression, or a threshold would move to catch a single large value."""
AS_GOOD = 1.5
"""Thresholds that gain this much less than the best are as good, so the roundest is taken."""


def refined(
    space: RuleSpace,
    data: BinnedData,
    objective: Objective,
    fit: Solution,
    skipped: Collection[Conjunction],
    penalty: float = _MOVE_PENALTY,
) -> list[Conjunction]:
    """The rules with better thresholds. Each is moved as if all else stayed."""
    rules, features = list(fit.model.rules), space.features
    windows = [
        _around(space, fit.model, at, place, side)
        for at, rule in enumerate(rules)
        if rule not in skipped and not is_line(rule)
        for place, term in enumerate(rule)
        for side in ("low", "high")
        if features.is_movable[term.feature] and math.isfinite(getattr(term, side))
    ]
    # What a window's own bound gains over the present one.
    searching = dict.fromkeys(windows, math.nan)
    for _ in range(_MOST_ZOOMS):
        if not searching:
            break
        asked, searching = searching, {}
        profiles = data.total(partial(_loss_profiles, objective, fit, list(asked)))
        for (window, start), profile in zip(asked.items(), profiles, strict=True):
            term = fit.model.rules[window.rule][window.term]
            values, now = profile.values, features.rounded(term.feature, getattr(term, window.side))
            if profile.falls is None:
                low = math.nextafter(values[0], -math.inf)
                searching[window._replace(low=low, high=values[1], is_binned=True)] = start
                continue
            # Position i is a threshold below value i, and above all before it.
            steps = 2 * profile.falls / fit.dispersion * (1 if window.side == "high" else -1)
            gains = np.append(0, np.cumsum(steps))
            gains += -gains[np.searchsorted(values, now, "right")] if math.isnan(start) else start
            edges = np.concatenate([[window.low], values, [window.high]])
            is_inner = np.isfinite(edges[:-1]) & np.isfinite(edges[1:])
            best = int(np.where(is_inner, gains, -np.inf).argmax())
            worse = np.flatnonzero((gains < gains[best] - AS_GOOD) | ~is_inner)
            first = worse[worse < best].max(initial=-1) + 1
            last = worse[worse > best].min(initial=len(gains)) - 1
            if window.is_binned and last - first < 2:
                first = max(first - 1, 0)
                low, high = edges[first], edges[min(last + 2, len(edges) - 1)]
                searching[window._replace(low=low, high=high, is_binned=False)] = gains[first]
            elif gains[best] > (0 if _is_clean(steps, best) else penalty) and is_inner[best]:
                high = edges[last + 1 - window.is_binned]
                if last == len(values) and not window.is_binned:  # the window's own end will do
                    kind = np.dtype(f"float{features.column(term.feature).precision}").type
                    high = np.nextafter(kind(high), kind(np.inf))
                cut = roundest_between(space, term.feature, edges[first], high)
                terms = list(rules[window.rule])
                own = terms[window.term]
                low, high = (cut, own.high) if window.side == "low" else (own.low, cut)
                if low < high:
                    terms[window.term] = space.bounded(own.feature, low, high)
                    rules[window.rule] = tuple(terms)
    return rules


def close_thresholds(space: RuleSpace, model: RuleSet) -> Iterator[tuple[int, float, float]]:
    """Each feature with two of its thresholds that part the rows almost alike."""
    terms = (term for rule in model.rules for term in rule if not term.is_line)
    bounds = {(term.feature, bound) for term in terms for bound in (term.low, term.high)}
    thresholds = sorted(one for one in bounds if math.isfinite(one[1]))
    for (feature, low), (other, high) in pairwise(thresholds):
        if feature == other and space.bounded(feature, low, high).fraction <= _SLIVER:
            yield feature, low, high


def with_threshold(
    space: RuleSpace, model: RuleSet, feature: int, old: float, new: float
) -> RuleSet:
    def moved(term: RuleTerm) -> RuleTerm:
        if term.feature != feature or term.is_line or old not in (term.low, term.high):
            return term
        return space.bounded(feature, *(new if one == old else one for one in term[1:3]))

    return model.with_rules([tuple(map(moved, rule)) for rule in model.rules])


class _Window(NamedTuple):
    """Where one bound of a rule may move: between values above `low` and up to `high`."""

    rule: int
    term: int
    side: str
    low: float
    high: float
    is_binned: bool = False


@dataclass(frozen=True)
class _LossProfile:
    """How much the loss falls if the rule holds on each value of a window, or on each bin."""

    values: Floats
    falls: Floats | None
    """None if the values are too many. Then they are only the least and the greatest."""

    @classmethod
    def of(cls, values: Floats, falls: Floats | None) -> "_LossProfile":
        distinct, places = np.unique(values, return_inverse=True)
        if falls is None or len(distinct) > _MOST_VALUES:
            return cls(distinct[[0, -1]], None)
        return cls(distinct, np.bincount(places, falls, len(distinct)).astype(np.float64))

    def __add__(self, other: "_LossProfile") -> "_LossProfile":
        falls = None
        if self.falls is not None and other.falls is not None:
            falls = np.append(self.falls, other.falls)
        return _LossProfile.of(np.append(self.values, other.values), falls)


def _is_clean(steps: Floats, best: int) -> bool:
    """Whether every value speaks clearly for this threshold, as only a rule without noise does."""
    votes = np.append(steps[:best], -steps[best:])
    return len(votes) >= _LEAST_CLEAN and bool(votes.min() > AS_GOOD)


def _around(space: RuleSpace, model: RuleSet, at: int, place: int, side: str) -> _Window:
    """Out to the second threshold of the grid on each side."""
    term = model.rules[at][place]
    cuts, now = space.features.cuts[term.feature], getattr(term, side)
    low = max([-math.inf, *cuts[cuts < now][-2:-1]], default=-math.inf)
    high = min([math.inf, *cuts[cuts > now][1:2]])
    low, high = (max(low, term.low), high) if side == "high" else (low, min(high, term.high))
    low, high = space.features.rounded(term.feature, np.array([low, high])).tolist()
    return _Window(at, place, side, low, high)


def roundest_between(space: RuleSpace, feature: int, low: float, high: float) -> float:
    column = space.features.column(feature)
    if column.part == MOMENT:
        return roundest_moment(np.int64(math.floor(low)), np.int64(math.ceil(high)))
    ends = np.array([low, high], dtype=f"float{column.precision}")
    choose = roundest_duration if column.is_duration else roundest
    return choose(*ends) if ends[0] < ends[1] else float(str(ends[0]))


def _loss_profiles(
    objective: Objective, fit: Solution, windows: list[_Window], rows: BinnedRows
) -> Sums:
    model = fit.model
    most = _MOST_GAIN * fit.dispersion / 2 if objective.loss.is_squared_error else math.inf
    outputs, weights = rows.outputs(model.rules), np.multiply(*objective.weights(rows))
    scores, profiles = model.weights.T @ outputs, []
    for window in windows:
        rule = model.rules[window.rule]
        feature = rule[window.term].feature
        values = rows.values[feature]
        others = rows.outputs([rule[: window.term] + rule[window.term + 1 :]])[0] * (weights > 0)
        inside = np.flatnonzero((values > window.low) & (values <= window.high) & (others > 0))
        weight, values = model.weights[window.rule][:, None], values[inside]
        without = scores[:, inside] - weight * outputs[window.rule, inside]
        before, after = (
            objective.derivatives(rows.y[inside], own, model.flip_rate).losses
            for own in (without, without + weight * others[inside])
        )
        if window.is_binned:  # the present threshold is an edge, so that its gain is exact
            now = rows.features.rounded(feature, getattr(rule[window.term], window.side))
            edges = np.union1d(np.linspace(window.low, window.high, _BINS + 1), now)
            values = edges[np.searchsorted(edges, values)]
        profiles.append(
            _LossProfile.of(values, (before - after).clip(-most, most) * weights[inside])
        )
    return Sums(profiles)
