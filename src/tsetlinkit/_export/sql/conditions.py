"""The conditions of a clause as SQL. On NULL, only `IS NULL` and `lacks` are true."""

import math
from functools import cache

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.dates import CALENDAR
from tsetlinkit._export.ensemble import cuts, precision_of
from tsetlinkit._export.spellings import decomposed
from tsetlinkit._export.sql import texts
from tsetlinkit._export.sql.query import (
    MAX_COLUMNS,
    Query,
    Value,
    double,
    failing,
    is_among,
    number,
    text,
)
from tsetlinkit._export.sql.texts import category
from tsetlinkit._model.columns import DIGIT, MOMENT, Column, by_input
from tsetlinkit._model.conditions import Condition

_ROOM = MAX_COLUMNS * 3 // 4
_NO_NUMBER = ("", "?", "na", "n/a", "nan", "-nan", "null")
"""SQLite would cast these to 0, and DuckDB takes NaN for the greatest number."""
_ZERO = "0000-00-00 00:00:00.000000"
_WEEKDAY_SHIFTS = "621462403513"
"""For each month, what it adds to the weekday, in a year that begins in March."""


class Conditions:
    """Adds to the query only the columns that a condition reads."""

    def __init__(self, query: Query, columns: tuple[Column, ...], n_literals: int) -> None:
        n_words = sum(column.kind == "word" for column in columns)
        # To search a text for each literal is easiest to read, but too slow for a machine.
        self._words_get_columns = n_literals > 2 * n_words and query.n_columns + n_words <= _ROOM
        self._query, self._inputs = query, by_input(columns)
        self._value = cache(self._new_value)
        self.written = cache(self._written)

    def _written(self, condition: Condition) -> str:
        parts = self._inputs[condition.column]
        column = next((part for part in parts if part.part == condition.part), parts[0])
        value = self._value(column)
        if condition.is_missing:
            return f"{value} IS NULL"
        if condition.word is not None:
            pattern = f"% {decomposed(condition.word, 'words')} %"
            if condition.word.startswith(DIGIT):
                value = texts.digit_runs(self._query, parts, value)
                pattern = f"%<{condition.word}>%"
            found = value if parts[0].can_be_unknown else f"coalesce({value}, '')"
            if self._words_get_columns:
                holds = self._query.add(
                    f"{column.name} contains {condition.word}",
                    f"CAST({found} LIKE {text(pattern)} AS INTEGER)",
                    value,
                )
                return f"{holds} = {int(bool(condition.is_true))}"
            return f"{found} {'' if condition.is_true else 'NOT '}LIKE {text(pattern)}"
        if condition.is_true is not None:
            signs = ("=", "<>") if column.kind == "nonzero" else ("<=", ">")
            return f"{value} {signs[condition.is_true]} 0"
        if condition.equals is not None:
            return is_among(value.name, [condition.equals])
        if named := condition.one_of or condition.not_in:
            return is_among(value.name, named, negated=bool(condition.not_in))
        bounds = {">": condition.above, "<=": condition.at_most}
        comparisons = [
            f"{value} {sign} {self._bound(column, bound)}"
            for sign, bound in bounds.items()
            if math.isfinite(bound)
        ]
        return " AND ".join(comparisons) or f"{value} IS NOT NULL"

    def _new_value(self, column: Column) -> Value:
        if column.kind == "word":
            return texts.words(self._query, self._inputs[column.name])
        if column.is_date:
            return date_part(self._query, column)
        if column.kind == "category":
            return category(self._query, column)
        if column.is_duration:
            raise InputError(
                f"Column {column.name!r} holds times, which SQLite and DuckDB store in different "
                "ways. Train on their seconds, from .dt.total_seconds(), or export to ONNX."
            )
        source = self._query.cell(column)
        written, value = f"lower(CAST({source} AS VARCHAR))", f"CAST({source} AS DOUBLE PRECISION)"
        if column.kind == "number" and precision_of(column) == 64:
            # As printed, a FLOAT 0.1 is not above 0.1. Python compares it in its own width.
            value = (
                f"CASE WHEN {_is_single(source)} THEN CAST({written} AS DOUBLE) ELSE {value} END"
            )
        truths = f"WHEN {written} = 'true' THEN 1 WHEN {written} = 'false' THEN 0 "
        filled = f"WHEN {is_among(written, _NO_NUMBER)} THEN NULL "
        # SQLite would take the leading digits of any text, or 0.
        rest = f"trim({written}, '0123456789+-.e ')"
        is_other = f"typeof({source}) = 'text' AND ({rest} <> '' OR {written} LIKE '%-')"
        stop = failing(f"({is_other})", "text that is no number")
        filled += f"WHEN {stop} THEN NULL ELSE {value}"
        return self._query.add(
            column.name, f"CASE {truths * (column.kind == 'boolean')}{filled} END"
        )

    def _bound(self, column: Column, threshold: float) -> str:
        if column.part == MOMENT:
            return moment_literal(threshold)
        bound = number(float(cuts([threshold], precision_of(column))[0]))
        with np.errstate(over="ignore"):
            printed = float(str(np.float32(threshold)))
        if column.part or precision_of(column) < 64 or not threshold < printed < math.inf:
            return bound
        is_single = _is_single(self._query.source(column.name))
        is_single = self._query.add(f"{column.name} is FLOAT", is_single).name
        return f"CASE WHEN {is_single} THEN {double(printed)} ELSE {double(threshold)} END"


def _is_single(source: str) -> str:
    return f"typeof({source}) = 'FLOAT'"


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
