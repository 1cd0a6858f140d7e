"""The conditions of a clause as SQL. On NULL, only `IS NULL` and `lacks` are true."""

import math
from functools import cache

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.ensemble import cuts, precision_of
from tsetlinkit._export.spellings import decomposed
from tsetlinkit._export.sql import texts
from tsetlinkit._export.sql.query import Query, Value
from tsetlinkit._model.columns import (
    CALENDAR,
    DIGIT,
    MOMENT,
    ROUNDING,
    Column,
    Line,
    by_input,
    number_text,
)
from tsetlinkit._model.conditions import Condition, Vocabulary

_NO_NUMBER = ("", "?", "na", "n/a", "nan", "-nan", "null")
"""SQLite would cast these to 0, and DuckDB takes NaN for the greatest number."""
_ZERO = "0000-00-00 00:00:00.000000"
_WEEKDAY_SHIFTS = "621462403513"
"""For each month, what it adds to the weekday, in a year that begins in March."""


class Conditions:
    """Adds to the query only the columns that a condition reads."""

    def __init__(self, query: Query, columns: tuple[Column, ...], n_literals: int) -> None:
        n_words = sum(column.kind == "word" for column in columns)
        room = query.dialect.max_columns * 3 // 4 - query.n_columns
        # To search a text for each literal is easiest to read, but too slow for a machine.
        self._words_get_columns = n_literals > 2 * n_words and n_words <= room
        self._query, self._sql, self._inputs = query, query.dialect, by_input(columns)
        self._value = cache(self._new_value)
        self._columns, self._vocabulary = columns, Vocabulary(columns)
        self._has_fills = any(column.fill is not None for column in columns)
        self._written = cache(self._new_condition)
        self._literal = cache(self._new_literal)

    def of_clause(self, literals: list[int], *, is_fuzzy: bool) -> list[str] | None:
        """One for each literal, or fewer if those can be joined. None if no row meets them all."""
        if is_fuzzy or self._has_fills:
            sources = self._vocabulary.sources
            return list(map(self._literal, sorted(literals, key=lambda one: one % len(sources))))
        conditions = self._vocabulary.conditions(literals)
        return None if conditions is None else list(map(self._written, conditions))

    def steps(self, name: str, line: Line) -> Value:
        """An empty cell has none, as a part of the rule votes for it."""
        sql, add = self._sql, self._query.add
        value = self._number(self._inputs[name][0], float32_as_printed=False)
        low, high, step, rounding = map(sql.double, (*line, ROUNDING))
        inside = f"({value} - {low}) / {step} + {rounding}"
        cases = f"WHEN {value} >= {high} THEN {line.n_steps} WHEN {value} > {low} THEN {inside}"
        title = f"steps of {name} from {number_text(line.low)}"
        exact = add(f"{title}, unrounded", f"CASE {cases} ELSE 0 END", value)
        return add(title, sql.floor(exact.name), exact)

    def value(self, column: Column) -> Value:
        """What the column's conditions compare. It is NULL if the cell is empty."""
        return self._value(self._inputs[column.name][0] if column.kind == "word" else column)

    def reads(self, column: Column) -> Value:
        """The last column that its conditions name, if words get none of their own."""
        value = self.value(column)
        if column.part.startswith(DIGIT):
            return texts.digit_runs(self._query, self._inputs[column.name], value)
        return value

    def without_fill(self, literal: int) -> str:
        (condition,) = self._vocabulary.separate_conditions([literal])
        return self._written(condition) if condition else "1 = 0"

    def _new_literal(self, literal: int) -> str:
        negated, bit = divmod(literal, len(self._vocabulary.sources))
        at, position = self._vocabulary.sources[bit]
        column, written = self._columns[at], self.without_fill(literal)
        if column.fill is None or position == column.n_value_bits:
            return written
        holds = column.filled_bits[position] != negated
        return f"({written} OR {self.value(column)} IS NULL)" if holds else written

    def _new_condition(self, condition: Condition) -> str:
        parts = self._inputs[condition.column]
        column = next((part for part in parts if part.part == condition.part), parts[0])
        value = self._value(column)
        if condition.is_missing:
            return f"{value} IS NULL"
        if condition.word is not None:
            return self._contains(parts, value, condition.word, bool(condition.is_true))
        if condition.is_true is not None:
            signs = ("=", "<>") if column.kind == "nonzero" else ("<=", ">")
            return f"{value} {signs[condition.is_true]} 0"
        if condition.equals is not None:
            return self._sql.is_among(value.name, [condition.equals])
        if named := condition.one_of or condition.not_in:
            return self._sql.is_among(value.name, named, negated=bool(condition.not_in))
        bounds = {">": condition.above, "<=": condition.at_most}
        comparisons = [
            f"{value} {sign} {self._bound(column, bound)}"
            for sign, bound in bounds.items()
            if math.isfinite(bound)
        ]
        return " AND ".join(comparisons) or f"{value} IS NOT NULL"

    def _contains(self, parts: tuple[Column, ...], value: Value, word: str, is_true: bool) -> str:
        pattern = self._sql.text(f"% {decomposed(word, 'words')} %")
        if word.startswith(DIGIT):
            value = texts.digit_runs(self._query, parts, value)
            pattern = self._sql.text(f"%<{word}>%")
        found = value if parts[0].can_be_unknown else f"coalesce({value}, '')"
        if not self._words_get_columns:
            return f"{found} {'' if is_true else 'NOT '}LIKE {pattern}"
        holds = self._sql.as_integer(f"{found} LIKE {pattern}")
        column = self._query.add(f"{parts[0].name} contains {word}", holds, value)
        return f"{column} = {int(is_true)}"

    def _new_value(self, column: Column) -> Value:
        if column.kind == "word":
            return texts.words(self._query, self._inputs[column.name])
        if column.is_date:
            return _date_part(self._query, column)
        if column.kind == "category":
            return texts.category(self._query, column)
        if column.is_duration:
            raise InputError(
                f"Column {column.name!r} holds times, which {self._sql.why_no_durations}. Train on "
                "their seconds, from .dt.total_seconds(), or export to ONNX."
            )
        # As printed, a FLOAT 0.1 is not above 0.1. Python compares it in its own width.
        is_wide = column.kind == "number" and precision_of(column) == 64
        return self._number(column, float32_as_printed=is_wide)

    def _number(self, column: Column, *, float32_as_printed: bool) -> Value:
        sql, cell = self._sql, self._query.cell(column)
        printed = f"lower({sql.as_text(cell)})"
        truths = f"WHEN {printed} = 'true' THEN 1 WHEN {printed} = 'false' THEN 0 "
        cases = truths * (column.kind == "boolean")
        cases += f"WHEN {sql.is_among(printed, _NO_NUMBER)} THEN NULL "
        cases += sql.number_cases(cell, printed, float32_as_printed=float32_as_printed)
        return self._query.add(column.name, f"CASE {cases} END")

    def _bound(self, column: Column, threshold: float) -> str:
        sql = self._sql
        if column.part == MOMENT:  # as text, it sorts among the values of `_date_part`
            moment = np.datetime64(math.floor(threshold), "s").astype("M8[us]")
            return sql.text(str(moment).replace("T", " "))
        bound = sql.number(float(cuts([threshold], precision_of(column))[0]))
        with np.errstate(over="ignore"):
            printed = float(str(np.float32(threshold)))
        if column.part or precision_of(column) < 64 or not threshold < printed < math.inf:
            return bound
        is_single = sql.is_float32(self._query.source(column.name))
        is_single = self._query.add(f"{column.name} is FLOAT", is_single).name
        return f"CASE WHEN {is_single} THEN {sql.double(printed)} ELSE {sql.double(threshold)} END"


def _date_part(query: Query, column: Column) -> Value:
    """From ISO text, because databases share no function of dates."""
    sql = query.dialect
    if column.zone:
        raise InputError(
            f"Column {column.name!r} has the time zone {column.zone}, and {sql.why_no_zones}. "
            "Train on local times, from .dt.tz_localize(None), or export to ONNX."
        )
    written = f"replace(trim({sql.as_text(query.cell(column))}), 'T', ' ')"
    given = query.add(f"{column.name} as given", f"NULLIF({written}, '')")
    padded = f"substr({given} || substr('{_ZERO}', length({given}) + 1), 1, {len(_ZERO)})"
    is_other = sql.failing(f"({given} NOT LIKE '____-__-__%')", "a date that is not ISO")
    moment = query.add(column.name, f"CASE WHEN {is_other} THEN NULL ELSE {padded} END", given)
    if column.part == MOMENT:
        return moment
    year, month, day, hour = (
        sql.as_integer(f"substr({moment}, {place})") for place in ("1, 4", "6, 2", "9, 2", "12, 2")
    )
    if column.part == "hour":
        return query.add(column.title, hour, moment)
    index, read = f"{month} - 1", moment
    if column.part == "weekday":
        from_march = f"{year} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END"
        read = query.add(f"{column.name} year from March", from_march, moment)
        # Without a remainder, whole and floating-point division agree.
        fourth, hundredth, leap = (f"({read} - {read} % {n}) / {n}" for n in (4, 100, 400))
        shift = sql.as_integer(f"substr('{_WEEKDAY_SHIFTS}', {month}, 1)")
        index = f"({read} + {fourth} - {hundredth} + {leap} + {shift} + {day}) % 7"
    names = " ".join(f"WHEN {at} THEN '{name}'" for at, name in enumerate(CALENDAR[column.part]))
    return query.add(column.title, f"CASE {index} {names} END", read)
