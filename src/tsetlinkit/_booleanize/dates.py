"""Dates as the moment itself, the month, the weekday and the hour; and durations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.categories import CategoryKind
from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes, Numbers
from tsetlinkit._booleanize.column_kind import (
    ColumnCounts,
    ColumnKind,
    Columns,
    InputColumn,
    WantedBits,
    by_part,
    n_kept,
)
from tsetlinkit._booleanize.numbers import NumberKind, choose_thresholds, roundest
from tsetlinkit._booleanize.summaries import ValueCounts
from tsetlinkit._booleanize.unseen import UnseenValues
from tsetlinkit._model.columns import CALENDAR, MOMENT, PARTS, Column
from tsetlinkit._tables.column_types import Spellings

_ROUND_SECONDS = 86_400, 21_600, 3600, 1800, 900, 300, 60, 30, 10, 5, 1
FIRST_WEEKDAY = 3  # 1970 began on a Thursday

_NUMBERS, _CATEGORIES = NumberKind(), CategoryKind()


class DateKind(ColumnKind):
    """Thresholds on the moment, then bits for each of its PARTS that varies."""

    holds = "dates"

    def count(self, source: InputColumn, cells: Cells, *, exactly: bool) -> list[Any]:
        assert isinstance(cells, Datetimes)
        clock = cells[~cells.missing()].on_clock(source.zone, source.name)
        size = None if exactly else n_kept(source.limits.n_thresholds)
        return [ValueCounts.of(_numbers(clock, part)).within(size) for part in (MOMENT, *PARTS)]

    def columns(
        self, source: InputColumn, counts: ColumnCounts, spellings: Spellings
    ) -> list[Column]:
        name, zone, most = source.name, source.zone, source.limits.n_thresholds
        seconds, *of_parts = counts.values
        given = source.limits.given.cuts_of(name, "dates")
        only = (seconds.values[0],) if len(seconds.values) == 1 else None
        cuts = tuple(map(float, given or only or choose_thresholds(seconds, most, roundest_moment)))
        columns = [
            Column(name, "number", cuts, has_missing=counts.has_missing, part=MOMENT, zone=zone)
        ]
        moments = seconds.values.astype("M8[s]")
        are_months = (moments == moments.astype("M8[M]")).all()
        for part, own in zip(PARTS, of_parts, strict=True):
            if len(own.values) == 1 or (part == "weekday" and are_months):
                continue
            if part in CALENDAR:
                names = tuple(CALENDAR[part][at] for at in own.values)
                columns.append(Column(name, "category", categories=names, part=part, zone=zone))
            else:
                cuts = choose_thresholds(own, most)
                columns.append(Column(name, "number", cuts, part=part, zone=zone))
        return columns

    def set_bits(
        self,
        bits: NDArray[np.bool_],
        parts: Sequence[WantedBits],
        cells: Cells,
        unseen: UnseenValues,
    ) -> NDArray[np.bool_]:
        of_parts = _cells_of_parts([part.column for part in parts], cells)
        for part, own in zip(parts, of_parts, strict=True):
            _kind_of(part.column.part).set_bits(bits, [part], own, unseen)
        return of_parts[0].missing()

    def values(self, parts: Sequence[Column], cells: Cells) -> list[NDArray[Any]]:
        pairs = zip(parts, _cells_of_parts(parts, cells), strict=True)
        return [_kind_of(column.part).values([column], own)[0] for column, own in pairs]

    def united(self, versions: Sequence[Columns], *, has_missing: bool) -> list[Column]:
        found, columns = by_part(versions), []
        for part in filter(found.__contains__, (MOMENT, *PARTS)):
            own = [(column,) for column in found[part]]
            columns += _kind_of(part).united(own, has_missing=has_missing and part == MOMENT)
        return columns


class DurationKind(NumberKind):
    """Durations and times of day, as seconds that are cut at round times."""

    holds = "times"

    def columns(
        self, source: InputColumn, counts: ColumnCounts, spellings: Spellings
    ) -> list[Column]:
        cuts = source.limits.given.cuts_of(source.name, "times") or choose_thresholds(
            counts.values[0], source.limits.n_thresholds, roundest_duration
        )
        return [Column(source.name, "number", cuts, has_missing=counts.has_missing)]


def _kind_of(part: str) -> ColumnKind:
    return _CATEGORIES if part in CALENDAR else _NUMBERS


def _cells_of_parts(columns: Sequence[Column], moments: Cells) -> list[Cells]:
    assert isinstance(moments, Datetimes)
    clock = moments.on_clock(columns[0].zone, columns[0].name)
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
        return (whole("D") + FIRST_WEEKDAY) % 7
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
