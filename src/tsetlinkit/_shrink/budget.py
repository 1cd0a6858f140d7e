"""Pruning a model in rounds until it fits in so many bytes.

Each round drops the clauses that the others can best make up for, and refits the weights of the
rest to the original's scores.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.errors import InputError
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.model import Model
from tsetlinkit._shrink.imitation import distillation_loss
from tsetlinkit._shrink.pruning import PrunedModel
from tsetlinkit._shrink.states import with_clauses

_FRACTION_PER_ROUND = 0.2
_LITERALS_PER_VOTE = 1.5
"""Roughly what a vote costs. This only orders the clauses; the budget is held to the exact size."""
_MOST_IN_A_BYTE = 127
_MOST_OUTPUTS = 200_000_000
_LEAST_ROWS, _MOST_ROWS = 2000, 30_000


def pruned(
    model: Model, engine: Engine, bits: AnyBits, size_of: Callable[[Model], int], max_bytes: int
) -> Model:
    """With as many clauses as fit, weighed to give the former scores on these rows."""
    clauses = model.rule_clauses
    if not len(clauses.literals):
        raise _too_little(max_bytes, size_of(model))
    n_rows = min(max(_MOST_OUTPUTS // len(clauses.literals), _LEAST_ROWS), _MOST_ROWS)
    if len(bits) > n_rows:  # at random, as evenly spaced rows may all be of one class
        bits = bits.take(np.sort(np.random.default_rng(0).choice(len(bits), n_rows, replace=False)))
    distillation = distillation_loss(model, engine.class_sums(clauses, bits))
    pruning = PrunedModel.of(clauses, engine, bits, distillation)
    costs = np.diff(clauses.literals.starts) + _LITERALS_PER_VOTE * np.diff(clauses.outputs.starts)

    def fits(candidate: PrunedModel) -> bool:
        return size_of(_rounded(model, candidate)) <= max_bytes

    bare = pruning.without(list(range(len(costs)))).refitted()
    if not fits(bare):
        raise _too_little(max_bytes, size_of(_rounded(model, bare)))
    while not fits(pruning):
        if len(pruning.kept) <= 1:
            return _rounded(model, bare)
        pruning = _round_of_pruning(pruning, costs[pruning.kept], fits)
    return _rounded(model, pruning)


def _too_little(max_bytes: int, least: int) -> InputError:
    return InputError(
        f"max_bytes={max_bytes} is too little: this model takes "
        f"{least:,} bytes with no clause at all. Raise it."
    )


def _round_of_pruning(
    pruning: PrunedModel, costs: NDArray[np.float64], fits: Callable[[PrunedModel], bool]
) -> PrunedModel:
    order, to_save = [], _FRACTION_PER_ROUND * costs.sum()
    for clause in pruning.least_missed(costs):
        order.append(clause)
        if (to_save := to_save - costs[clause]) <= 0:
            break
    if fits(pruning.without(order)):  # then fewer may do
        counts = range(1, len(order))
        order = order[
            : 1 + bisect_left(counts, True, key=lambda n: fits(pruning.without(order[:n])))
        ]
    return pruning.without(order).refitted()


def _rounded(model: Model, pruning: PrunedModel) -> Model:
    """With whole votes. A machine's are rescaled to use the range of a byte."""
    unit, task = pruning.distillation.unit, model.task
    largest, factor = abs(pruning.votes).max(initial=0) / unit, 1.0
    if largest and model.is_machine:
        factor = _MOST_IN_A_BYTE / max(largest, 1)
        if task.is_regression:  # the limit of the sum must stay whole
            factor = max(1, int(factor))
    votes = np.round(pruning.votes * factor / unit)
    bias = pruning.with_votes(votes * unit / factor).bias * factor / unit
    if task.is_multilabel:  # a label's score is its sum plus the offset
        bias += (factor - 1) * model.score_offset
    voting = votes.any(axis=1)
    origins = pruning.kept[voting]
    clauses = model.rule_clauses.take(origins).with_votes(votes[voting], np.round(bias))
    small = with_clauses(model, clauses, origins)
    if not small.is_machine:
        return replace(small, stability=None)  # it was that of other weights
    if not task.is_regression:
        return replace(small, calibration=Calibration(small.logit_scale / factor))
    limit = model.vote_limit and model.vote_limit * int(factor)
    return replace(small, score_scale=model.score_scale / factor, vote_limit=limit)
