"""The transition matrix of an experiment.

A state is the states of all automata, read as the digits of a number. Given the sample and which
clauses fire, clauses and automata move independently, so the matrix is a sum of Kronecker products.
"""

import math
from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.stream import CERTAIN
from tsetlinkit._engines.reference import selection_chance
from tsetlinkit.theory._experiment import Experiment
from tsetlinkit.theory._feedback import Move, move_of

Matrix: TypeAlias = Any
"""A SciPy CSR array. SciPy has no annotations."""

MAX_CHAIN_STATES = 65_536
MAX_TRANSITIONS = 40_000_000
_LEAST_PROBABILITY = 1e-300


def transition_matrix(experiment: Experiment) -> Matrix:
    _check_size(experiment)
    _check_rarest_transition(experiment)
    problem = experiment.problem
    return sum(
        chance * _given_sample(experiment, literals, experiment._target(y))
        for literals, chances in zip(problem._literals(), problem._joint(), strict=True)
        for y, chance in enumerate(chances)
        if chance > 0
    )


def _given_sample(experiment: Experiment, literals: NDArray[np.bool_], target: int) -> Matrix:
    polarity = experiment._polarity.tolist()
    excludes = np.arange(2 * experiment.n_states) < experiment.n_states
    firing = reduce(np.kron, [excludes | literal for literal in literals])

    def clause(sign: int, fires: bool, chance: float) -> Matrix:
        """The moves from those states of a clause in which it gives `fires`."""
        rows = sparse.diags_array((firing == fires).astype(float), format="csr")
        moves = [move_of(sign == target, fires, literal) for literal in literals]
        fed = rows @ _product(_automaton(experiment, move) for move in moves)
        return chance * fed + (1 - chance) * rows

    def clauses(outputs: tuple[bool, ...]) -> Matrix:
        margin = target * int(np.dot(polarity, outputs))
        chance = selection_chance(experiment._learning, margin) / CERTAIN
        return _product(clause(*each, chance) for each in zip(polarity, outputs, strict=True))

    return sum(map(clauses, product((False, True), repeat=len(polarity))))


def _automaton(experiment: Experiment, move: Move) -> Matrix:
    n = 2 * experiment.n_states
    states = np.arange(n, dtype=np.int32)
    return sum(
        sparse.csr_array((np.full(n, chance), (states, np.clip(states + step, 0, n - 1))), (n, n))
        for step, chance in move.probabilities(experiment.s).items()
    )


def _product(factors: Iterable[Matrix]) -> Matrix:
    # With the format left open, SciPy would store the zeros of a small factor.
    return reduce(lambda left, right: sparse.kron(left, right, format="csr"), factors)


def _check_size(experiment: Experiment) -> None:
    n, n_automata = 2 * experiment.n_states, experiment._n_automata
    cure = "Use fewer bits, clauses or states, or simulate instead."
    if n_automata * math.log2(n) > math.log2(MAX_CHAIN_STATES):
        raise InputError(
            f"The chain has {n}^{n_automata} states, and the limit is {MAX_CHAIN_STATES:,}. {cure}"
        )
    transitions = (2 * n - 1) ** n_automata * 2**experiment.problem.n_bits
    if transitions > MAX_TRANSITIONS:
        raise InputError(
            f"The chain has up to {transitions:,} transitions, and the limit is "
            f"{MAX_TRANSITIONS:,}. {cure}"
        )


def _check_rarest_transition(experiment: Experiment) -> None:
    """One that rounds to 0 would cut the chain in two, and change the answer without a sign."""
    problem, s = experiment.problem, experiment.s
    rarest = (
        _least_above_zero(problem.p_input)
        * _least_above_zero(min(p, 1 - p) for p in problem.p_label)
        * _least_above_zero([1 / s, (s - 1) / s]) ** experiment._n_automata
        / (1 if experiment.T is None else 2 * int(experiment.T)) ** experiment.n_clauses
    )
    if rarest < _LEAST_PROBABILITY:
        raise InputError(
            f"Some transitions are less likely than {_LEAST_PROBABILITY:g}, which floating point "
            "cannot hold. Use a smaller s, and 0 in place of a vanishing probability."
        )


def _least_above_zero(probabilities: Iterable[float]) -> float:
    return min((p for p in probabilities if p > 0), default=1.0)
