"""Where a Markov chain ends up, whatever its classes of states."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import softmax

from tsetlinkit._base.errors import InputError
from tsetlinkit.theory import _elimination, _iteration
from tsetlinkit.theory._transitions import Matrix

Floats = NDArray[np.float64]

_QUICK_ELIMINATION = 5e9  # enough for one clause on one bit at any depth
_SLOWEST_ELIMINATION = 3e10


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
    work = _elimination.work(transitions)
    if (
        work > _QUICK_ELIMINATION
        and (logs := _iteration.log_weights(transitions, anchor)) is not None
    ):
        return logs
    if work > _SLOWEST_ELIMINATION:
        raise InputError(
            f"This chain of {transitions.shape[0]:,} states is too wide to eliminate and mixes too "
            "slowly to iterate. Use fewer states or clauses, or simulate instead."
        )
    logs = _elimination.log_weights(transitions)
    return logs if anchor is None else logs - logs[anchor]
