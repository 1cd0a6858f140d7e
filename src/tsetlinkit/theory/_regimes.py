"""One clause on one bit as N grows: the paper's thresholds, its lemma, and the stable regimes."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from scipy.special import expit

from tsetlinkit._base.errors import InputError
from tsetlinkit.theory._experiment import ANY_DEPTH, Problem, check
from tsetlinkit.theory._feedback import PAIRS

REGIMES = {
    "EE": "the empty clause",
    "IE": "x",
    "EI": "NOT x",
    "HE": "x hovers, NOT x is excluded",
    "EH": "x is excluded, NOT x hovers",
    "IH": "x is included, NOT x hovers",
    "HI": "x hovers, NOT x is included",
    "HH": "both hover",
}

_ROUNDING = 1e-12


class Thresholds(NamedTuple):
    """The values of s at which an automaton's drift changes sign. Infinite if it never does."""

    s1: float
    """With NOT x excluded, x is excluded below this."""
    s2: float
    """With NOT x excluded, x is included above this."""
    s3: float
    """With NOT x included, x is excluded below this."""
    s4: float
    """With x excluded, NOT x is excluded below this."""
    s5: float
    """With x excluded, NOT x is included above this."""
    s6: float
    """With x included, NOT x is excluded below this."""

    def _interval(self, pair: str) -> tuple[float, float]:
        """The s between which the clause "IE" or "EI" is stable."""
        return (self.s2, self.s6) if pair == "IE" else (self.s5, self.s3)


class Crossings(NamedTuple):
    """The values of c at which an end of (s5, s3) passes an end of (s2, s6)."""

    c1: float
    """s3 = s2"""
    c2: float
    """s5 = s2"""
    c3: float
    """s3 = s6"""
    c4: float
    """s5 = s6"""


@dataclass(frozen=True)
class Regime:
    """A way for deep automata to settle, with how often each literal is included."""

    name: str
    """For x and then NOT x: E (excluded), I (included) or H (hovering at the middle)."""
    x_included: float
    not_x_included: float

    def outcomes(self) -> dict[str, float] | None:
        """How often each pair holds. None for HH, whose drifts do not say how the two correlate."""
        if self.name == "HH":
            return None
        x, not_x = self.x_included, self.not_x_included
        fractions = ((1 - x) * (1 - not_x), x * (1 - not_x), (1 - x) * not_x, x * not_x)
        return dict(zip(PAIRS, fractions, strict=True))


def thresholds(*, a: float, b: float, c: float) -> Thresholds:
    """s1 to s6. The clause x is stable for s2 < s < s6, and NOT x for s5 < s < s3."""
    return _thresholds(*_sample_probabilities(a, b, c))


def crossings(*, a: float, b: float) -> Crossings:
    """c1 to c4, which rise in that order for the paper's case a > b > 1/2."""
    check(a=a, b=b)
    a, b = float(a), float(b)
    if min(a, b) <= 0.5 or a == b == 1:
        raise InputError(
            f"With a={a} and b={b} the two intervals of s never cross. "
            "Give a and b above 1/2, and not both 1."
        )
    return Crossings((1 - b) / (1 + a - b), b / (a + b), (1 - b) / (2 - a - b), b / (1 - a + b))


def regimes(*, a: float, b: float, c: float, s: float) -> tuple[Regime, ...]:
    """The regimes that are stable as N grows.

    With two the machine is bistable: a run falls into either and stays long. There is none on the
    border between regimes, where a drift is 0; `stationary` still answers there.
    """
    check(s=s)
    p00, p01, p10, p11 = samples = _sample_probabilities(a, b, c)
    s1, s2, s3, s4, s5, s6 = _thresholds(*samples)
    s = float(s)
    fall = (p11 + p01) / s
    found = []
    if _rising(s, min(s1, s4)):
        found.append(Regime("EE", 0.0, 0.0))
    if _rising(s2, s, s6):
        found.append(Regime("IE", 1.0, 0.0))
    if _rising(s5, s, s3):
        found.append(Regime("EI", 0.0, 1.0))

    # A hovering automaton excludes its literal just often enough to make its own drift 0.
    if _rising(s1, s, s2) and _rising(p01 * (out := (fall - p11) / p00) + p10, fall):
        found.append(Regime("HE", 1 - out, 0.0))
    if _rising(s4, s, s5) and _rising(p11 * (out := (fall - p01) / p10) + p00, fall):
        found.append(Regime("EH", 0.0, 1 - out))
    if _rising(s6, s) and a > 0.5:
        found.append(Regime("IH", 1.0, 1 - s6 / s))
    if _rising(s3, s) and b > 0.5:
        found.append(Regime("HI", 1 - s3 / s, 1.0))
    if max(a, b) < 0.5:
        x_out = fall * (2 * a - 1) / ((1 - c) * (a + b - 1))
        not_x_out = fall * (2 * b - 1) / (c * (a + b - 1))
        if _rising(max(x_out, not_x_out), 1):
            found.append(Regime("HH", 1 - x_out, 1 - not_x_out))
    return tuple(found)


def include_probability(
    *, down: float, up_including: float, up_excluding: float, n_states: int | None = None
) -> float:
    """Lemma 1: how often a lone automaton includes its literal in the long run.

    It steps down with probability `down`, and up with a probability that depends on its action.
    `n_states=None` gives the limit as N grows.
    """
    check(down=down, up_including=up_including, up_excluding=up_excluding)
    ANY_DEPTH.check("n_states", n_states)
    if _rising(1, down + max(up_including, up_excluding)):
        raise InputError("The chances of a step down and a step up add to more than 1. Lower them.")
    # Away from the middle, the stationary law is geometric on each side, with these log ratios.
    included = math.log(up_including) - math.log(down)
    excluded = math.log(down) - math.log(up_excluding)
    if n_states is not None:
        lead = _log_geometric_sum(included, n_states) - _log_geometric_sum(excluded, n_states)
        return float(expit(lead - excluded))
    if max(included, excluded) < 0:
        return (up_excluding - down) / (up_excluding - up_including)
    if math.isclose(included, excluded, abs_tol=_ROUNDING):
        return up_excluding / (down + up_excluding)
    return float(included > excluded)


def _log_geometric_sum(log_ratio: float, n: int) -> float:
    if log_ratio == 0:
        return math.log(n)
    decay = -abs(log_ratio)
    return (n - 1) * max(log_ratio, 0) + math.log(math.expm1(n * decay) / math.expm1(decay))


def _sample_probabilities(a: float, b: float, c: float) -> list[float]:
    """Of (x, y) = (0, 0), (0, 1), (1, 0) and (1, 1)."""
    samples = Problem.one_bit(a=a, b=b, c=c)._joint()
    if c in (0, 1) or not samples[:, 1].any():
        raise InputError(
            f"With a={a}, b={b} and c={c}, x never varies or y is never 1, so there are no "
            "thresholds. Keep c between 0 and 1, and a or b above 0; or use the stationary law."
        )
    return samples.ravel().tolist()


def _thresholds(p00: float, p01: float, p10: float, p11: float) -> Thresholds:
    rises = (p11 + p00, p11, p00, p01 + p10, p01, p10)
    return Thresholds(*((p11 + p01) / rise if rise else math.inf for rise in rises))


def _rising(*values: float) -> bool:
    """Strictly, and by more than rounding, so that a border typed in decimals is seen as one."""
    return all(low * (1 + _ROUNDING) < high for low, high in pairwise(values))
