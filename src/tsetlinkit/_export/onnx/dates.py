"""The parts of a date, from seconds since 1970. Doubles hold all these whole numbers exactly."""

import numpy as np

from tsetlinkit._export.onnx.graph import Graph
from tsetlinkit._model.columns import MOMENT

_DAYS_IN_400_YEARS = 146_097
_FIRST_WEEKDAY = 3


def date_part(graph: Graph, seconds: str, part: str) -> str:
    """An hour, or the position of a month or a weekday. NaN stays, and so does a plain number."""
    if part in ("", MOMENT):
        return seconds

    def quotient(value: str, divisor: float) -> str:
        return graph("Floor", graph("Div", value, np.float64(divisor)))

    def remainder(value: str, divisor: float) -> str:
        return graph("Sub", value, graph("Mul", quotient(value, divisor), np.float64(divisor)))

    def plus(value: str, term: float) -> str:
        return graph("Add", value, np.float64(term))

    seconds = graph("Floor", seconds)
    if part == "hour":
        return remainder(quotient(seconds, 3600), 24)
    days = quotient(seconds, 86_400)
    if part == "weekday":
        return remainder(plus(days, _FIRST_WEEKDAY), 7)
    # The calendar repeats after 400 years. Counted from a 1 March, leap days come last.
    day = remainder(plus(days, -float(np.datetime64("2000-03-01").astype(int))), _DAYS_IN_400_YEARS)
    for days_in_four in _DAYS_IN_400_YEARS, 4 * 365 + 1:  # to the day of the century, then the year
        day = quotient(remainder(plus(graph("Mul", day, np.float64(4)), 3), days_in_four), 4)
    from_march = quotient(plus(graph("Mul", day, np.float64(5)), 2), 153)  # 153 days in five months
    return remainder(plus(from_march, 2), 12)
