"""The rows, the loss and the limits of one search; and the penalised fit of chosen clauses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tsetlinkit._base.bits import Bits, Floats, RaggedArray, Words
from tsetlinkit._engines.base import Engine
from tsetlinkit._search.layout import Clause, Layout
from tsetlinkit._search.losses import Loss

_HALVINGS = 10


def sampling_rates(counts: NDArray[Any], n_rows: int) -> Floats:
    """The share to take of classes of these sizes, for a sample of at most `n_rows`."""
    if counts.sum() <= n_rows:
        return np.ones(len(counts))
    roots = np.sqrt(counts)
    return np.asarray(np.minimum(1, n_rows * roots / roots.sum() / np.maximum(counts, 1)))


@dataclass(frozen=True)
class Fit:
    clauses: list[Clause]
    weights: Floats
    """(clauses, outputs)"""
    intercept: Floats


def summed_fits(parts: Iterable[tuple[Fit, float]]) -> Fit:
    """Each fit times its share."""
    fits = list(parts)
    positions: dict[Clause, int] = {}
    rows = [[positions.setdefault(c, len(positions)) for c in fit.clauses] for fit, _ in fits]
    weights = np.zeros((len(positions), len(fits[0][0].intercept)))
    for (fit, share), own in zip(fits, rows, strict=True):
        np.add.at(weights, np.array(own, dtype=np.intp), share * fit.weights)
    return Fit(list(positions), weights, np.sum([s * fit.intercept for fit, s in fits], axis=0))


@dataclass(frozen=True)
class Problem:
    engine: Engine
    layout: Layout
    bits: Bits
    loss: Loss
    max_conditions: float
    seed: int
    verbose: bool = False

    def take(self, rows: NDArray[Any]) -> "Problem":
        return replace(self, bits=self.bits.take(rows), loss=self.loss.take(rows))

    def progress(self, title: str, unit: str, total: int) -> tqdm:
        return tqdm(desc=title, unit=unit, total=total, disable=not self.verbose, leave=False)

    def rough_gains(
        self, masks: Words, slopes: Floats, curvature: Floats, penalty: float
    ) -> Floats:
        """If only the intercept adjusts to each clause."""
        mass = self.engine.masked_sums(masks, curvature[None])[:, 0]
        spread = mass * (1 - mass / curvature.sum()) + penalty
        return np.square(self.engine.masked_sums(masks, slopes)).sum(axis=1) / spread

    def masks(self, clauses: list[Clause]) -> Words:
        return self.engine.clause_masks(RaggedArray.joined(clauses), self.bits)

    def signs(self, clauses: list[Clause]) -> NDArray[np.int8]:
        return self.layout.clause_signs(clauses)

    def constant(self) -> Fit:
        intercept = self.loss.intercept()
        return Fit([], np.zeros((0, len(intercept))), intercept)

    def scores(self, masks: Words, weights: Floats, intercept: Floats) -> Floats:
        scores = np.repeat(intercept[:, None], len(self.bits), axis=1)
        self.engine.add_scores(masks, weights, scores)
        return scores

    def scores_of(self, fit: Fit) -> Floats:
        return self.scores(self.masks(fit.clauses), fit.weights, fit.intercept)

    def refit(
        self, fit: Fit, masks: Words, penalties: Floats, n_steps: int, *, tolerance: float
    ) -> tuple[Fit, Floats]:
        """Newton steps on the loss plus penalty * weight^2 / 2. Gives the scores too."""
        weights, intercept, signs = fit.weights, fit.intercept, self.signs(fit.clauses)
        scores = self.scores(masks, weights, intercept)
        objective = self.loss.value(scores) + np.sum(penalties @ weights**2) / 2
        for _ in range(n_steps):
            derivatives = self.loss.derivatives(scores)
            step, shift = self.engine.descend(masks, derivatives, weights, signs, penalties, 3)
            change, before = self.scores(masks, step, shift), objective
            for size in 0.5 ** np.arange(_HALVINGS):
                moved, new_scores = weights + size * step, scores + size * change
                trial = self.loss.value(new_scores) + np.sum(penalties @ moved**2) / 2
                if trial < before:
                    weights, intercept, scores = moved, intercept + size * shift, new_scores
                    objective = trial
                    break
            if before - objective <= tolerance * self.loss.noise(scores):
                break
        return Fit(fit.clauses, weights, intercept), scores
