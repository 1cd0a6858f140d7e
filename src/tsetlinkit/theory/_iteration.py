"""The stationary law by iteration, for chains too tangled to eliminate. It proves its error."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres

from tsetlinkit.theory._transitions import Matrix

_LARGEST_ERROR = 1e-8
_STEPS_TO_FIND_AN_ANCHOR = 100
_RESTART = 100
_MOST_RESTARTS = 8


def log_weights(transitions: Matrix, anchor: int | None) -> NDArray[np.float64] | None:
    """Of an irreducible chain: the mean visits to each state between two visits to the anchor.

    None unless their errors provably add up to less than _LARGEST_ERROR of their sum.
    """
    n = transitions.shape[0]
    anchor = _likely_state(transitions) if anchor is None else anchor
    moves = transitions - sparse.diags_array(transitions.diagonal())
    leaving, others = moves.sum(axis=1), np.arange(n) != anchor

    # Both are I - Q, where Q is the chain stopped at the anchor, with its idle steps left out.
    def forward(departures: NDArray[np.float64]) -> NDArray[np.float64]:
        return departures - others * ((departures / leaving) @ moves)

    def backward(times: NDArray[np.float64]) -> NDArray[np.float64]:
        return times - moves @ (others * times) / leaving

    def solve(operator: object, right: NDArray[np.float64], rtol: float) -> NDArray[np.float64]:
        system = LinearOperator((n, n), operator, dtype=float)
        return gmres(system, right, rtol=rtol, restart=_RESTART, maxiter=_MOST_RESTARTS)[0]

    # A residual at a state is off by at most the time from there to the anchor.
    times = solve(backward, 1 / leaving, 1e-5)
    least_share = (backward(times) * leaving).min()
    if least_share > 0:
        source = leaving * ~others
        departures = solve(forward, source, 1e-13)
        error = np.abs(source - forward(departures)) @ times / least_share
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
