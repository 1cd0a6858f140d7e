"""Conjunctions whose parts say nothing alone, as in an XOR. No step-by-step search reaches them."""

from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._search.limited.features import Conjunction, Term
from tsetlinkit._search.limited.objective import Model, Objective
from tsetlinkit._search.limited.rows import Data, Rows
from tsetlinkit._search.limited.space import Space

_PRODUCTS = 2e9
"""How many may be worked out, for pairs and for triples. That decides how many terms take part."""
_MOST_TERMS = {2: 1000, 3: 128}
_MOST_CATEGORIES, _MOST_OUTPUTS, _BEST = 4, 3, 3


def parities(space: Space, data: Data, objective: Objective, model: Model) -> list[Conjunction]:
    """The corners of the pairs and triples whose product goes most with the gradient."""
    terms, n_rows, rules = _even_terms(space), data.total(len), []
    n_rows *= min(objective.n_outputs, _MOST_OUTPUTS)
    is_full = len(model.rules) > space.constraints.max_rules
    budget = _PRODUCTS / (20 if is_full else 1)  # then a rule would have to oust another
    for length in range(2, min(space.constraints.max_conditions, 3) + 1):
        n_terms = min(int((budget * length / n_rows) ** (1 / length)), _MOST_TERMS[length])
        own = terms[:n_terms]
        if len(own) < length:
            break
        sums = data.total(partial(_products, objective, model, own, length))
        sizes = np.square(sums).sum(axis=0)
        places = np.argpartition(-sizes, min(8 * _BEST, len(sizes) - 1))[: 8 * _BEST]
        members = _members(len(own), length)
        found = (
            _corners(space, [own[at] for at in members[:, place].tolist()])
            for place in sorted(places.tolist(), key=lambda place: (-sizes[place], place))
        )
        rules += [rule for corners in list(filter(None, found))[:_BEST] for rule in corners]
    return rules


def _even_terms(space: Space) -> list[Term]:
    """The middle split of each number and flag, and the commonest categories; evenest first."""
    splits, is_set = space.splits, space.features.is_set
    distances = abs(splits.shares - 0.5).astype(np.float32)
    order = np.lexsort((distances, splits.owners))
    ranks = np.arange(len(order)) - np.searchsorted(splits.owners, splits.owners)
    kept = order[ranks < np.where(is_set[splits.owners], _MOST_CATEGORIES, 1)]
    kept = kept[np.argsort(distances[kept], kind="stable")[: max(_MOST_TERMS.values())]]
    return list(dict.fromkeys(space.plain((space.split(at),))[0] for at in kept.tolist()))


def _corners(space: Space, terms: list[Term]) -> list[Conjunction]:
    """Each way to take the terms or their opposites. Empty if they may not share a rule."""
    for at, term in enumerate(terms):
        before = tuple(terms[:at])
        if term.feature in (one.feature for one in before):
            return []
        if not space.open_features(before)[term.feature]:
            return []
    corners = (tuple(sorted(own)) for own in product(*((one, one.opposite()) for one in terms)))
    return [rule for rule in corners if space.allows(rule)]


def _members(n_terms: int, length: int) -> NDArray[np.intp]:
    """(length, combinations), in the order of `_products`."""
    if length == 2:
        return np.array(np.tril_indices(n_terms, -1))
    pairs = _members(n_terms, 2)
    sizes = [at * (at - 1) // 2 for at in range(n_terms)]
    return np.vstack([np.repeat(range(n_terms), sizes), np.hstack([pairs[:, :n] for n in sizes])])


def _products(
    objective: Objective, model: Model, terms: list[Term], length: int, rows: Rows
) -> NDArray[np.float32]:
    """(a few outputs, combinations), with each term standardised."""
    gradients = objective.at(model, rows)[1].gradients * np.multiply(*objective.weights(rows))
    if len(gradients) > _MOST_OUTPUTS:
        gradients = (
            np.random.default_rng(0).normal(size=(_MOST_OUTPUTS, len(gradients))) @ gradients
        )
    factors = np.empty((len(terms), len(rows)), dtype=np.float32)
    for own, term in zip(factors, terms, strict=True):
        own[:] = (rows.meeting(term) - term.share) / np.sqrt(term.share * (1 - term.share) + 0.01)

    def pairs(n: int, values: NDArray[np.float32]) -> NDArray[np.float32]:
        return ((factors[:n] * values) @ factors[:n].T)[np.tri(n, k=-1, dtype=bool)]

    return np.array(
        [
            pairs(len(terms), own)
            if length == 2
            else np.concatenate([pairs(at, own * factor) for at, factor in enumerate(factors)])
            for own in gradients.astype(np.float32)
        ]
    )
