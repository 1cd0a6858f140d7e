"""The model without a limit: stages of styles, each on the residuals of the stage before.

A style is a way to improve a model round after round. It runs on several splits of the rows until
its held-out error stops falling, and then for as long on all rows. The runs are averaged, and a
stage's styles are blended by their held-out error.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from tqdm import tqdm

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Bits, Floats, RaggedArray, Words
from tsetlinkit._base.copies import originals_of_bits
from tsetlinkit._engines.base import Engine
from tsetlinkit._engines.schedule import Epoch, Purpose, stratified_split
from tsetlinkit._files.checkpoint import current_checkpoint
from tsetlinkit._model.automata import MAX_STATES, Hyperparameters, Machine, alternating_polarity
from tsetlinkit._model.clauses import Clause
from tsetlinkit._rule_search.encoding import clauses_of, encode_bits
from tsetlinkit._rule_search.fit import RuleSearch
from tsetlinkit._rule_search.objective import LEAST_VARIANCE, Objective, WeightedLoss
from tsetlinkit._rule_search.problem import BinnedData, BinnedRows, Features, one_thread
from tsetlinkit._rule_search.selection import FeatureIndex
from tsetlinkit._rule_search.space import CONFLICT, Constraints
from tsetlinkit._rule_search.weights import WeightedClauses, summed_fits

_HALVINGS = 10
_ARRAYS = "starts", "literals", "weights", "intercept"
_LEAST_CLAUSES = 20
_FEW, _LEAST_RIDGE = 20, 0.01
_FOLDS = 4
_LARGE_TABLE = 15_000
"""From here on, one split and no run on all rows: the rest costs much and adds little."""
_HELD_OUT_OF_LARGE = 0.1
_PATIENCE = 4
_LEAST_FALL = 2e-4
"""Of the error without any rule."""
_CAUTION = (1.0, 0.8, 0.6, 0.45)
"""A round is judged at its best scale, because the blend can mend too much confidence."""
_OVERSHOOT = 1.5
"""An average of runs bears more rounds than each alone."""
_EVENNESS = 0.5
"""How far a blend is moved towards equal fractions: few held-out rows choose poorly."""
_LEAST_FRACTION = 0.05


def sampling_rates(counts: NDArray[Any], n_rows: int) -> Floats:
    """The fraction to take of classes of these sizes, for a sample of at most `n_rows`."""
    if counts.sum() <= n_rows:
        return np.ones(len(counts))
    roots = np.sqrt(counts)
    return np.asarray(np.minimum(1, n_rows * roots / roots.sum() / np.maximum(counts, 1)))


@dataclass(frozen=True)
class BoostingProblem:
    """The rows, the loss and the limits of one search."""

    engine: Engine
    index: FeatureIndex
    bits: Bits
    loss: WeightedLoss
    max_conditions: float
    seed: int
    verbose: bool = False

    def take(self, rows: NDArray[Any]) -> "BoostingProblem":
        return replace(self, bits=self.bits.take(rows), loss=self.loss.take(rows))

    def rough_gains(self, masks: Words, gradients: Floats, hessian: Floats) -> Floats:
        """If only the intercept adjusts to each clause."""
        mass = self.engine.masked_sums(masks, hessian[None])[:, 0]
        spread = mass * (1 - mass / hessian.sum()) + 1
        return np.square(self.engine.masked_sums(masks, gradients)).sum(axis=1) / spread

    def masks(self, clauses: list[Clause]) -> Words:
        return self.engine.clause_masks(RaggedArray.joined(clauses), self.bits)

    def constant(self) -> WeightedClauses:
        intercept, link = self.loss.means(), self.loss.loss.link
        if link == "logit":
            frequency = np.clip(intercept, LEAST_VARIANCE, 1 - LEAST_VARIANCE)
            intercept = np.log(frequency / (1 - frequency))
        elif link == "softmax":
            intercept = np.log(np.maximum(intercept, LEAST_VARIANCE))
        return WeightedClauses([], np.zeros((0, len(intercept))), intercept)

    def scores(self, masks: Words, weights: Floats, intercept: Floats) -> Floats:
        scores = np.repeat(intercept[:, None], len(self.bits), axis=1)
        self.engine.add_scores(masks, weights, scores)
        return scores

    def scores_of(self, fit: WeightedClauses) -> Floats:
        return self.scores(self.masks(fit.clauses), fit.weights, fit.intercept)

    def refit(
        self, fit: WeightedClauses, ridges: Floats, n_steps: int, *, tolerance: float
    ) -> WeightedClauses:
        """Newton steps on the loss plus ridge * weight^2 / 2."""
        masks, signs = self.masks(fit.clauses), self.index.clause_signs(fit.clauses)
        weights, intercept = fit.weights, fit.intercept
        scores = self.scores(masks, weights, intercept)
        value = self.loss.value(scores)
        objective = value + np.sum(ridges @ weights**2) / 2
        for _ in range(n_steps):
            derivatives = self.loss.derivatives(scores)
            step, shift = self.engine.descend(masks, derivatives, weights, signs, ridges, 3)
            change, before = self.scores(masks, step, shift), objective
            for size in 0.5 ** np.arange(_HALVINGS):
                moved, new_scores = weights + size * step, scores + size * change
                new_value = self.loss.value(new_scores)
                trial = new_value + np.sum(ridges @ moved**2) / 2
                if trial < before:
                    weights, intercept, scores = moved, intercept + size * shift, new_scores
                    value, objective = new_value, trial
                    break
            dispersion = self.loss.loss.dispersion(2 * value, len(self.bits))
            if before - objective <= tolerance * max(dispersion, LEAST_VARIANCE):
                break
        return WeightedClauses(fit.clauses, weights, intercept)


class RoundCheckpoint:
    """The rounds of one run, to and from the checkpoint in force. Without one it does nothing."""

    def __init__(self, problem: BoostingProblem) -> None:
        self._checkpoint = current_checkpoint()
        if self._checkpoint:
            rows = *problem.bits.arrays(), problem.loss.targets, problem.loss.weights
            limits = problem.index.signs, float(problem.max_conditions), problem.seed
            self._slot = self._checkpoint.next_slot(*rows, *limits)

    def recalled(self, number: int) -> WeightedClauses | None:
        """What an earlier run found in that round."""
        if not self._checkpoint or f"{number}.starts" not in self._slot.arrays:
            return None
        starts, literals, *votes = (self._slot.arrays[f"{number}.{n}"].copy() for n in _ARRAYS)
        return WeightedClauses(RaggedArray(starts, literals).tuples(), *votes)

    def record(self, number: int, fit: WeightedClauses) -> None:
        if self._checkpoint:
            clauses = RaggedArray.joined(fit.clauses)
            arrays: list[NDArray[Any]] = [clauses.starts, clauses.items, fit.weights, fit.intercept]
            self._slot.arrays |= {f"{number}.{n}": a for n, a in zip(_ARRAYS, arrays, strict=True)}
            if self._checkpoint.is_due:
                self._checkpoint.save()


@dataclass(frozen=True)
class Proposer:
    """Candidate clauses, from a Tsetlin machine that learns the sign of the residuals."""

    n_clauses: int
    n_samples: int
    hyperparameters: Hyperparameters

    def __call__(self, problem: BoostingProblem, residuals: Floats, epoch: Epoch) -> list[Clause]:
        """The machine's distinct clauses that keep to the problem's limits."""
        return _tightened(
            problem.index, self.clauses(problem, residuals, epoch), problem.max_conditions
        )

    def per_output(self, n_outputs: int) -> int:
        return max(_LEAST_CLAUSES, min(self.n_clauses, 2 * self.n_clauses // n_outputs))

    def clauses(self, problem: BoostingProblem, residuals: Floats, epoch: Epoch) -> RaggedArray:
        """A bank for each output sees rows in proportion to the size of its residual."""
        bits = problem.bits
        banks = np.arange(len(residuals))
        keys = stream.derive(epoch.key(Purpose.PROPOSALS), banks[:, None])
        fractions = stream.draw(keys, np.arange(self.n_samples)) / stream.CERTAIN
        mass = np.cumsum(abs(residuals), axis=1)
        rows = np.concatenate(
            [np.searchsorted(mass[bank], mass[bank, -1] * fractions[bank]) for bank in banks]
        )
        step_banks = np.repeat(banks, self.n_samples)
        targets = np.where(residuals[step_banks, rows] > 0, 1, -1)
        polarity = alternating_polarity(self.per_output(len(banks)))
        machine = Machine.blank(len(banks), polarity, bits.n_bits, MAX_STATES)
        schedule = epoch.schedule(step_banks, rows, targets, machine.weights.shape)
        problem.engine.train(machine, self.hyperparameters, bits, schedule)
        return machine.clauses().literals


def single_bits(problem: BoostingProblem, residuals: Floats, epoch: Epoch) -> list[Clause]:
    """In a new order each time, because a sweep favours the clauses that come first."""
    return [(bit,) for bit in epoch.order(problem.index.n_bits).tolist()]


Style = Callable[[BoostingProblem, WeightedClauses], Iterator[WeightedClauses]]


@dataclass(frozen=True)
class Boosting:
    """Each round is a ridge fit of new clauses to the residuals."""

    propose: Callable[[BoostingProblem, Floats, Epoch], list[Clause]]
    most_rounds: int
    most_kept: int
    ridge: float
    """Per unit of the clauses' summed variance."""

    def __call__(
        self, problem: BoostingProblem, start: WeightedClauses
    ) -> Iterator[WeightedClauses]:
        scores, checkpoint = problem.scores_of(start), RoundCheckpoint(problem)
        for number in range(self.most_rounds):
            if fit := checkpoint.recalled(number):
                masks = problem.masks(fit.clauses)
            else:
                fit, masks = self._round(problem, scores, Epoch(problem.seed, number))
                checkpoint.record(number, fit)
            scores += problem.scores(masks, fit.weights, fit.intercept)
            yield fit

    def _round(
        self, problem: BoostingProblem, scores: Floats, epoch: Epoch
    ) -> tuple[WeightedClauses, Words]:
        gradients, hessians = problem.loss.derivatives(scores)
        clauses = self.propose(problem, gradients, epoch)
        masks = problem.masks(clauses)
        if len(clauses) > self.most_kept:
            gains = problem.rough_gains(masks, gradients, hessians.mean(axis=0))
            kept = np.argsort(-gains, kind="stable")[: self.most_kept]
            clauses, masks = [clauses[at] for at in kept], masks[kept]
        fractions = np.bitwise_count(masks).sum(axis=1) / len(problem.bits)
        ridge = self.ridge * problem.loss.loss.penalty_scale
        ridges = np.full(len(clauses), ridge * max(np.sum(fractions * (1 - fractions)), 0.1))
        zeros, signs = np.zeros((len(clauses), len(scores))), problem.index.clause_signs(clauses)
        step = problem.engine.descend(masks, (gradients, hessians), zeros, signs, ridges, 2)
        return WeightedClauses(clauses, *step), masks


def sparse(problem: BoostingProblem, start: WeightedClauses) -> Iterator[WeightedClauses]:
    """One round: a few strong rules, which a ridge would smear over many. For a constant start."""
    fit = _few_rules(problem)  # that search keeps its own place in a checkpoint
    yield replace(fit, intercept=fit.intercept - start.intercept)


def _few_rules(problem: BoostingProblem) -> WeightedClauses:
    """Those of the limited search, weighed as clauses that fail on a missing value."""
    index, loss = problem.index, problem.loss
    features, labels = Features(index.columns), (loss.y, np.ones(len(loss.y)), loss.weights)
    rows = BinnedRows.of(features, *encode_bits(features, problem.bits), labels)
    limits = Constraints(_FEW, int(min(problem.max_conditions, 3)), 1, index.directions)
    objective = Objective(loss.task, loss.loss, np.ones(loss.task.n_outcomes))
    found = RuleSearch(BinnedData.here(list(rows.distinct())), features, limits, objective).found()
    clauses = clauses_of(features, found.fit.model.rules[1:], index.columns)
    weights = found.fit.model.weights * found.objective.scale
    intercept = weights[0] + found.objective.offset if clauses else problem.constant().intercept
    start = WeightedClauses(clauses, weights[1:], intercept)
    return problem.refit(start, np.maximum(found.ridges[1:], _LEAST_RIDGE), 30, tolerance=0.01)


def _machine(n_clauses: int, n_samples: int, T: int, s: float, budget: int | None) -> Proposer:
    hyperparameters = Hyperparameters(T=T, s=s, boost=True, weighted=True, max_literals=budget)
    return Proposer(n_clauses, n_samples, hyperparameters)


ADDITIVE = Boosting(single_bits, most_rounds=20, most_kept=4000, ridge=2.0)
SHORT = Boosting(_machine(100, 3000, 100, 4.0, 5), most_rounds=60, most_kept=100, ridge=2.0)
# Young clauses of a specific machine each cover a few rows near one row, as a forest's leaves do.
LOCAL = Boosting(_machine(300, 1000, 300, 100.0, None), most_rounds=24, most_kept=4000, ridge=0.25)
_STAGES: list[list[Style]] = [[sparse, ADDITIVE, SHORT], [LOCAL]]
_LARGE_STAGES: list[list[Style]] = [
    [sparse],
    [replace(SHORT, ridge=1.0)],
    [replace(ADDITIVE, most_rounds=4, ridge=8.0)],
]


@dataclass(frozen=True)
class _StyleRun:
    style: Style
    rounds: list[tuple[WeightedClauses, ...]]
    """Those worth keeping, each with a fit for every split."""
    scores: Floats
    """What they add to the scores of the held-out rows."""


def many_rules(problem: BoostingProblem) -> WeightedClauses:
    if (problem.loss.targets == problem.loss.targets[:, :1]).all():
        return problem.constant()
    with one_thread():
        return _staged(problem)


def _staged(problem: BoostingProblem) -> WeightedClauses:
    large, strata = len(problem.bits) >= _LARGE_TABLE, problem.loss.task.strata(problem.loss.y)
    fraction, n_splits = (_HELD_OUT_OF_LARGE, 1) if large else (1 / _FOLDS, _FOLDS)
    originals = originals_of_bits(problem.bits, problem.loss.targets.T)
    splits = [
        stratified_split(strata, originals, fraction, problem.seed, n) for n in range(n_splits)
    ]
    splits = [(seen, held_out) for seen, held_out in splits if len(held_out)]
    if not splits:
        return problem.constant()
    ensemble = _Ensemble(problem, splits, with_all_rows=not large)
    stages = _LARGE_STAGES if large else _STAGES
    for styles in tqdm(stages, "Boosting", unit="stage", leave=False, disable=not problem.verbose):
        ensemble.add_stage(styles)
    return ensemble.average()


class _Ensemble:
    def __init__(
        self,
        problem: BoostingProblem,
        splits: Sequence[tuple[np.ndarray, np.ndarray]],
        *,
        with_all_rows: bool,
    ) -> None:
        self.problem = replace(problem, verbose=False)
        self.seen = [
            replace(self.problem.take(seen), seed=problem.seed ^ at)
            for at, (seen, _) in enumerate(splits, start=1)
        ]
        self.held_out = [problem.take(held_out) for _, held_out in splits]
        self.loss = problem.loss.take(np.concatenate([held_out for _, held_out in splits]))
        self.fits = [problem.constant()] * len(splits)
        self.on_all_rows = problem.constant() if with_all_rows else None
        self.scores = self._held_out_scores(self.fits)
        self.least_fall = _LEAST_FALL * self._error(self.scores)

    def add_stage(self, styles: Sequence[Style]) -> None:
        trials = [self._tried(style) for style in styles]
        taken = [(trial, s) for trial, s in zip(trials, self._blend(trials), strict=True) if s]
        self.scores = self.scores + sum(fraction * trial.scores for trial, fraction in taken)
        self.fits = [
            summed_fits([(fit, 1), *((fits[at], s) for trial, s in taken for fits in trial.rounds)])
            for at, fit in enumerate(self.fits)
        ]
        if start := self.on_all_rows:
            runs = [(islice(t.style(self.problem, start), len(t.rounds)), s) for t, s in taken]
            self.on_all_rows = summed_fits(
                [(start, 1), *((fit, s) for run, s in runs for fit in run)]
            )

    def average(self) -> WeightedClauses:
        of_splits = summed_fits((fit, 1 / len(self.fits)) for fit in self.fits)
        return (
            summed_fits([(of_splits, 0.5), (self.on_all_rows, 0.5)])
            if self.on_all_rows
            else of_splits
        )

    def _error(self, scores: Floats) -> float:
        """Of the values or the probabilities, squared. A few rows could dominate the log-loss."""
        return float(np.sum(self.loss.gradients(scores) ** 2 / self.loss.weights))

    def _held_out_scores(self, fits: Sequence[WeightedClauses]) -> Floats:
        return np.hstack(list(map(BoostingProblem.scores_of, self.held_out, fits)))

    def _tried(self, style: Style) -> _StyleRun:
        rounds, added = [], [0 * self.scores]
        best, least = 0, self._error(self.scores)
        for fits in zip(*map(style, self.seen, self.fits), strict=True):
            rounds.append(fits)
            added.append(added[-1] + self._held_out_scores(fits))
            error = min(self._error(self.scores + size * added[-1]) for size in _CAUTION)
            if error < least - self.least_fall:
                best, least = len(rounds), error
            wanted = round(best * _OVERSHOOT) if self.on_all_rows else best
            if len(rounds) >= max(best + _PATIENCE, wanted):
                break
        n_kept = min(wanted, len(rounds))
        return _StyleRun(style, rounds[:n_kept], added[n_kept])

    def _blend(self, trials: Sequence[_StyleRun]) -> Floats:
        """No fraction is negative, so monotonic rules stay so."""
        scores = np.array([trial.scores for trial in trials])
        fractions = minimize(
            lambda fractions: self._error(self.scores + np.tensordot(fractions, scores, 1)),
            np.full(len(trials), 1 / len(trials)),
            bounds=[(0, 1.5)] * len(trials),
        ).x
        fractions += _EVENNESS * (fractions.mean() - fractions)
        return np.where(fractions < _LEAST_FRACTION, 0, fractions)


def _tightened(index: FeatureIndex, clauses: RaggedArray, max_conditions: float) -> list[Clause]:
    """The distinct clauses that are short enough and can be monotonic, less implied bounds."""
    owner = clauses.owners()
    literals = clauses.items
    column, negated = index.column_of[literals], literals >= index.n_bits
    ordered = index.is_ordered[literals % index.n_bits]
    alike = ordered[1:] & ordered[:-1] & (np.diff(owner) == 0) & (np.diff(column) == 0)
    alike &= negated[1:] == negated[:-1]
    implied = np.where(negated, np.append(False, alike), np.append(alike, False))[: len(owner)]
    owner, literals, column = owner[~implied], literals[~implied], column[~implied]
    pairs = np.unique(owner * len(index.columns) + column)
    n_conditions = np.bincount(pairs // len(index.columns), minlength=len(clauses))
    starts = np.searchsorted(owner, np.arange(len(clauses) + 1)).tolist()
    items = literals.tolist()
    short = np.flatnonzero((n_conditions > 0) & (n_conditions <= max_conditions)).tolist()
    distinct = dict.fromkeys(tuple(items[starts[j] : starts[j + 1]]) for j in short)
    if not index.signs.any():
        return list(distinct)
    return [clause for clause in distinct if index.sign(clause) != CONFLICT]
