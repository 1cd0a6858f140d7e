"""Fitting the weights of clauses on rows that are in several parts, from sums alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import lsq_linear
from threadpoolctl import threadpool_limits

from tsetlinkit._base.bits import AnyBits, Floats, RaggedArray, Words, unpack
from tsetlinkit._engines.base import Engine
from tsetlinkit._search.losses import Loss
from tsetlinkit._search.problem import Fit

_CELLS_AT_ONCE = 1 << 18
_LEAST_CURVATURE = 1e-9


@dataclass(frozen=True)
class LossSums:
    """The loss near a fit, to second order. Those of several parts add up to those of the whole.

    Position 0 is the intercept, and the fit's clauses follow. All parts must share one scale of
    row weights, and of the target.
    """

    n_rows: int
    loss: float
    summed_noise: float
    slopes: Floats
    """(1 + clauses, outputs), downhill."""
    grams: Floats
    """(outputs, 1 + clauses, 1 + clauses): the curvature on the rows where both fire."""

    @property
    def noise(self) -> float:
        """As `Loss.noise`."""
        return self.summed_noise / self.n_rows


def loss_sums(engine: Engine, bits: AnyBits, loss: Loss, fit: Fit) -> LossSums:
    masks = engine.clause_masks(RaggedArray.joined(fit.clauses), bits)
    scores = np.repeat(fit.intercept[:, None], len(bits), axis=1)
    engine.add_scores(masks, fit.weights, scores)
    slopes, curvatures = loss.derivatives(scores)
    return LossSums(
        len(bits),
        loss.value(scores),
        loss.noise(scores) * len(bits),
        np.vstack([slopes.sum(axis=1), engine.masked_sums(masks, slopes)]),
        _grams(masks, curvatures),
    )


def _grams(masks: Words, curvatures: Floats) -> Floats:
    """(len(curvatures), 1 + masks, 1 + masks), with first a mask of all rows."""
    size, roots = 1 + len(masks), np.sqrt(curvatures)
    grams, n_words = np.zeros((len(curvatures), size, size)), max(4, _CELLS_AT_ONCE // size // 64)
    with threadpool_limits(1, "blas"):  # threads would reorder the sums
        for first in range(0, masks.shape[1], n_words):
            own = roots[:, 64 * first : 64 * (first + n_words)]
            firing = np.ones((size, own.shape[1]), dtype=bool)
            firing[1:] = unpack(masks[:, first : first + n_words].copy(), own.shape[1])
            for gram, root in zip(grams, own, strict=True):
                block = firing * root
                gram += block @ block.T
    return grams


def newton_step(fit: Fit, sums: LossSums, penalties: Floats, signs: NDArray[np.int8]) -> Fit:
    """The least of the quadratic loss plus penalty * weight^2 / 2, with weights of these signs."""
    ridge, signs = np.append(_LEAST_CURVATURE, penalties), np.append(0, signs)
    start = np.vstack([fit.intercept, fit.weights])
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    moved = np.empty_like(start)
    with threadpool_limits(1, "blas"):
        roots = [cholesky(gram + np.diag(ridge), lower=True) for gram in sums.grams]
        for output in range(start.shape[1]):
            gram, root = sums.grams[output % len(roots)], roots[output % len(roots)]
            pull = sums.slopes[:, output] + gram @ start[:, output]
            moved[:, output] = cho_solve((root, True), pull)
            if (signs * moved[:, output] < 0).any():
                aim = solve_triangular(root, pull, lower=True)
                moved[:, output] = lsq_linear(root.T, aim, bounds, "bvls").x.clip(*bounds)
    return Fit(fit.clauses, moved[1:].copy(), moved[0])
