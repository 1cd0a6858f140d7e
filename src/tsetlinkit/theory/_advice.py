"""Which s and N let one clause capture a pattern, found on the exact chain."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit.theory._chain import Chain
from tsetlinkit.theory._experiment import Experiment, Problem, check
from tsetlinkit.theory._regimes import thresholds

_DEPTHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64)
_TRIED_S = 9
_FAILED_TIMINGS = 3
_WIDEST_RATIO_OF_S = 100
_DEPTHS_WITHOUT_GAIN = 2
_MOST_WORK_TO_TIME = 1e9
_DOUBTFUL = 0.05


@dataclass(frozen=True)
class Setting:
    """How well one choice of s and N captures the pattern."""

    s: float
    n_states: int
    probability: float
    """That the clause is the pattern, in the long run."""
    n_samples: int | None
    """After which that probability first reaches the confidence, rounded up by at most a tenth.

    None if it does not, or only later than can be computed in about a second.
    """


@dataclass(frozen=True)
class Advice:
    """How to make one clause that gets feedback on every sample capture a pattern."""

    a: float
    b: float
    c: float
    confidence: float
    outcome: str
    """The pattern: "IE" for x, or "EI" for NOT x."""
    swap_feedback: bool
    """True if y = 1 is never the likelier label, so that the clause has to vote for y = 0."""
    interval: tuple[float, float]
    """The paper's interval of s, in which the pattern is stable but not sure to be found."""
    settings: tuple[Setting, ...]
    """The best s that was found for each depth that was tried."""

    @property
    def best(self) -> Setting:
        """The setting that reaches the confidence soonest. If none does, the likeliest."""
        return min(self.settings, key=_rank)


def advise(*, a: float, b: float, c: float, confidence: float = 0.95) -> Advice:
    """Search s and N for the setting that captures a pattern soonest with this confidence.

    The pattern is x if a > b, and NOT x if a < b, where a = P(y=1 | x=1), b = P(y=1 | x=0) and
    c = P(x=1). If neither a nor b is above 1/2, it is the pattern that predicts y = 0.
    """
    check(a=a, b=b, c=c, confidence=confidence)
    a, b, c = float(a), float(b), float(c)
    if a == b or c in (0, 1):
        raise InputError(
            f"With a={a}, b={b} and c={c}, x says nothing about y, so there is no pattern. "
            "Give an a that differs from b, and a c between 0 and 1."
        )
    swap = max(a, b) <= 0.5
    limits = thresholds(a=1 - a, b=1 - b, c=c) if swap else thresholds(a=a, b=b, c=c)
    outcome = "IE" if (a > b) != swap else "EI"
    advice = Advice(a, b, c, float(confidence), outcome, swap, limits._interval(outcome), ())
    for n_states in _DEPTHS:
        advice = replace(advice, settings=(*advice.settings, _best_at_depth(advice, n_states)))
        if _is_final(advice):
            break
    return advice


def advise_from_data(x: Any, y: Any, *, confidence: float = 0.95) -> Advice:
    """`advise`, with a, b and c estimated from a Boolean column x and Boolean labels y.

    Half a row is added to each count of a and b, so that a few rows never look free of noise.
    """
    column, labels = _booleans("x", x), _booleans("y", y)
    if len(column) != len(labels):
        raise InputError(f"x has {len(column)} rows but y has {len(labels)}. Give a label per row.")
    for name, values in (("x", column), ("y", labels)):
        if values.all() or not values.any():
            raise InputError(f"{name} never varies. Give rows where it is true and rows where not.")
    counts = np.bincount(2 * column + labels, minlength=4).reshape(2, 2)
    if (p_value := stats.fisher_exact(counts).pvalue) > _DOUBTFUL:
        warn(
            f"These {len(column)} rows could be chance (p = {p_value:.2g}), so there may be no "
            "pattern. Use more rows."
        )
    b, a = (counts[:, 1] + 0.5) / (counts.sum(axis=1) + 1)
    return advise(a=a, b=b, c=float(column.mean()), confidence=confidence)


def _best_at_depth(advice: Advice, n_states: int) -> Setting:
    problem = Problem.one_bit(a=advice.a, b=advice.b, c=advice.c)
    chains = [
        Chain(Experiment(problem, s=s, n_states=n_states, swap_feedback=advice.swap_feedback))
        for s in _candidates(*advice.interval)
    ]
    chances = [chain.stationary().probability(advice.outcome) for chain in chains]
    likeliest_first = np.argsort(chances)[::-1]
    best = Setting(chains[likeliest_first[0]].experiment.s, n_states, max(chances), None)
    for tried, at in enumerate(likeliest_first):
        if chances[at] <= advice.confidence or (
            best.n_samples is None and tried == _FAILED_TIMINGS
        ):
            break
        if time := _time_to_capture(chains[at], advice, before=best.n_samples or math.inf):
            best = Setting(chains[at].experiment.s, n_states, chances[at], time)
    return best


def _candidates(low: float, high: float) -> list[float]:
    """Spread inside the interval, with no more digits than it takes to tell them apart."""
    ratio = min(high / low, _WIDEST_RATIO_OF_S)
    digits = 3 + max(0, -math.floor(math.log10(max(ratio - 1, 1e-12))))
    inner = np.geomspace(low, low * ratio, _TRIED_S + 2)[1:-1]
    return [float(f"{s:.{digits}g}") for s in inner]


def _time_to_capture(chain: Chain, advice: Advice, before: float) -> int | None:
    for time, law in chain._course(_MOST_WORK_TO_TIME):
        if time >= before:
            break
        if chain._law(law).probability(advice.outcome) >= advice.confidence:
            return time
    return None


def _rank(setting: Setting) -> tuple[float, float]:
    return math.inf if setting.n_samples is None else setting.n_samples, -setting.probability


def _is_final(advice: Advice) -> bool:
    """Once a depth is enough, deeper automata soon only take longer."""
    enough = [setting for setting in advice.settings if setting.probability > advice.confidence]
    if not enough:
        return False
    soonest = min(enough, key=lambda setting: _rank(setting)[0])
    return len(advice.settings) - advice.settings.index(soonest) > _DEPTHS_WITHOUT_GAIN


def _booleans(name: str, values: Any) -> NDArray[np.bool_]:
    cells = (
        np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)
    )
    if cells.ndim != 1:
        raise InputError(f"{name} has the shape {cells.shape}. Give one column.")
    if (missing := np.flatnonzero(pd.isna(cells))).size:
        raise InputError(
            f"{name} is missing at positions {listed(missing.tolist())}. Remove those rows."
        )
    if (others := cells[~pd.Series(cells).isin([0, 1]).to_numpy()]).size:
        raise InputError(
            f"{name} must be Boolean or 0 and 1, but holds {listed(others.tolist(), 3)}. "
            f"Pass a comparison, such as {name} == value."
        )
    return cells.astype(bool)
