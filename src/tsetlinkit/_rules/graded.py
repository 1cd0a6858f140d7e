"""The many literals of a fuzzy rule as one condition a column, and what an empty cell counts as."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.columns import (
    DURATION,
    MOMENT,
    Column,
    bit_columns,
    number_text,
)
from tsetlinkit._model.conditions import Condition, Vocabulary, category_text, name_text

HOW_TO_READ = (
    "Each entry of a list after >, <= or != can fail by itself, so a list of bounds is a ramp.",
    "A failure that is marked (x4) counts four times.",
)
_LONGEST_RAMP, _LONGEST_RULE = 4, 20
HOW_FILLS_COUNT = "An empty cell is missing, and in any other test counts as"


@dataclass(frozen=True)
class Graded(Condition):
    """All that a fuzzy rule asks of one column, such as `{30, 35} < age <= {60 (x2), 70}`."""

    text: str = ""
    n_tests: int = 1
    """The most failures that it can count."""
    abridged: str = ""
    """The text with only the ends of each long ramp."""

    def __str__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.text)


class GradedVocabulary:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._column_of = bit_columns(vocabulary.columns).tolist() * 2
        self._subjects = [name_text(column.title) for column in vocabulary.columns]
        self._known: dict[tuple[int, ...], Graded] = {}
        self._entries: dict[int, tuple[str, str]] = {}

    def conditions(self, literals: Iterable[int]) -> tuple[Condition, ...]:
        column_of = self._column_of.__getitem__
        groups = (
            tuple(own) for _, own in groupby(sorted(sorted(literals), key=column_of), column_of)
        )
        return tuple(self._known.get(group) or self._graded(group) for group in groups)

    def _graded(self, literals: tuple[int, ...]) -> Graded:
        lists: dict[str, list[str]] = {">": [], "<=": [], "!=": [], "": []}
        for literal in dict.fromkeys(literals):
            sign, text = self._entries.get(literal) or self._entry(literal)
            count = bisect_right(literals, literal) - bisect_left(literals, literal)
            lists[sign].append(f"{text} (x{count})" if count > 1 else text)
        above, at_most, unequal, pieces = lists.values()
        at = self._column_of[literals[0]]
        column, name = self._vocabulary.columns[at], self._subjects[at]
        text = abridged = _text(name, above, at_most, unequal, pieces)
        if max(len(above), len(at_most)) > _LONGEST_RAMP:
            abridged = _text(name, _ends(above), _ends(at_most), unequal, pieces)
        part = column.part if column.is_date else ""
        found = Graded(column.name, part=part, text=text, n_tests=len(literals), abridged=abridged)
        return self._known.setdefault(literals, found)

    def _entry(self, literal: int) -> tuple[str, str]:
        """The sign of the list that it goes in, if any, and its text there."""
        (test,) = self._vocabulary.separate_conditions([literal])
        if test.above > -math.inf:
            sign, text = ">", test.bound_text(test.above)
        elif test.at_most < math.inf:
            sign, text = "<=", test.bound_text(test.at_most)
        elif len(test.not_in) == 1:
            sign, text = "!=", category_text(test.not_in[0])
        else:
            sign, text = "", str(test)
        return self._entries.setdefault(literal, (sign, text))


def _text(
    name: str, above: list[str], at_most: list[str], unequal: list[str], rest: list[str]
) -> str:
    if above and at_most:  # braces tell which side a count belongs to
        low, high = (_list(own, braced=" (x" in own[0]) for own in (above, at_most))
        return " AND ".join([f"{low} < {name} <= {high}", *rest])
    lists = {">": above, "<=": at_most, "!=": unequal}
    return " AND ".join(
        [*(f"{name} {sign} {_list(own)}" for sign, own in lists.items() if own), *rest]
    )


def _ends(bounds: list[str]) -> list[str]:
    """Such as `30 to 150, in 33 steps`."""
    if len(bounds) <= _LONGEST_RAMP:
        return bounds
    parted = [bound.removesuffix(")").partition(" (x") for bound in bounds]
    n_steps = sum(int(count or 1) for *_, count in parted)
    return [f"{parted[0][0]} to {parted[-1][0]}", f"in {n_steps} steps"]


def _list(entries: Sequence[str], *, braced: bool = False) -> str:
    return f"{{{', '.join(entries)}}}" if braced or len(entries) != 1 else entries[0]


def abridged(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """For a glance: the first conditions, with only the ends of each long ramp."""
    shown = [
        replace(one, text=one.abridged) if isinstance(one, Graded) else one
        for one in conditions[:_LONGEST_RULE]
    ]
    n_more = len(conditions) - len(shown)
    return (*shown, *[Graded("", text=f"... ({n_more:,} more)")] * bool(n_more))


def n_tests(conditions: Sequence[Condition]) -> int:
    """The most that can fail."""
    return sum(one.n_tests if isinstance(one, Graded) else 1 for one in conditions)


def value_text(column: Column, value: float) -> str:
    """A number, or for a date or a time that."""
    return Condition("", part=DURATION if column.is_duration else column.part).bound_text(value)


def fill_value(column: Column) -> Any:
    """Its `fill` as a cell. A date or a time is text, and None is any category without a bit."""
    assert column.fill is not None
    if column.kind == "category":
        return column.categories[int(column.fill)]
    if column.part == MOMENT or column.is_duration:
        return value_text(column, column.fill)
    return column.fill > 0 if column.kind == "boolean" else column.fill


def fill_text(value: Any) -> str:
    """Of a `fill_value`."""
    if value is None:
        return "any other value"
    if isinstance(value, str):
        return category_text(value)
    return str(value).lower() if isinstance(value, bool) else number_text(value)


def fills_text(fills: Mapping[str, Any]) -> str:
    return ", ".join(f"{name_text(title)} = {fill_text(value)}" for title, value in fills.items())


def cell_text(column: Column, holds: NDArray[np.bool_]) -> str:
    """All that a column's literals tell of a filled cell, such as `30 < age <= 35`."""
    if column.kind == "category" and not holds[: len(column.named_categories)].any():
        return f"{name_text(column.title)} = {fill_text(None)}"
    return str(
        (Vocabulary([column]).conditions(np.flatnonzero(holds).tolist()) or [column.name])[0]
    )
