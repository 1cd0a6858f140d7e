"""Rules that may say at once what several rules of a model say together.

`a AND b` is `a` less `a AND NOT b`. Beside those it gains nothing, so no histogram suggests it.
"""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np

from tsetlinkit._search.limited.features import Conjunction, Term
from tsetlinkit._search.limited.objective import Model
from tsetlinkit._search.limited.space import Space

_WEAKEST = 6
_SLIVER = 0.02
"""Of the rows. Two cut-offs with fewer between them may be one."""


def recombined(space: Space, model: Model) -> list[Conjunction]:
    rules, found = model.rules[1:], []
    for rule in rules:
        for at, term in enumerate(rule):
            found += [
                space.extended(rule[:at] + rule[at + 1 :], one) for one in _others(space, term)
            ]
        own = {term.feature for term in rule}
        related = (other for other in rules if own & {term.feature for term in other})
        for term in dict.fromkeys(term for other in related for term in other if term not in rule):
            found += _with(space, rule, term)
    # A small rule that was missed shows as faint rules on its parts.
    weakest = np.argsort(abs(model.weights[1:]).max(axis=1), kind="stable")[:_WEAKEST]
    for sign in (1, -1) if model.weights.shape[1] == 1 else ():
        turned = (_turned(rules[at], sign * model.weights[1 + at, 0]) for at in weakest.tolist())
        faint = list(filter(None, turned))
        for size in (2, 3):
            found += [_joined(space, parts) for parts in combinations(faint, size)]
    return [rule for rule in dict.fromkeys(found) if rule]


def as_one(space: Space, model: Model) -> Model | None:
    """Of two classes: one rule that holds where all of the model's speak for the second."""
    weights = model.weights[1:, 0].tolist()
    turned = tuple(filter(None, map(_turned, model.rules[1:], weights)))
    if not 1 < len(turned) == len(weights) or not (rule := _joined(space, turned)):
        return None
    size = min(map(abs, weights))
    return Model(((), rule), np.array([[-size / 2], [size]]))


def close_cutoffs(space: Space, model: Model) -> Iterator[tuple[int, float, float]]:
    """Each feature with two of its cut-offs that part the rows almost alike."""
    terms = (term for rule in model.rules for term in rule)
    bounds = {(term.feature, bound) for term in terms for bound in (term.low, term.high)}
    cutoffs = sorted(one for one in bounds if math.isfinite(one[1]))
    for (feature, low), (other, high) in pairwise(cutoffs):
        if feature == other and space.bounded(feature, low, high).share <= _SLIVER:
            yield feature, low, high


def with_cutoff(space: Space, model: Model, feature: int, old: float, new: float) -> Model:
    def moved(term: Term) -> Term:
        if term.feature != feature or old not in (term.low, term.high):
            return term
        return space.bounded(feature, *(new if one == old else one for one in term[1:3]))

    return model.with_rules([tuple(map(moved, rule)) for rule in model.rules])


def as_steps(space: Space, model: Model, rule: Conjunction) -> Model | None:
    """The same scores without the rule's range, if another rule has one of its bounds.

    `a < x <= b` is `x > a` less `x > b`, and also `x <= b` less `x <= a`.
    """
    for at, term in enumerate(rule if rule in model.rules else ()):
        if not term.is_range:
            continue
        below, above = _others(space, term)
        for bounds in ((below.opposite(), above), (above.opposite(), below)):
            wide, narrow = ((*rule[:at], one, *rule[at + 1 :]) for one in bounds)
            if wide in model.rules or narrow in model.rules:
                place = model.rules.index(rule)
                rules = (*model.rules[:place], wide, *model.rules[place + 1 :], narrow)
                weights = np.vstack([model.weights, -model.weights[place]])
                return model._replace(weights=weights).with_rules(rules)
    return None


def _with(space: Space, rule: Conjunction, term: Term) -> Iterator[Conjunction | None]:
    for at, same in enumerate(rule):
        if same.feature == term.feature and term.listed:
            own, other = (space.members(one) for one in (same, term))
            for members in (own | other, own & other, own & ~other):
                if 0 < members.sum() < np.count_nonzero(space.cell_weights(term.feature)):
                    merged = space.among(term.feature, np.flatnonzero(members))
                    yield space.extended(rule[:at] + rule[at + 1 :], merged)
    for base in filter(None, (rule, _turned(rule, -1))):
        if space.open_features(base)[term.feature]:
            yield from (space.extended(base, one) for one in (term, *_others(space, term)))


def _turned(rule: Conjunction, weight: float) -> Conjunction | None:
    """The same rule with a positive weight, if it can be said so."""
    if weight > 0:
        return rule
    return (rule[0].opposite(),) if len(rule) == 1 and not rule[0].is_range else None


def _joined(space: Space, rules: tuple[Conjunction, ...]) -> Conjunction | None:
    joined: Conjunction | None = rules[0]
    for term in (term for rule in rules[1:] for term in rule):
        if joined is None or not space.open_features(joined)[term.feature]:
            return None
        joined = space.extended(joined, term)
    return joined


def _others(space: Space, term: Term) -> list[Term]:
    """What holds where the term fails."""
    if not term.is_range:
        return [term.opposite()]
    return [space.bounded(term.feature, high=term.low), space.bounded(term.feature, low=term.high)]
