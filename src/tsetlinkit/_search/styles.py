"""Ways to improve a model round after round. Each round is a Fit to add to those before it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsetlinkit._base.bits import Floats, Words
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._model.automata import Hyperparameters
from tsetlinkit._search.journal import Journal
from tsetlinkit._search.layout import Clause
from tsetlinkit._search.limited.coding import clauses_of, coded_bits
from tsetlinkit._search.limited.features import Features
from tsetlinkit._search.limited.fitting import Finder
from tsetlinkit._search.limited.objective import Objective
from tsetlinkit._search.limited.rows import Data, Rows
from tsetlinkit._search.limited.space import Constraints
from tsetlinkit._search.losses import Squared
from tsetlinkit._search.problem import Fit, Problem
from tsetlinkit._search.proposals import Proposer, single_bits

_FEW, _LEAST_PENALTY = 20, 0.01

Style = Callable[[Problem, Fit], Iterator[Fit]]


@dataclass(frozen=True)
class Boosting:
    """Each round is a ridge fit of new clauses to the residuals."""

    propose: Callable[[Problem, Floats, Epoch], list[Clause]]
    most_rounds: int
    most_kept: int
    penalty: float
    """Per unit of the clauses' summed variance."""

    def __call__(self, problem: Problem, start: Fit) -> Iterator[Fit]:
        scores, journal = problem.scores_of(start), Journal(problem)
        for number in range(self.most_rounds):
            if fit := journal.recalled(number):
                masks = problem.masks(fit.clauses)
            else:
                fit, masks = self._round(problem, scores, Epoch(problem.seed, number))
                journal.record(number, fit)
            scores += problem.scores(masks, fit.weights, fit.intercept)
            yield fit

    def _round(self, problem: Problem, scores: Floats, epoch: Epoch) -> tuple[Fit, Words]:
        slopes, curvatures = problem.loss.derivatives(scores)
        clauses = self.propose(problem, slopes, epoch)
        masks = problem.masks(clauses)
        if len(clauses) > self.most_kept:
            gains = problem.rough_gains(masks, slopes, curvatures.mean(axis=0), 1.0)
            kept = np.argsort(-gains, kind="stable")[: self.most_kept]
            clauses, masks = [clauses[at] for at in kept], masks[kept]
        shares = np.bitwise_count(masks).sum(axis=1) / len(problem.bits)
        # Squared error has four times the curvature that log-loss has at its steepest.
        penalty = self.penalty * (4 if isinstance(problem.loss, Squared) else 1)
        penalties = np.full(len(clauses), penalty * max(np.sum(shares * (1 - shares)), 0.1))
        zeros, signs = np.zeros((len(clauses), len(scores))), problem.signs(clauses)
        step = problem.engine.descend(masks, (slopes, curvatures), zeros, signs, penalties, 2)
        return Fit(clauses, *step), masks


def sparse(problem: Problem, start: Fit) -> Iterator[Fit]:
    """One round: a few strong rules, which a ridge would smear over many. For a constant start."""
    fit = _few_rules(problem)  # that search keeps its own place in a checkpoint
    yield replace(fit, intercept=fit.intercept - start.intercept)


def _few_rules(problem: Problem) -> Fit:
    """Those of the limited search, weighed as clauses that fail on a missing value."""
    layout, loss = problem.layout, problem.loss
    features, is_quantity = Features(layout.columns), isinstance(loss, Squared)
    labels = (
        loss.targets[0] if is_quantity else loss.strata(),
        np.ones(len(loss.weights)),
        loss.weights,
    )
    rows = Rows.of(features, *coded_bits(features, problem.bits), labels)
    n_classes = 0 if is_quantity else max(len(loss.targets), 2)
    limits = Constraints(_FEW, int(min(problem.max_conditions, 3)), 1, layout.directions)
    objective = Objective(n_classes, np.ones(max(n_classes, 1)))
    found = Finder(Data.here(list(rows.distinct())), features, limits, objective).found()
    clauses, intercept = (
        clauses_of(features, found.fit.model.rules[1:], layout.columns),
        loss.intercept(),
    )
    weights = found.fit.model.weights * found.objective.scale
    start = Fit(clauses, weights[1:], weights[0] + found.objective.offset if clauses else intercept)
    penalties = np.maximum(found.penalties[1:], _LEAST_PENALTY)
    return problem.refit(start, problem.masks(clauses), penalties, 30, tolerance=0.01)[0]


def _machine(n_clauses: int, n_samples: int, T: int, s: float, budget: int | None) -> Proposer:
    learning = Hyperparameters(T=T, s=s, boost=True, weighted=True, max_literals=budget)
    return Proposer(n_clauses, n_samples, learning)


ADDITIVE = Boosting(single_bits, most_rounds=20, most_kept=4000, penalty=2.0)
SHORT = Boosting(_machine(100, 3000, 100, 4.0, 5), most_rounds=60, most_kept=100, penalty=2.0)
# Young clauses of a specific machine each cover a few rows near one row, as a forest's leaves do.
LOCAL = Boosting(
    _machine(300, 1000, 300, 100.0, None), most_rounds=24, most_kept=4000, penalty=0.25
)
