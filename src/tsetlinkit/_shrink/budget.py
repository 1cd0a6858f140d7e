"""Pruning a model in rounds until it fits in so many bytes."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._base.errors import InputError
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.clauses import Clauses, narrowed
from tsetlinkit._model.model import Model
from tsetlinkit._shrink.imitation import imitation_of
from tsetlinkit._shrink.pruning import Student
from tsetlinkit._shrink.states import with_clauses

_SHARE_PER_ROUND = 0.2
_LITERALS_PER_VOTE = 1.5
"""Roughly what a vote costs. This only orders the clauses; the budget is held to the exact size."""
_MOST_IN_A_BYTE = 127
_MOST_OUTPUTS = 200_000_000
_LEAST_ROWS, _MOST_ROWS = 2000, 30_000


def pruned(
    state: Model, engine: Engine, bits: AnyBits, size_of: Callable[[Model], int], max_bytes: int
) -> Model:
    """With as many clauses as fit, weighed to give the former scores on these rows."""
    if size_of(state) <= max_bytes:
        return state
    voter = state.rule_clauses
    if not len(voter.literals):
        raise _too_little(max_bytes, size_of(state))
    n_rows = min(max(_MOST_OUTPUTS // len(voter.literals), _LEAST_ROWS), _MOST_ROWS)
    if len(bits) > n_rows:  # at random, as evenly spaced rows may all be of one class
        bits = bits.take(np.sort(np.random.default_rng(0).choice(len(bits), n_rows, replace=False)))
    imitation = imitation_of(state.target, engine.class_sums(voter, bits), state.logit_scale)
    student = Student.of(voter, engine, bits, imitation)
    costs = np.diff(voter.literals.starts) + _LITERALS_PER_VOTE * np.diff(voter.outputs.starts)

    def fits(candidate: Student) -> bool:
        return size_of(_rounded(state, candidate)) <= max_bytes

    bare = student.without(list(range(len(costs)))).refitted()
    if not fits(bare):
        raise _too_little(max_bytes, size_of(_rounded(state, bare)))
    while not fits(student):
        if len(student.clauses) <= 1:
            return _rounded(state, bare)
        student = _round_of_pruning(student, costs[student.clauses], fits)
    return _rounded(state, student)


def _too_little(max_bytes: int, least: int) -> InputError:
    return InputError(
        f"max_bytes={max_bytes} is too little: this model takes "
        f"{least:,} bytes with no clause at all. Raise it."
    )


def _round_of_pruning(
    student: Student, costs: NDArray[np.float64], fits: Callable[[Student], bool]
) -> Student:
    order, to_save = [], _SHARE_PER_ROUND * costs.sum()
    for clause in student.least_missed(costs):
        order.append(clause)
        if (to_save := to_save - costs[clause]) <= 0:
            break
    if fits(student.without(order)):  # then fewer may do
        counts = range(1, len(order))
        order = order[
            : 1 + bisect_left(counts, True, key=lambda n: fits(student.without(order[:n])))
        ]
    return student.without(order).refitted()


def _rounded(state: Model, student: Student) -> Model:
    """The student with whole votes. A machine's are rescaled to use the range of a byte."""
    unit, target = student.imitation.unit, state.target
    largest, factor = abs(student.votes).max(initial=0) / unit, 1.0
    if largest and state.is_machine:
        factor = _MOST_IN_A_BYTE / max(largest, 1)
        if target.classes is None:  # the limit of the sum must stay whole
            factor = max(1, int(factor))
    votes = np.round(student.votes * factor / unit)
    bias = student.with_votes(votes * unit / factor).bias * factor / unit
    if target.multilabel:  # a label's score is its sum plus the offset
        bias += (factor - 1) * target.offset
    kept = votes.any(axis=1)
    origins = student.clauses[kept]
    voter = _voter(state.rule_clauses, origins, votes[kept], np.round(bias))
    small = with_clauses(state, voter, origins)
    if not small.is_machine:
        return replace(small, stability=None)  # it was that of other weights
    if target.classes is not None:
        return replace(small, calibration=Calibration(small.logit_scale / factor))
    limit = target.vote_limit and target.vote_limit * int(factor)
    return replace(small, score_scale=target.scale / factor, vote_limit=limit)


def _voter(
    former: Clauses, origins: NDArray[np.intp], votes: NDArray[Any], bias: NDArray[Any]
) -> Clauses:
    outputs = RaggedArray.of(np.count_nonzero(votes, axis=1), np.nonzero(votes)[1])
    weights = narrowed(votes[votes != 0], "A weight")
    literals = former.literals.take(origins)
    return Clauses(literals, outputs, weights, narrowed(bias, "A bias"), former.matching)
