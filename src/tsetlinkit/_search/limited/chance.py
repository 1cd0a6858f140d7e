"""How much a rule must gain to beat what the same search finds in noise.

A gain is twice the fall in the loss, over the dispersion. For one rule that was named beforehand
and has no effect, it follows a chi-squared distribution.
"""

from functools import partial

import numpy as np
from scipy.special import chdtrc, chdtri

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._search.limited.features import Features
from tsetlinkit._search.limited.objective import Objective
from tsetlinkit._search.limited.rows import Data, Rows
from tsetlinkit._search.limited.space import Splits

_LEVEL, _LOOSEST = 0.04, 0.05
"""The chance that noise passes for a first rule; and the most for any one candidate."""
_MOST_FALSE = 0.35
"""The most that the share of false ones among the weak rules may be."""
WEAK = 2.5
"""A weak rule gains less than this many times what a first rule must."""
_N_RESAMPLES = 64
_MOST_COST = 1000.0
_TILTS = np.geomspace(0.01, 100, 40)


def independent_tests(
    data: Data, objective: Objective, features: Features, splits: Splits
) -> Floats:
    """For each feature, and last for all: as how many independent tests its splits act.

    Targets of pure noise are drawn for these very rows, and the best split is found for each. The
    least of m independent p-values has the mean 1 / (m + 1), which gives m. So neighbouring
    thresholds and correlated columns count for as little as they add.
    """
    cells = data.total(partial(_noise_histograms, objective))
    sums, totals = splits.sums(cells), cells[:, -1:]
    shares = sums[-1] / totals[-1]
    variances = np.maximum(sums[-1] * (1 - shares), np.finfo(float).eps)
    gains = (sums[:-1] - shares * totals[:-1]) ** 2 / variances
    owners, firsts = np.unique(splits.owners, return_index=True)
    n_tests = np.ones(len(features) + 1)
    if len(owners):
        least = chdtrc(1, np.maximum.reduceat(gains, firsts, axis=1))
        n_splits = np.diff(firsts, append=len(splits.owners))
        n_tests[owners] = np.clip(1 / least.mean(axis=0) - 1, 1, n_splits)
        n_tests[owners[n_splits == 1]] = 1
        in_all = 1 / (1 - (1 - least) ** n_tests[owners]).min(axis=1).mean() - 1
        n_tests[-1] = np.clip(in_all, 1, len(owners)) * n_tests[owners].mean()
    return n_tests


def _noise_histograms(objective: Objective, rows: Rows) -> Floats:
    counts, _ = objective.weights(rows)
    # Seeded by the rows, so that their model does not depend on a seed.
    draws = np.random.default_rng(int(stream.derive(0, int(rows.keys[0]))))
    noise = draws.standard_normal((_N_RESAMPLES, len(rows)), dtype=np.float32) * np.sqrt(counts)
    return rows.histograms(np.ones((1, len(rows)), dtype=bool), np.vstack([noise, counts]))[:, 0]


def least_gains(costs: Floats, freedom: Floats | float, rank: Floats | int) -> Floats:
    """For the weak rule of this rank.

    Each weak rule that passes lowers the bar for the next, as in the procedure of Benjamini and
    Hochberg: where there are faint effects, there are likely more. Strong ones do not count, so a
    table of a few clear rules gets no faint ones beside them.
    """
    capped = np.minimum(costs, _MOST_COST)
    levels = np.minimum(_level(rank) * np.exp(-capped / 2), _LOOSEST)
    return np.asarray(chdtri(freedom, levels) + costs - capped)


def _level(rank: Floats | int) -> Floats:
    """How many candidates may pass by chance. It must stay well below the rank."""
    return np.asarray(rank * np.minimum(_LEVEL * rank, _MOST_FALSE))


def n_passing(gains: Floats, costs: Floats, freedom: Floats, owners: Floats, n_weak: int) -> int:
    """How many features have a weak candidate that would pass if all of those were added."""
    is_weak = ~np.isin(owners, owners[gains > WEAK * least_gains(costs, freedom, 1)])
    levels = (chdtrc(freedom, gains) * np.exp(np.minimum(costs, _MOST_COST) / 2))[is_weak]
    order = np.argsort(levels)
    best = levels[order][np.sort(np.unique(owners[is_weak][order], return_index=True)[1])]
    ranks = n_weak + 1 + np.arange(len(best), dtype=np.float64)
    return int(np.flatnonzero(best <= _level(ranks)).max(initial=-1)) + 1


def with_heavy_tails(gains: Floats, spreads: Floats, sizes: Floats) -> Floats:
    """The gains that are as unlikely if the rows of each rule are drawn from the real residuals.

    A few large residuals meet in a small rule far more often than a normal distribution says.
    `spreads` are the variances of the rules' outputs, and `sizes` as in `PoolSums`.
    This is Chernoff's bound.
    """
    counts, squares = sizes[:, (used := sizes[1] > 0)]
    if not len(counts):
        return gains
    signs = np.where(np.flatnonzero(used) < len(used) // 2, -1, 1)
    residuals = signs * np.sqrt(squares / counts * sizes[0].sum() / squares.sum())
    tilts = np.concatenate([_TILTS, -_TILTS])
    tilted = np.minimum(np.outer(tilts, residuals), 200)
    cumulants = ((np.expm1(tilted) - tilted) @ counts).reshape(2, -1).max(axis=0)
    spreads = np.maximum(spreads, 0.5 / sizes[0].sum())
    sums = ((np.outer(spreads, cumulants) + gains[:, None] / 2) / _TILTS).min(axis=1)
    return np.maximum(gains, sums**2 / (spreads * sizes[0].sum()))
