"""Where a finite Markov chain is after some steps, and in the long run. It knows no automata.

A bistable chain is nearly two chains, and an ordinary solver loses the balance between them to
cancellation. So the stationary law comes from Grassmann-Taksar-Heyman elimination, which never
subtracts: even the tiniest probability keeps its digits. A chain that is too tangled to eliminate
is solved by iteration, which proves its error.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, gmres
from scipy.special import softmax

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError

Matrix: TypeAlias = Any
"""A SciPy CSR array. SciPy has no annotations."""

_QUICK_ELIMINATION = 5e9  # enough for one clause on one bit at any depth
_SLOWEST_ELIMINATION = 3e10

# Work is counted in multiplications of a sparse product, of which a core does about 1e9 a second.
_WORK_OF_A_CALL = 5_000
_DENSE_SPEEDUP = 15
_MOST_DENSE_STATES = 2_000

_BLOCK = 48
_SAFE_FRACTION_OF_RANGE = 0.9

_Removal = tuple[slice, NDArray[np.intp], NDArray[Any]]
"""A block, the front that it leaves, and the visits to the block per step from each of those."""

_LARGEST_ERROR = 1e-8
_STEPS_TO_FIND_AN_ANCHOR = 100
_RESTART = 100
_MOST_RESTARTS = 8


class Stepper:
    """Moves a law forward: step by step, or by squaring the matrix when that is less work."""

    def __init__(self, transitions: Matrix) -> None:
        self._backward = transitions.T.tocsr()
        self._squares: list[Floats] = []
        """The transition matrix to the powers 1, 2, 4, ..."""
        self.work_of_a_step = transitions.nnz + _WORK_OF_A_CALL

    def work(self, steps: int) -> float:
        return min(steps * self.work_of_a_step, self._work_of_squaring(steps))

    def advance(self, law: Floats, steps: int) -> Floats:
        if steps * self.work_of_a_step <= self._work_of_squaring(steps):
            for _ in range(steps):
                law = self._backward @ law
        else:
            for bit in range(steps.bit_length()):
                law = law @ self._square(bit) if steps >> bit & 1 else law
        return law / law.sum()

    def _work_of_squaring(self, steps: int) -> float:
        n = self._backward.shape[0]
        if n > _MOST_DENSE_STATES:
            return math.inf
        missing = max(0, steps.bit_length() - len(self._squares))
        return missing * n**3 / _DENSE_SPEEDUP + steps.bit_count() * n**2

    def _square(self, bit: int) -> Floats:
        while len(self._squares) <= bit:
            squares = self._squares
            power = squares[-1] @ squares[-1] if squares else self._backward.T.toarray()
            # Or the rounding error of a row's sum would double with each squaring.
            squares.append(power / power.sum(axis=1, keepdims=True))
        return self._squares[bit]


def closed_classes(transitions: Matrix) -> NDArray[np.intp]:
    """For each state, a number for the class that it can never leave, or -1 if it is transient."""
    n_classes, classes = csgraph.connected_components(transitions, connection="strong")
    origins = np.repeat(classes, np.diff(transitions.indptr))
    is_open = np.zeros(n_classes, dtype=bool)
    is_open[origins[origins != classes[transitions.indices]]] = True
    return np.where(is_open[classes], -1, classes)


def reachable(transitions: Matrix, start: Floats) -> NDArray[np.intp]:
    found = frontier = start > 0
    while frontier.any():
        frontier = (frontier @ transitions > 0) & ~found
        found = found | frontier
    return np.flatnonzero(found)


@dataclass(frozen=True)
class Arrival:
    """The first entry into a closed class."""

    law: Floats
    mean_steps: float


def arrival(transitions: Matrix, start: Floats, classes: NDArray[np.intp]) -> Arrival:
    """Starting again after each arrival makes one irreducible chain, which has the answer."""
    transient = np.flatnonzero(classes < 0)
    law, unsettled = np.where(classes < 0, 0, start), start[transient].sum()
    if not unsettled:
        return Arrival(law, 0.0)
    rows = transitions[transient]
    leaving = sparse.csr_array((rows @ (classes >= 0))[:, None])
    restart = sparse.csr_array(start[None, transient] / unsettled)
    renewed = sparse.block_array([[rows[:, transient], leaving], [restart, None]], format="csr")
    logs = _log_weights(renewed, anchor=len(transient))[:-1]

    # In a wider type where there is one: a way out can be rarer than 1e-308 of the visits.
    visits = np.exp(logs.astype(np.longdouble) - logs.max())
    entries = np.where(classes < 0, 0, visits @ rows)
    with np.errstate(over="ignore"):
        mean_steps = float(unsettled * np.exp(logs).sum())
    return Arrival(law + (unsettled * entries / entries.sum()).astype(float), mean_steps)


def settled(transitions: Matrix, classes: NDArray[np.intp], arrived: Floats) -> Floats:
    """Spread what arrived in each closed class by the stationary law of that class."""
    law = arrived.copy()
    for number in np.flatnonzero(np.bincount(classes[classes >= 0]) > 1):
        members = np.flatnonzero(classes == number)
        if mass := arrived[members].sum():
            law[members] = mass * softmax(_log_weights(transitions[members][:, members]))
    return law


def _log_weights(transitions: Matrix, anchor: int | None = None) -> Floats:
    work = _work_of_elimination(transitions)
    logs = _log_weights_by_iteration(transitions, anchor) if work > _QUICK_ELIMINATION else None
    if logs is not None:
        return logs
    if work > _SLOWEST_ELIMINATION:
        raise InputError(
            f"This chain of {transitions.shape[0]:,} states is too wide to eliminate and mixes too "
            "slowly to iterate. Use fewer states or clauses, or simulate instead."
        )
    logs = _log_weights_by_elimination(transitions)
    return logs if anchor is None else logs - logs[anchor]


def _work_of_elimination(transitions: Matrix) -> float:
    """The multiplications that elimination takes."""
    joins = _first_contacts(transitions)
    fronts = np.cumsum(np.bincount(joins, minlength=len(joins))) - np.arange(len(joins))
    return float(np.square(fronts, dtype=float).sum())


def _log_weights_by_elimination(transitions: Matrix) -> Floats:
    """Of an irreducible chain, relative to its last state.

    States are removed in order, a block at a time. Only the *front*, the states that touch a
    removed one, is held as a dense matrix.
    """
    joins = _first_contacts(transitions)
    for dtype in (np.float64, np.longdouble):
        with np.errstate(all="ignore"):
            logs = _restore(_remove(transitions, joins, dtype), len(joins), dtype)
        if logs is not None:
            return logs.astype(np.float64)
    raise InputError(
        "The probabilities of this chain span more orders of magnitude than floating point can "
        "hold. Use fewer states, or a less extreme s or noise."
    )


def _first_contacts(transitions: Matrix) -> NDArray[np.intp]:
    """For each state, the first one that is it or its neighbour."""
    first = np.arange(transitions.shape[0])
    for lines in (transitions, transitions.tocsc()):
        first = np.minimum(first, np.minimum.reduceat(lines.indices, lines.indptr[:-1]))
    return first


def _remove(transitions: Matrix, joins: NDArray[np.intp], dtype: Any) -> list[_Removal]:
    n, columns = len(joins), transitions.tocsc()
    front, flows = np.arange(0), np.zeros((0, 0), dtype)
    removals = []
    for first in range(0, n - 1, _BLOCK):
        block = slice(first, min(first + _BLOCK, n - 1))
        size = block.stop - first
        wider = first + np.flatnonzero(joins[first:] < block.stop)
        kept = np.searchsorted(wider, front)
        dense = np.zeros((len(wider), len(wider)), dtype)
        dense[np.ix_(kept, kept)] = flows
        _add_lines(dense, transitions, block, wider, first)
        _add_lines(dense.T, columns, block, wider, block.stop)

        leaving = dense[:size, size:]
        inside = _visits_before_leaving(dense[:size, :size], leaving.sum(axis=1))
        visits = np.dot(dense[size:, :size], inside)  # in long double, far faster than @
        front = wider[size:]
        flows = dense[size:, size:] + np.dot(visits, np.asfortranarray(leaving))
        removals.append((block, front, visits))
    return removals


def _add_lines(
    dense: NDArray[Any], lines: Matrix, block: slice, front: NDArray[np.intp], lowest: int
) -> None:
    """Add the block's rows of a CSR matrix, or columns of a CSC one, from state `lowest` on."""
    starts = lines.indptr[block.start : block.stop + 1]
    own = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    other, values = lines.indices[starts[0] : starts[-1]], lines.data[starts[0] : starts[-1]]
    wanted = other >= lowest
    dense[own[wanted], np.searchsorted(front, other[wanted])] += values[wanted]


def _visits_before_leaving(within: NDArray[Any], leaving: NDArray[Any]) -> NDArray[Any]:
    """The inverse of I - within. Each pivot is the sum of the ways out, not 1 minus the rest."""
    size = len(within)
    rows = np.column_stack([within, leaving, np.eye(size)])
    for state in range(size):
        live = rows[:, state + 1 : size + state + 2]
        onward = live[state] / live[state, : size - state].sum()
        live += rows[:, state, None] * onward
        live[state] = onward
    return rows[:, size + 1 :]


def _restore(removals: list[_Removal], n: int, dtype: Any) -> NDArray[Any] | None:
    """Put the blocks back, last first. None if a flow that underflowed could have mattered."""
    widest = -_SAFE_FRACTION_OF_RANGE * np.log(np.finfo(dtype).tiny)
    logs = np.zeros(n, dtype)
    for block, front, visits in reversed(removals):
        top = logs[front].max()
        logs[block] = top + np.log(np.exp(logs[front] - top) @ visits)
        if not np.ptp(np.concatenate([logs[block], logs[front]])) < widest:
            return None
    return logs


def _log_weights_by_iteration(transitions: Matrix, anchor: int | None) -> Floats | None:
    """Of an irreducible chain: the mean visits to each state between two visits to the anchor.

    None unless their errors provably add up to less than _LARGEST_ERROR of their sum.
    """
    n = transitions.shape[0]
    anchor = _likely_state(transitions) if anchor is None else anchor
    moves = transitions - sparse.diags_array(transitions.diagonal())
    leaving, others = moves.sum(axis=1), np.arange(n) != anchor

    # Both are I - Q, where Q is the chain stopped at the anchor, with its idle steps left out.
    def forward(departures: Floats) -> Floats:
        return departures - others * ((departures / leaving) @ moves)

    def backward(times: Floats) -> Floats:
        return times - moves @ (others * times) / leaving

    def solve(operator: object, right: Floats, rtol: float) -> Floats:
        system = LinearOperator((n, n), operator, dtype=float)
        return gmres(system, right, rtol=rtol, restart=_RESTART, maxiter=_MOST_RESTARTS)[0]

    # A residual at a state is off by at most the time from there to the anchor.
    times = solve(backward, 1 / leaving, 1e-5)
    least_ratio = (backward(times) * leaving).min()
    if least_ratio > 0:
        source = leaving * ~others
        departures = solve(forward, source, 1e-13)
        error = np.abs(source - forward(departures)) @ times / least_ratio
        visits = np.maximum(departures / leaving, 0)
        if error < _LARGEST_ERROR * visits.sum():
            with np.errstate(divide="ignore"):
                return np.log(visits)
    return None


def _likely_state(transitions: Matrix) -> int:
    law = np.ones(transitions.shape[0])
    for _ in range(_STEPS_TO_FIND_AN_ANCHOR):
        law = law @ transitions
    return int(law.argmax())
