"""The stationary law by Grassmann-Taksar-Heyman elimination.

A bistable chain is nearly two chains, and an ordinary solver loses the balance between them to
cancellation. This one never subtracts, so even the tiniest probability keeps its digits.

States are removed in order, a block at a time. Only the *front*, the states that touch a removed
one, is held as a dense matrix.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit.theory._transitions import Matrix

_BLOCK = 48
_SAFE_SHARE_OF_RANGE = 0.9


def work(transitions: Matrix) -> float:
    """The multiplications that `log_weights` takes."""
    joins = _first_contacts(transitions)
    fronts = np.cumsum(np.bincount(joins, minlength=len(joins))) - np.arange(len(joins))
    return float(np.square(fronts, dtype=float).sum())


def log_weights(transitions: Matrix) -> NDArray[np.float64]:
    """Of an irreducible chain, relative to its last state."""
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


_Removal = tuple[slice, NDArray[np.intp], NDArray[Any]]
"""A block, the front that it leaves, and the visits to the block per step from each of those."""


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
        front, flows = (
            wider[size:],
            dense[size:, size:] + np.dot(visits, np.asfortranarray(leaving)),
        )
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
    widest = -_SAFE_SHARE_OF_RANGE * np.log(np.finfo(dtype).tiny)
    logs = np.zeros(n, dtype)
    for block, front, visits in reversed(removals):
        top = logs[front].max()
        logs[block] = top + np.log(np.exp(logs[front] - top) @ visits)
        if not np.ptp(np.concatenate([logs[block], logs[front]])) < widest:
            return None
    return logs
