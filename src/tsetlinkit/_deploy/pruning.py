"""Pruning a model in rounds until it fits in so many bytes.

Each round drops the clauses that the others can best make up for, and refits the weights of the
rest to the original's scores.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse
from scipy.special import log_softmax, logsumexp

from tsetlinkit._base.bits import AnyBits, Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.lines import in_digits
from tsetlinkit._model.losses import POISSON, SQUARED_ERROR, Loss, MultinomialLogLoss
from tsetlinkit._model.model import Model

_FRACTION_PER_ROUND = 0.2
_LITERALS_PER_VOTE = 1.5
"""Roughly what a vote costs. This only orders the clauses; the budget is held to the exact size."""
_MOST_IN_A_BYTE = 127
_MOST_OUTPUTS, _MOST_FUZZY_OUTPUTS = 200_000_000, 40_000_000
"""Clauses times rows. Fuzzy ones are seldom 0, and so are stored in full."""
_LEAST_ROWS, _MOST_ROWS = 2000, 30_000
_RIDGE = 0.3
"""Holds a vote near its first value where the rows say little."""
_BIAS_RIDGE = 1e-3
_BLOCK = 512
_MOST_APART = 512
"""More clauses, if they vote on most outputs, are judged by one estimate for all of those."""
_REFIT_STEPS = 25
_OUTPUTS_AT_ONCE = 1 << 24
_TEMPERATURE = 3.0
"""Softened probabilities also say which class came second, so each row teaches more."""
_TRUE_OF_ANY_WEIGHTS = (
    *("task", "inputs", "rule_clauses", "score_scale", "seed", "has_names", "literal_frequencies"),
    *("support", "if_missing", "calibration", "vote_limit", "shared", "profile"),
)
"""The fields that a pruned model starts from. The others, such as standard errors, are dropped."""


@dataclass(frozen=True)
class DistillationLoss:
    """A loss that is least at the original's sums. Arrays are (rows, outputs), in `unit`s."""

    base: Loss
    unit: float
    """What one vote is worth: a logit, a logarithm, or a standard deviation of the predictions."""
    offset: float
    least: Floats
    most: Floats
    """Between these lie the predictions, or probabilities, that are as good as the original's."""

    def loss(self, sums: Floats) -> tuple[float, Floats]:
        """Summed over the rows, and its gradient."""
        if self.base.link == "softmax":  # that loss takes classes, and these are probabilities
            logs = log_softmax(sums, axis=1)
            return -float((self.least * logs).sum()), np.exp(logs) - self.least
        mean = self.base.mean(scores := sums + self.offset)
        wanted = mean.clip(self.least, self.most)
        return float(self.base.value(wanted.T, scores.T).sum()), mean - wanted

    def hessian(self, sums: Floats) -> Floats:
        return self.base.variance(self.base.mean(sums.T + self.offset)).T


@dataclass(frozen=True)
class PrunedModel:
    """Some of a model's clauses, with real votes in the units of the distillation loss."""

    distillation: DistillationLoss
    kept: NDArray[np.intp]
    """Their places in the original."""
    outputs: Any
    """(clauses, rows) of float32, sparse unless the clauses are fuzzy."""
    sizes: Floats
    """Each tolerance, or a line's steps, over the largest. Its square scales the clause's ridge."""
    first_votes: Floats
    """(clauses, outputs). A vote keeps its sign, so a monotonic model stays so; 0 stays 0."""
    votes: Floats
    bias: Floats

    @classmethod
    def of(cls, model: Model, engine: Engine, bits: AnyBits) -> Self:
        """Without the parts of rules on empty cells, which follow their rules' votes."""
        clauses = model.rule_clauses
        sums = engine.class_sums(in_digits(clauses, model.columns), bits)
        distillation = _distillation_loss(model, sums)
        votes = distillation.unit * clauses.matrix().toarray()
        bias = distillation.unit * clauses.bias.astype(np.float64)
        sizes = clauses.max_outputs
        sizes[list(model.lines)] = [line.n_steps for _, line in model.lines.values()]
        outputs = _outputs(model, engine, bits)
        return cls(
            distillation, np.arange(len(sizes)), outputs, sizes / sizes.max(), votes, votes, bias
        )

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
            self.outputs**2 @ weights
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
        groups = np.arange(hessian.shape[1])[:, None]
        if len(self.kept) > _MOST_APART and np.count_nonzero(self.first_votes) > losses.size / 2:
            groups = groups.T
        for group in groups:
            voting = np.flatnonzero(self.first_votes[:, group].any(axis=1))
            for members in np.array_split(voting, 1 + len(voting) // _BLOCK):
                block = _Block(self, members, group, hessian[:, group])
                losses[block.places] = block.losses()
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
                losses[block.places] = block.losses()
                ratios[own] = losses[own].sum(axis=1) / costs[own]

    @cached_property
    def _ridge(self) -> float:
        """A fuzzy clause's vote counts many times over, so it is held that much more firmly."""
        return _RIDGE * (max(float(self.outputs.max()), 1) if self.outputs.size else 1) ** 2

    def _means(self) -> Floats:
        return np.asarray(self.outputs.sum(axis=1, dtype=np.float64)) / self.outputs.shape[1]

    def _sums(self, votes: Floats, bias: Floats) -> Floats:
        sums: Floats = self.outputs.T @ votes.astype(np.float32) + bias
        return sums


def pruned(
    model: Model, engine: Engine, bits: AnyBits, size_of: Callable[[Model], int], max_bytes: int
) -> Model:
    """With as many clauses as fit, weighed to give the former scores on these rows."""
    clauses = model.rule_clauses
    if not len(clauses.literals):
        raise _too_little(max_bytes, size_of(model))
    most = _MOST_FUZZY_OUTPUTS if clauses.is_fuzzy else _MOST_OUTPUTS
    n_rows = min(max(most // len(clauses.literals), _LEAST_ROWS), _MOST_ROWS)
    if len(bits) > n_rows:  # at random, as evenly spaced rows may all be of one class
        bits = bits.take(np.sort(np.random.default_rng(0).choice(len(bits), n_rows, replace=False)))
    pruning = PrunedModel.of(model, engine, bits)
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


def _outputs(model: Model, engine: Engine, bits: AnyBits) -> Any:
    """(rules, rows). A line gives its steps."""
    clauses, step = model.rule_clauses, 1 + _OUTPUTS_AT_ONCE // len(bits)
    lines, parts = model.lines, []
    for first in range(0, len(clauses.literals), step):
        part = engine.clause_outputs(clauses.take(slice(first, first + step)), bits).T
        if clauses.is_fuzzy or lines:
            part = part.astype(np.float32, order="C")
        for at in (at for at in lines if first <= at < first + step):
            alone = Clauses.of([clauses.literals[at].tolist()], np.ones((1, 1)), np.zeros(1))
            part[at - first] = engine.class_sums(in_digits(alone, model.columns), bits)[:, 0]
        parts.append(part if clauses.is_fuzzy else sparse.csr_array(part))
    return np.vstack(parts) if clauses.is_fuzzy else sparse.vstack(parts, "csr", np.float32)


def _too_little(max_bytes: int, least: int) -> InputError:
    return InputError(
        f"max_bytes={max_bytes} is too little: this model takes "
        f"{least:,} bytes with no clause at all. Raise it."
    )


def _distillation_loss(model: Model, sums: NDArray[Any]) -> DistillationLoss:
    """A regressor's own loss plays no part: it compares with y, and may have no curvature."""
    if not model.task.is_regression:
        loss = model.task.loss
        # The rows near a logit of 0 count most, so that is put at any cut-off, and not softened.
        cut = model.cut and float(np.clip(model.cut, sums.min(), sums.max()))
        unit = model.logit_scale * model.score_scale / (1.0 if model.cut else _TEMPERATURE)
        if sums.shape[1] > model.task.n_outputs:  # a machine has a sum for each of two classes
            loss = MultinomialLogLoss()
        offset = unit * (model.score_offset / model.score_scale - cut)
        wanted = loss.mean(unit * sums.T + offset).T
        return DistillationLoss(loss, unit, offset, wanted, wanted)
    if model.task.link == "log":  # the Poisson loss keeps the mean prediction, which is here 1
        logs = model.score_scale * sums
        offset = float(np.log(len(logs)) - logsumexp(logs))
        wanted = np.exp(logs + offset)
        return DistillationLoss(POISSON, model.score_scale, offset, wanted, wanted)
    low, high = (-np.inf, np.inf) if model.vote_limit is None else (0, model.vote_limit)
    clipped = sums.clip(low, high)
    unit = 1 / max(float(clipped.std()), 1.0)
    # Where the original is clipped, any sum beyond the limit gives its prediction.
    least, most = np.where(sums <= low, -np.inf, clipped), np.where(sums >= high, np.inf, clipped)
    return DistillationLoss(SQUARED_ERROR, unit, 0.0, unit * least, unit * most)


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
    for at in np.flatnonzero(np.isin(pruning.kept, list(model.lines))).tolist():
        most = MAX_VOTE >> model.lines[int(pruning.kept[at])][1].n_digits
        votes[at] = votes[at].clip(-most, most)
    bias = pruning.with_votes(votes * unit / factor).bias * factor / unit
    if task.is_multilabel:  # a label's score is its sum plus the offset
        bias += (factor - 1) * model.score_offset
    offset = model.score_offset
    if task.link == "log":  # half a vote would move every prediction by up to half a percent
        bias, offset = np.zeros(1), round(offset + model.score_scale * float(bias[0]), 6)
    voting = votes.any(axis=1)
    origins = pruning.kept[voting]
    clauses = model.rule_clauses.take(origins).with_votes(votes[voting], np.round(bias))
    kept = {name: getattr(model, name) for name in _TRUE_OF_ANY_WEIGHTS}
    small = with_clauses(Model(score_offset=offset, **kept), clauses, origins)
    if not small.is_machine:
        return small
    if not task.is_regression:
        return replace(small, calibration=Calibration(small.logit_scale / factor))
    limit = model.vote_limit and model.vote_limit * int(factor)
    return replace(small, score_scale=model.score_scale / factor, vote_limit=limit)


def with_clauses(model: Model, clauses: Clauses, origins: NDArray[np.intp]) -> Model:
    """`origins` has for each new clause one of the present ones that fires on the same rows."""
    fractions = model.if_missing
    return replace(
        model,
        rule_clauses=clauses,
        support=model.support and model.support.take(origins),
        if_missing=None if fractions is None else tuple(fractions[at] for at in origins),
        stability=model.stability and model.stability.take(origins),
    )


class _Block:
    """Some clauses' votes on some outputs, and the inverse of the loss's Hessian in them.

    The outputs are taken to weigh the rows alike, but for a factor each.
    """

    def __init__(
        self,
        pruning: PrunedModel,
        members: NDArray[np.intp],
        outputs: NDArray[np.intp],
        hessian: Floats,
    ) -> None:
        self.members, self.places = members, np.ix_(members, outputs)
        weights, totals = hessian.mean(axis=1), hessian.sum(axis=0) + _BIAS_RIDGE
        self._values, self._factors = pruning.votes[self.places], totals / totals.mean()
        own = pruning.outputs[members]
        own = (own.toarray() if sparse.issparse(own) else own).astype(np.float64)
        own -= (own @ weights / totals.mean())[:, None]
        own *= np.sqrt(weights)
        ridge = np.diag(pruning._ridge * pruning.sizes[members] ** 2)
        self._inverse = linalg.inv(own @ own.T + ridge)

    def losses(self) -> Floats:
        return self._factors * self._values**2 / (2 * self._inverse.diagonal()[:, None])

    def drop(self, place: int) -> None:
        column = self._inverse[:, place].copy()
        self._values -= np.outer(column, self._values[place] / column[place])
        self._inverse -= np.outer(column / column[place], column)
        self._inverse[place, place] = 1  # it is 0, and `losses` divides by it
