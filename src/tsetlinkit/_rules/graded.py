"""The many literals of a fuzzy rule as one condition a column, and what an empty cell counts as."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.columns import (
    MOMENT,
    Column,
    bit_columns,
    duration_text,
    moment_text,
    number_text,
)
from tsetlinkit._model.conditions import Condition, Vocabulary, category_text, name_text

HOW_TO_READ = (
    "Each entry of a list after >, <= or != can fail by itself, so a list of bounds is a ramp.",
    "A failure that is marked (x4) counts four times.",
)
HOW_FILLS_COUNT = "An empty cell is missing, and in any other test counts as"


@dataclass(frozen=True)
class Graded(Condition):
    """All that a fuzzy rule asks of one column, such as `{30, 35} < age <= 60 (x2)`."""

    tests: tuple[tuple[Condition, int], ...] = ()
    """Each with the number of failures that it counts for."""

    __hash__ = Condition.__hash__

    @cached_property
    def _text(self) -> str:
        above, at_most, unequal, pieces = [], [], [], []
        for test, count in self.tests:
            times = f" (x{count})" if count > 1 else ""
            if test.above > -math.inf:
                above.append(test.bound_text(test.above) + times)
            elif test.at_most < math.inf:
                at_most.append(test.bound_text(test.at_most) + times)
            elif len(test.not_in) == 1:
                unequal.append(category_text(test.not_in[0]) + times)
            else:
                pieces.append(f"{test}{times}")
        name = self.subject
        if at_most:
            pieces.insert(0, f"{_list(above)} < " * bool(above) + f"{name} <= {_list(at_most)}")
        elif above:
            pieces.insert(0, f"{name} > {_list(above)}")
        elif unequal:
            pieces.insert(0, f"{name} != {_list(unequal)}")
        return " AND ".join(pieces)


def _list(entries: Sequence[str]) -> str:
    return entries[0] if len(entries) == 1 else f"{{{', '.join(entries)}}}"


class GradedVocabulary:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._column_of = bit_columns(vocabulary.columns).tolist() * 2
        self._known: dict[tuple[int, ...], Graded] = {}

    def conditions(self, literals: Iterable[int]) -> tuple[Condition, ...]:
        column_of = self._column_of.__getitem__
        groups = groupby(sorted(sorted(literals), key=column_of), column_of)
        return tuple(self._graded(tuple(group)) for _, group in groups)

    def _graded(self, literals: tuple[int, ...]) -> Graded:
        if literals not in self._known:
            column = self._vocabulary.columns[self._column_of[literals[0]]]
            tests = tuple(Counter(self._vocabulary.separate_conditions(literals)).items())
            self._known[literals] = Graded(column.name, part=tests[0][0].part, tests=tests)
        return self._known[literals]


def n_tests(conditions: Sequence[Condition]) -> int:
    """The most that can fail."""
    return sum(sum(n for _, n in one.tests) if isinstance(one, Graded) else 1 for one in conditions)


def fill_value(column: Column) -> Any:
    """Its `fill` as a cell. A date or a time is text, and None is any category without a bit."""
    assert column.fill is not None
    if column.kind == "category":
        return column.categories[int(column.fill)]
    if column.part == MOMENT or column.is_duration:
        return (duration_text if column.is_duration else moment_text)(column.fill)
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
