"""Dates as ISO text, because the engines share no function of dates."""

import math

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.dates import CALENDAR
from tsetlinkit._export.sql.query import Query, Value
from tsetlinkit._export.sql.syntax import failing, text
from tsetlinkit._model.columns import MOMENT, Column

_ZERO = "0000-00-00 00:00:00.000000"
_WEEKDAY_SHIFTS = "621462403513"
"""For each month, what it adds to the weekday, in a year that begins in March."""


def moment_literal(seconds: float) -> str:
    """It sorts among the values of `date_part` as the moment does."""
    moment = np.datetime64(math.floor(seconds), "s").astype("M8[us]")
    return text(str(moment).replace("T", " "))


def date_part(query: Query, column: Column) -> Value:
    if column.zone:
        raise InputError(
            f"Column {column.name!r} has the time zone {column.zone}, and SQLite knows no zones. "
            "Train on local times, from .dt.tz_localize(None), or export to ONNX."
        )
    written = f"replace(trim(CAST({query.cell(column)} AS VARCHAR)), 'T', ' ')"
    given = query.add(f"{column.name} as given", f"NULLIF({written}, '')")
    padded = f"substr({given} || substr('{_ZERO}', length({given}) + 1), 1, {len(_ZERO)})"
    is_other = failing(f"({given} NOT LIKE '____-__-__%')", "a date that is not ISO")
    moment = query.add(column.name, f"CASE WHEN {is_other} THEN NULL ELSE {padded} END", given)
    if column.part == MOMENT:
        return moment
    year, month, day, hour = (
        f"CAST(substr({moment}, {place}) AS INTEGER)" for place in ("1, 4", "6, 2", "9, 2", "12, 2")
    )
    if column.part == "hour":
        return query.add(column.title, hour, moment)
    index, read = f"{month} - 1", moment
    if column.part == "weekday":
        from_march = f"{year} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END"
        read = query.add(f"{column.name} year from March", from_march, moment)
        # Without a remainder, whole and floating-point division agree.
        fourth, hundredth, leap = (f"({read} - {read} % {n}) / {n}" for n in (4, 100, 400))
        shift = f"CAST(substr('{_WEEKDAY_SHIFTS}', {month}, 1) AS INTEGER)"
        index = f"({read} + {fourth} - {hundredth} + {leap} + {shift} + {day}) % 7"
    names = " ".join(f"WHEN {at} THEN '{name}'" for at, name in enumerate(CALENDAR[column.part]))
    return query.add(column.title, f"CASE {index} {names} END", read)
