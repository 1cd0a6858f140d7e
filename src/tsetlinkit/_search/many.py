"""The most accurate model: stages of styles, each on the residuals of the stage before.

A style runs on several splits of the rows until its held-out error stops falling, and then for as
long on all rows. The runs are averaged, and a stage's styles are blended by their held-out error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.copies import originals_of_bits
from tsetlinkit._engines.schedule import stratified_split
from tsetlinkit._search.problem import Fit, Problem, summed_fits
from tsetlinkit._search.styles import ADDITIVE, LOCAL, SHORT, Style, sparse

_STAGES: list[list[Style]] = [[sparse, ADDITIVE, SHORT], [LOCAL]]
_FOLDS = 4
_LARGE_TABLE = 15_000
"""From here on, one split and no run on all rows: the rest costs much and adds little."""
_LARGE_STAGES: list[list[Style]] = [
    [sparse],
    [replace(SHORT, penalty=1.0)],
    [replace(ADDITIVE, most_rounds=4, penalty=8.0)],
]
_HELD_OUT_OF_LARGE = 0.1
_PATIENCE = 4
_LEAST_FALL = 2e-4
"""Of the error without any rule."""
_CAUTION = (1.0, 0.8, 0.6, 0.45)
"""A round is judged at its best scale, because the blend can mend too much confidence."""
_OVERSHOOT = 1.5
"""An average of runs bears more rounds than each alone."""
_EVENNESS = 0.5
"""How far a blend is moved towards equal shares: few held-out rows choose poorly."""
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class _Trial:
    style: Style
    rounds: list[tuple[Fit, ...]]
    """Those worth keeping, each with a Fit for every split."""
    scores: Floats
    """What they add to the scores of the held-out rows."""


def many_rules(problem: Problem) -> Fit:
    if (problem.loss.targets == problem.loss.targets[:, :1]).all():
        return problem.constant()
    with threadpool_limits(1, "blas"):  # the matrices are small, and threads would reorder sums
        return _staged(problem)


def _staged(problem: Problem) -> Fit:
    large, strata = len(problem.bits) >= _LARGE_TABLE, problem.loss.strata()
    share, n_splits = (_HELD_OUT_OF_LARGE, 1) if large else (1 / _FOLDS, _FOLDS)
    originals = originals_of_bits(problem.bits, problem.loss.targets.T)
    splits = [stratified_split(strata, originals, share, problem.seed, n) for n in range(n_splits)]
    splits = [(seen, held_out) for seen, held_out in splits if len(held_out)]
    if not splits:
        return problem.constant()
    ensemble = _Ensemble(problem, splits, with_all_rows=not large)
    stages = _LARGE_STAGES if large else _STAGES
    with problem.progress("Boosting", "stage", len(stages)) as bar:
        for styles in stages:
            ensemble.add_stage(styles)
            bar.update()
    return ensemble.average()


class _Ensemble:
    def __init__(
        self,
        problem: Problem,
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
        self.least_fall = _LEAST_FALL * self.loss.squared_error(self.scores)

    def add_stage(self, styles: Sequence[Style]) -> None:
        trials = [self._tried(style) for style in styles]
        taken = [(trial, s) for trial, s in zip(trials, self._blend(trials), strict=True) if s]
        self.scores = self.scores + sum(share * trial.scores for trial, share in taken)
        self.fits = [
            summed_fits([(fit, 1), *((fits[at], s) for trial, s in taken for fits in trial.rounds)])
            for at, fit in enumerate(self.fits)
        ]
        if start := self.on_all_rows:
            runs = [(islice(t.style(self.problem, start), len(t.rounds)), s) for t, s in taken]
            self.on_all_rows = summed_fits(
                [(start, 1), *((fit, s) for run, s in runs for fit in run)]
            )

    def average(self) -> Fit:
        of_splits = summed_fits((fit, 1 / len(self.fits)) for fit in self.fits)
        return (
            summed_fits([(of_splits, 0.5), (self.on_all_rows, 0.5)])
            if self.on_all_rows
            else of_splits
        )

    def _held_out_scores(self, fits: Sequence[Fit]) -> Floats:
        return np.hstack(list(map(Problem.scores_of, self.held_out, fits)))

    def _tried(self, style: Style) -> _Trial:
        rounds, added = [], [0 * self.scores]
        best, least = 0, self.loss.squared_error(self.scores)
        for fits in zip(*map(style, self.seen, self.fits), strict=True):
            rounds.append(fits)
            added.append(added[-1] + self._held_out_scores(fits))
            error = min(
                self.loss.squared_error(self.scores + size * added[-1]) for size in _CAUTION
            )
            if error < least - self.least_fall:
                best, least = len(rounds), error
            wanted = round(best * _OVERSHOOT) if self.on_all_rows else best
            if len(rounds) >= max(best + _PATIENCE, wanted):
                break
        n_kept = min(wanted, len(rounds))
        return _Trial(style, rounds[:n_kept], added[n_kept])

    def _blend(self, trials: Sequence[_Trial]) -> Floats:
        """No share is negative, so monotonic rules stay so."""
        scores = np.array([trial.scores for trial in trials])
        shares = minimize(
            lambda shares: self.loss.squared_error(self.scores + np.tensordot(shares, scores, 1)),
            np.full(len(trials), 1 / len(trials)),
            bounds=[(0, 1.5)] * len(trials),
        ).x
        shares += _EVENNESS * (shares.mean() - shares)
        return np.where(shares < _LEAST_SHARE, 0, shares)
