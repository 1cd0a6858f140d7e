"""How much the rules and their weights owe to the very rows that were drawn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._search.limited.features import Conjunction
from tsetlinkit._search.limited.fitting import Finder, Found
from tsetlinkit._search.limited.objective import Model
from tsetlinkit._search.limited.rows import Data, Rows

_SAME_ROWS = 0.8
"""The Jaccard index from which two rules count as one."""


def stability_of(
    finder: Finder, found: Found, model: Model, seed: int, n_resamples: int
) -> tuple[Floats, Floats]:
    """For each rule, the standard errors of its weights, and how often resamples find it.

    A resample is a random half of the rows, on which a weight varies around that of all rows as
    much as that one does around the truth. A bootstrap's copies would pass for evidence.
    """
    weights, n_found = [], np.zeros(len(model.rules) - 1)
    for number in range(n_resamples):
        resample = int(stream.derive(seed, number))
        # Twice the weight, so that a half is shrunk as the whole is.
        half = replace(found.objective, resample=resample, factors=2 * found.objective.factors)
        weights.append(finder.weighed(half, model)[0].model.weights[1:])
        n_found += _are_among(finder.data, model.rules[1:], finder.found(resample).fit.model.rules)
    return np.std(weights, axis=0, ddof=1), n_found / n_resamples


def _are_among(data: Data, rules: Sequence[Conjunction], others: Sequence[Conjunction]) -> Floats:
    """Whether one of the others holds on nearly the same rows, or fails on them.

    The first of the others is the empty rule.
    """
    both = data.total(partial(_shared_rows, [*rules, *others]))
    sizes, n = both.diagonal(), len(rules)
    every, own, theirs, shared = sizes[n], sizes[:n, None], sizes[n + 1 :], both[:n, n + 1 :]
    same = shared >= _SAME_ROWS * (own + theirs - shared)
    opposite = own - shared >= _SAME_ROWS * (every - theirs + shared)
    return np.asarray((same | opposite).any(axis=1))


def _shared_rows(rules: Sequence[Conjunction], rows: Rows) -> Floats:
    holds = rows.outputs(rules) > 0.5
    return np.asarray((holds * rows.counts) @ holds.T)
