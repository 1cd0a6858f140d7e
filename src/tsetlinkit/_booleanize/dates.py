"""Dates as the moment itself, the month, the weekday and the hour; and round times."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.cells import Categories, Datetimes, Numbers
from tsetlinkit._booleanize.tallies import Tally
from tsetlinkit._booleanize.thresholds import choose_thresholds, roundest
from tsetlinkit._model.columns import MOMENT, Column

CALENDAR = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
}
PARTS = (*CALENDAR, "hour")

_ROUND_SECONDS = 86_400, 21_600, 3600, 1800, 900, 300, 60, 30, 10, 5, 1
_FIRST_WEEKDAY = 3  # 1970 began on a Thursday


def date_tallies(name: str, moments: Datetimes, zone: str) -> list[Tally]:
    """Of the moment, and of each of its PARTS."""
    clock = moments[~moments.missing()].on_clock(zone, name)
    return [Tally.of(_numbers(clock, part)) for part in (MOMENT, *PARTS)]


def date_columns(
    name: str,
    tallies: Sequence[Tally],
    zone: str,
    n_thresholds: int,
    given: tuple[float, ...],
    *,
    has_gaps: bool,
) -> list[Column]:
    """The moment, cut where `given` says if it does, then each part that varies."""
    seconds, *of_parts = tallies
    cuts = given or ((seconds.values[0],) if len(seconds.values) == 1 else None)
    thresholds = tuple(
        map(float, cuts or choose_thresholds(seconds, n_thresholds, roundest_moment))
    )
    columns = [Column(name, "number", thresholds, has_gaps=has_gaps, part=MOMENT, zone=zone)]
    moments = seconds.values.astype("M8[s]")
    are_months = (moments == moments.astype("M8[M]")).all()
    for part, tally in zip(PARTS, of_parts, strict=True):
        if len(tally.values) == 1 or (part == "weekday" and are_months):
            continue
        if part in CALENDAR:
            names = tuple(CALENDAR[part][at] for at in tally.values)
            columns.append(Column(name, "category", categories=names, part=part, zone=zone))
        else:
            thresholds = choose_thresholds(tally, n_thresholds)
            columns.append(Column(name, "number", thresholds, part=part, zone=zone))
    return columns


def date_parts(columns: Sequence[Column], moments: Datetimes) -> list[Numbers | Categories]:
    """The values of each of the columns that one input column of dates gave."""
    name = columns[0].name
    clock = moments.on_clock(columns[0].zone, name)
    missing = np.isnat(clock)
    return [
        Categories(np.where(missing, -1, _numbers(clock, column.part)), CALENDAR[column.part])
        if column.part in CALENDAR
        else Numbers(np.where(missing, np.nan, _numbers(clock, column.part)))
        for column in columns
    ]


def _numbers(clock: NDArray[np.datetime64], part: str) -> NDArray[np.int64]:
    def whole(unit: str) -> NDArray[np.int64]:
        return clock.astype(f"M8[{unit}]").astype(np.int64)

    if part == MOMENT:
        return -(-whole("us") // 10**6)  # rounded up, so that `>` a whole second stays exact
    if part == "weekday":
        return (whole("D") + _FIRST_WEEKDAY) % 7
    return whole("M") % 12 if part == "month" else whole("h") % 24


def roundest_moment(low: np.number[Any], high: np.number[Any]) -> float:
    """The start of a year in [low, high), or else of a month, a day, an hour or a minute."""
    ends = np.array([low - 1, high - 1]).astype("M8[s]")
    for unit in "YMDhm":
        before, last = ends.astype(f"M8[{unit}]").astype(np.int64)
        if before < last:
            middle = np.array((before + 1 + last) // 2).astype(f"M8[{unit}]")
            return float(middle.astype("M8[s]").astype(np.int64))
    return float(low)


def roundest_duration(low: np.number[Any], high: np.number[Any]) -> float:
    """In seconds: a round number of days in [low, high), or else of hours, minutes or seconds."""
    for step in _ROUND_SECONDS:
        if (first := math.ceil(low / step)) < (end := math.ceil(high / step)):
            is_days = step == _ROUND_SECONDS[0]
            return step * (
                roundest(*np.array([first, end])) if is_days else (first + end - 1) // 2.0
            )
    return roundest(low, high)
