"""Dropping the clauses that the others can best make up for, and weighing the rest anew."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse

from tsetlinkit._base.bits import AnyBits, Floats
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._shrink.imitation import DistillationLoss

_RIDGE = 0.3
"""Holds a vote near its first value where the rows say little."""
_BIAS_RIDGE = 1e-3
_BLOCK = 512
_REFIT_STEPS = 25
_OUTPUTS_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class PrunedModel:
    """Some of a model's clauses, with real votes in the units of the distillation loss."""

    distillation: DistillationLoss
    kept: NDArray[np.intp]
    """Their places in the original."""
    outputs: sparse.csr_array
    """(clauses, rows)"""
    sizes: Floats
    """Each clause's tolerance over the largest. The square of this scales its ridge."""
    first_votes: Floats
    """(clauses, outputs). A vote keeps its sign, so a monotonic model stays so; 0 stays 0."""
    votes: Floats
    bias: Floats

    @classmethod
    def of(
        cls, clauses: Clauses, engine: Engine, bits: AnyBits, distillation: DistillationLoss
    ) -> Self:
        n_clauses, step = len(clauses.literals), 1 + _OUTPUTS_AT_ONCE // len(bits)
        parts = (clauses.take(slice(at, at + step)) for at in range(0, n_clauses, step))
        outputs = sparse.vstack(
            [sparse.csr_array(engine.clause_outputs(part, bits).T) for part in parts],
            format="csr",
            dtype=np.float32,
        )
        votes = distillation.unit * clauses.matrix().toarray()
        bias = distillation.unit * clauses.bias.astype(np.float64)
        sizes = clauses.max_outputs / clauses.max_outputs.max()
        return cls(distillation, np.arange(n_clauses), outputs, sizes, votes, votes, bias)

    def without(self, dropped: list[int]) -> Self:
        """The bias takes over the mean of their votes."""
        kept = np.delete(np.arange(len(self.kept)), dropped)
        return replace(
            self,
            kept=self.kept[kept],
            outputs=self.outputs[kept],
            sizes=self.sizes[kept],
            first_votes=self.first_votes[kept],
            votes=self.votes[kept],
            bias=self.bias + self._means()[dropped] @ self.votes[dropped],
        )

    def with_votes(self, votes: Floats) -> Self:
        """The bias keeps the mean of the sums as it was."""
        return replace(self, votes=votes, bias=self.bias + self._means() @ (self.votes - votes))

    def refitted(self) -> Self:
        """With votes that imitate the original better."""
        free, means = np.nonzero(self.first_votes), self._means()
        first, n_free = self.first_votes[free], len(free[0])
        # The search takes far fewer steps on centred outputs and variables of equal curvature.
        hessian = self.distillation.hessian(self._sums(self.votes, self.bias))
        totals, weights = hessian.sum(axis=0), hessian.astype(np.float32)
        spreads = (
            self.outputs.power(2) @ weights
            - 2 * means[:, None] * (self.outputs @ weights)
            + np.outer(means**2, totals)
        )
        firmness = self.sizes[free[0]] ** 2
        stretch = np.sqrt(
            np.append(spreads[free].clip(0) + self._ridge * firmness, totals + _BIAS_RIDGE)
        )

        def unpacked(point: Floats) -> tuple[Floats, Floats]:
            values, votes = point / stretch, np.zeros_like(self.votes)
            votes[free] = values[:n_free]
            return votes, values[n_free:] - means @ votes

        def objective(point: Floats) -> tuple[float, Floats]:
            votes, bias = unpacked(point)
            loss, residuals = self.distillation.loss(self._sums(votes, bias))
            of_bias, moved = residuals.sum(axis=0), votes[free] - first
            of_votes = self.outputs @ residuals.astype(np.float32) - np.outer(means, of_bias)
            gradient = np.append(of_votes[free] + self._ridge * firmness * moved, of_bias)
            return loss + self._ridge * float(firmness * moved @ moved) / 2, gradient / stretch

        signs = np.append(np.sign(first), np.zeros(len(self.bias)))
        found = optimize.minimize(
            objective,
            stretch * np.append(self.votes[free], self.bias + means @ self.votes),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)),
            options={"maxiter": _REFIT_STEPS},
        )
        votes, bias = unpacked(found.x)
        return replace(self, votes=votes, bias=bias)

    def least_missed(self, costs: Floats) -> Iterator[int]:
        """Clauses in turn, by the loss that dropping one adds for each unit of its cost.

        That loss is estimated to second order, with the other votes moved to make up for it. So of
        two clauses that nearly say the same, one goes early and the other then counts for both.
        """
        hessian = self.distillation.hessian(self._sums(self.votes, self.bias))
        losses = np.zeros_like(self.votes)
        blocks_of: list[list[tuple[_Block, int]]] = [[] for _ in self.kept]
        for output, weights in enumerate(hessian.T):
            voting = np.flatnonzero(self.first_votes[:, output])
            for members in np.array_split(voting, 1 + len(voting) // _BLOCK):
                block = _Block(self, members, output, weights)
                losses[members, output] = block.losses()
                for place, clause in enumerate(members.tolist()):
                    blocks_of[clause].append((block, place))
        ratios = losses.sum(axis=1) / costs
        is_left = np.ones(len(ratios), dtype=bool)
        for _ in self.kept:
            yield (clause := int(np.where(is_left, ratios, np.inf).argmin()))
            is_left[clause] = False
            for block, place in blocks_of[clause]:
                block.drop(place)
                own = block.members
                losses[own, block.output] = block.losses()
                ratios[own] = losses[own].sum(axis=1) / costs[own]

    @cached_property
    def _ridge(self) -> float:
        """A fuzzy clause's vote counts many times over, so it is held that much more firmly."""
        return _RIDGE * max(float(self.outputs.data.max(initial=1)), 1) ** 2

    def _means(self) -> Floats:
        return np.asarray(self.outputs.sum(axis=1), np.float64) / self.outputs.shape[1]

    def _sums(self, votes: Floats, bias: Floats) -> Floats:
        sums: Floats = self.outputs.T @ votes.astype(np.float32) + bias
        return sums


class _Block:
    """Some of the votes on one output, and the inverse of the loss's Hessian in them."""

    def __init__(
        self, pruning: PrunedModel, members: NDArray[np.intp], output: int, hessian: Floats
    ) -> None:
        self.members, self.output, self._votes = members, output, pruning.votes[members, output]
        outputs = pruning.outputs[members].toarray().astype(np.float64)
        outputs -= (outputs @ hessian / (hessian.sum() + _BIAS_RIDGE))[:, None]
        outputs *= np.sqrt(hessian)
        ridge = np.diag(pruning._ridge * pruning.sizes[members] ** 2)
        self._inverse = linalg.inv(outputs @ outputs.T + ridge)

    def losses(self) -> Floats:
        return self._votes**2 / (2 * self._inverse.diagonal())

    def drop(self, place: int) -> None:
        column = self._inverse[:, place].copy()
        self._votes -= self._votes[place] / column[place] * column
        self._inverse -= np.outer(column / column[place], column)
        self._inverse[place, place] = 1  # it is 0, and `losses` divides by it
