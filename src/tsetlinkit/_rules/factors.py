"""Under the log link a prediction is a product, so weights read as factors such as `x1.350`."""

import math

import numpy as np

from tsetlinkit._model.clauses import exponent_below

_DIGITS, _MOST_DIGITS = 4, 15
_PLAIN = 1e-6, 1e12
_MOST_TICKS = 6
_ROUND_FACTORS = (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)


def factor_text(weight: float, times: float = 1, digits: int = _DIGITS) -> str:
    """With so many digits, even after it is multiplied in this many `times`."""
    return f"x{exp_text(weight, digits + max(0, math.ceil(math.log10(times or 1))))}"


def exp_text(score: float, digits: int = _DIGITS + 1) -> str:
    """What a score on the log scale predicts."""
    value, digits = exp_of(score), min(digits, _MOST_DIGITS)
    if not _PLAIN[0] <= value < _PLAIN[1]:
        return f"{value:.{digits - 1}e}"
    return f"{value:.{max(0, digits - 1 - exponent_below(value))}f}"


def exp_of(score: float) -> float:
    """The edited or steep weight of a line can be beyond the floats."""
    with np.errstate(over="ignore"):
        return float(np.exp(score))


def factor_ticks(low: float, high: float) -> list[float]:
    """The logarithms of a few round factors, for an axis of scores with these ends."""
    least, most = exp_of(low), exp_of(high)
    if most < 3 * least:
        rough = (most - least) / (_MOST_TICKS - 1)
        steps = (n * 10.0 ** exponent_below(rough) for n in (1, 2, 5, 10))
        step = next(step for step in steps if step >= rough)
        multiples = range(math.ceil(least / step), math.floor(most / step) + 1)
        return [math.log(n * step) for n in multiples]
    decades = np.arange(math.floor(low / math.log(10)), math.ceil(high / math.log(10)) + 1)
    for factors in _ROUND_FACTORS:
        ticks = (decades[:, None] * math.log(10) + np.log(factors)).ravel()
        if len(ticks := ticks[(low <= ticks) & (ticks <= high)]) <= _MOST_TICKS:
            return list(ticks.tolist())
    every = math.ceil(len(ticks) / _MOST_TICKS)
    return [tick for tick in ticks.tolist() if not round(tick / math.log(10)) % every]


def tick_text(tick: float, lead: str = "x") -> str:
    return lead + np.format_float_positional(exp_of(tick), 7, fractional=False, trim="-")
