"""The most accurate model: round after round of clauses on the residuals, in three styles.

Each style is boosted on several splits of the rows until its held-out loss stops falling. The
splits are averaged, and the styles are blended by what predicts the held-out rows best.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from tsetlinkit._engines.schedule import Epoch, stratified_split
from tsetlinkit._engines.statistics import Floats
from tsetlinkit._model.learning import Learning
from tsetlinkit._search.layout import Clause
from tsetlinkit._search.losses import Loss, Squared
from tsetlinkit._search.problem import Fit, Problem
from tsetlinkit._search.proposals import Proposer, single_bits

_FOLDS = 4
_LARGE_TABLE = 15_000
"""From here on, one split and short clauses alone: the rest costs much and adds little."""
_HELD_OUT_OF_LARGE = 0.1
_PATIENCE = 4
_LEAST_FALL = 2e-4
"""Of the loss without any rule."""
_CAUTION = (1.0, 0.8, 0.6, 0.45)
"""A round is judged at its best scale, because the blend can mend too much confidence."""
_LEAST_SHARE = 0.03
_OVERSHOOT = 1.5
"""An average of splits bears more rounds than each alone."""


@dataclass(frozen=True)
class _Style:
    propose: Callable[[Problem, Floats, Epoch], list[Clause]]
    most_rounds: int
    most_kept: int
    penalty: float
    """Per unit of the clauses' summed variance."""


def _machine(n_clauses: int, n_samples: int, T: int, s: float, budget: int | None) -> Proposer:
    learning = Learning(T=T, s=s, boost=True, weighted=True, max_literals=budget)
    return Proposer(n_clauses, n_samples, learning)


_ADDITIVE = _Style(single_bits, most_rounds=20, most_kept=4000, penalty=2.0)
_SHORT = _Style(_machine(100, 3000, 100, 4.0, 5), most_rounds=60, most_kept=100, penalty=2.0)
# Young clauses of a specific machine each cover a few rows near one row, as a forest's leaves do.
_LOCAL = _Style(_machine(300, 1000, 300, 30.0, None), most_rounds=30, most_kept=4000, penalty=1.0)


def many_rules(problem: Problem) -> Fit:
    large, strata = len(problem.bits) >= _LARGE_TABLE, problem.loss.strata()
    share, n_splits = (_HELD_OUT_OF_LARGE, 1) if large else (1 / _FOLDS, _FOLDS)
    splits = [stratified_split(strata, share, problem.seed, fold) for fold in range(n_splits)]
    splits = [(seen, held_out) for seen, held_out in splits if len(held_out)]
    if not splits:
        return problem.constant()
    parts = [(problem.take(seen), problem.take(held_out)) for seen, held_out in splits]
    loss = problem.loss.take(np.concatenate([held_out for _, held_out in splits]))
    styles = [replace(_SHORT, penalty=1.0)] if large else [_ADDITIVE, _SHORT, _LOCAL]
    fits, scores = zip(*(_boosted(style, parts, loss, problem) for style in styles), strict=True)
    shares = _blend(loss, problem.constant().intercept, np.array(scores))
    return _summed(
        problem,
        [
            (fit, s)
            for rounds, s in zip(fits, shares / len(parts), strict=True)
            for fit in rounds
            if s
        ],
    )


def _boosted(
    style: _Style, parts: list[tuple[Problem, Problem]], loss: Loss, whole: Problem
) -> tuple[list[Fit], Floats]:
    """The rounds worth keeping, of all splits; and what they add to the held-out scores."""
    constant = whole.constant().intercept
    least_fall = _LEAST_FALL * loss.value(constant[:, None] + 0 * loss.targets)
    runs = [
        _rounds(style, seen, held_out, constant, at) for at, (seen, held_out) in enumerate(parts)
    ]
    rounds, best, least, best_scores = [], 0, np.inf, 0 * loss.targets
    with whole.progress("Boosting", "round", style.most_rounds) as bar:
        for number, steps in enumerate(zip(*runs, strict=True), start=1):
            bar.update()
            rounds.append([fit for fit, _ in steps])
            scores = np.hstack([scores for _, scores in steps])
            value = min(loss.value(constant[:, None] + size * scores) for size in _CAUTION)
            if value < least - least_fall:
                best, least = number, value
            n_kept = round(best * _OVERSHOOT) if len(parts) > 1 else best
            if number <= n_kept:
                best_scores = scores
            if number >= max(best + _PATIENCE, n_kept):
                break
    return [fit for fits in rounds[:n_kept] for fit in fits], best_scores


def _rounds(
    style: _Style, seen: Problem, held_out: Problem, constant: Floats, split: int
) -> Iterator[tuple[Fit, Floats]]:
    """Each round's ridge fit of new clauses to the residuals, and the held-out scores so far."""
    scores = np.repeat(constant[:, None], len(seen.bits), axis=1)
    held_out_scores = np.zeros((len(constant), len(held_out.bits)))
    for number in range(style.most_rounds):
        slopes, curvatures = seen.loss.derivatives(scores)
        clauses = style.propose(seen, slopes, Epoch(seen.seed, split * style.most_rounds + number))
        masks = seen.masks(clauses)
        if len(clauses) > style.most_kept:
            gains = seen.rough_gains(masks, slopes, curvatures.mean(axis=0), 1.0)
            kept = np.argsort(-gains, kind="stable")[: style.most_kept]
            clauses, masks = [clauses[at] for at in kept], masks[kept]
        shares = np.bitwise_count(masks).sum(axis=1) / len(seen.bits)
        # Squared error has four times the curvature that log-loss has at its steepest.
        penalty = style.penalty * (4 if isinstance(seen.loss, Squared) else 1)
        penalty *= max(float(np.sum(shares * (1 - shares))), 0.1)
        zeros = np.zeros((len(clauses), len(constant)))
        step = seen.engine.descend(
            masks,
            (slopes, curvatures),
            zeros,
            seen.signs(clauses),
            np.full(len(clauses), penalty),
            2,
        )
        scores += seen.scores(masks, *step)
        held_out_scores = held_out_scores + held_out.scores(held_out.masks(clauses), *step)
        yield Fit(clauses, *step), held_out_scores


def _blend(loss: Loss, constant: Floats, scores: Floats) -> Floats:
    """How much of each style to take. No share is negative, so monotonic rules stay so."""

    def value_and_slope(shares: Floats) -> tuple[float, Floats]:
        blended = constant[:, None] + np.tensordot(shares, scores, 1)
        return loss.value(blended), -np.tensordot(scores, loss.derivatives(blended)[0], 2)

    start = np.full(len(scores), 1 / len(scores))
    shares = minimize(value_and_slope, start, jac=True, bounds=[(0, 2)] * len(scores)).x
    return np.where(shares < _LEAST_SHARE * shares.sum(), 0, shares)


def _summed(problem: Problem, fits: list[tuple[Fit, float]]) -> Fit:
    positions: dict[Clause, int] = {}
    rows = [[positions.setdefault(c, len(positions)) for c in fit.clauses] for fit, _ in fits]
    intercept = problem.constant().intercept
    weights = np.zeros((len(positions), len(intercept)))
    for (fit, share), own in zip(fits, rows, strict=True):
        weights[own] += share * fit.weights
        intercept = intercept + share * fit.intercept
    return Fit(list(positions), weights, intercept)
