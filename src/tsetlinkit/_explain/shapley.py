"""Exact Shapley values of AND-rules.

Let a rule's condition on column j hold on the row (x_j = 0 or 1), and on the reference with
probability q_j. Knowing the columns in S, the rule is worth its weight times the product of x_j
over S and of q_j over the rest. Column i's Shapley value in that game is

    weight * (x_i - q_i) * integral from 0 to 1 of the product over j != i of (q_j + t (x_j - q_j)).

The integrand is a polynomial, so Gauss-Legendre quadrature gives it exactly.
"""

from collections import defaultdict
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.lists import Lists
from tsetlinkit._explain.model import Model

Floats = NDArray[np.float64]

_CELLS_AT_ONCE = 1 << 21

_Part = tuple[int, list[int], float]
"""What a clause asks of one input column: its position, the literals, and how often they hold."""


def shapley_values(model: Model, bits: Bits, literal_shares: Floats) -> tuple[Floats, Floats]:
    """The baseline (scores,), and the contributions (rows, input columns, scores)."""
    weights = model.target.changes(model.voter.matrix().toarray())
    n_inputs, n_scores = len(model.inputs), weights.shape[1]
    baseline = model.target.scores(model.voter.bias)
    contributions = np.zeros((len(bits), n_inputs * n_scores))
    for length, clauses in _by_length(model, literal_shares).items():
        parts = [part for clause in clauses.values() for part in clause]
        inputs, chances = np.array([p[0] for p in parts]), np.array([p[2] for p in parts])
        chances, own_weights = chances.reshape(-1, length), weights[list(clauses)]
        baseline = baseline + chances.prod(axis=1) @ own_weights
        values = np.repeat(own_weights, length, axis=0)
        part, score = np.nonzero(values)
        gather = sparse.csr_array(
            (values[part, score], (part, inputs[part] * n_scores + score)),
            shape=(len(parts), n_inputs * n_scores),
        )
        conditions = Lists.joined([part[1] for part in parts])
        step = max(1, _CELLS_AT_ONCE // len(parts))
        for first in range(0, len(bits), step):
            rows = slice(first, first + step)
            holds = model.engine.clause_outputs(conditions, bits.take(rows))
            shares = _shares(holds.reshape(len(holds), -1, length), chances)
            contributions[rows] += shares.reshape(len(holds), -1) @ gather
    return baseline, contributions.reshape(len(bits), n_inputs, n_scores)


def _shares(holds: NDArray[np.bool_], chances: Floats) -> Floats:
    """(rows, clauses, conditions), for weights of 1."""
    surprise, total = holds - chances, np.zeros(holds.shape)
    nodes, node_weights = np.polynomial.legendre.leggauss((chances.shape[1] + 1) // 2)
    for t, weight in zip((nodes + 1) / 2, node_weights / 2, strict=True):
        factors = chances + t * surprise
        whole = weight * factors.prod(axis=2, keepdims=True)
        total += whole / np.where(factors > 0, factors, 1)  # a factor of 0 has no surprise either
    return surprise * total


def _by_length(model: Model, literal_shares: Floats) -> dict[int, dict[int, list[_Part]]]:
    """The clauses that can fire, grouped by how many input columns they read."""
    position = {name: at for at, name in enumerate(model.inputs)}
    case_shares = cache(lambda at: model.case_shares(at, literal_shares).tolist())
    space, groups = model.space, defaultdict[int, dict[int, list[_Part]]](dict)
    for clause in range(len(model.voter.literals)):
        literals = model.voter.literals[clause].tolist()
        if not (term := space.term(literals)):
            continue
        own, chance = defaultdict[str, list[int]](list), defaultdict[str, float](lambda: 1.0)
        for literal in literals:
            own[model.columns[space.sources[literal % len(space.sources)][0]].name].append(literal)
        for at, cases in term.items():
            share = sum(case_shares(at)[case] for case in cases)
            chance[model.columns[at].name] *= min(max(share, 0), 1)
        groups[len(own)][clause] = [(position[name], own[name], chance[name]) for name in own]
    return groups
