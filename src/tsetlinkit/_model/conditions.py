"""Literals as conditions on the table's columns, in the table's words."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tsetlinkit._model.columns import ONE_BIT_KINDS, Column, bit_sources, number_text

_MISTAKABLE = re.compile(r'[<>=,{}"]|(^|\s)AND(\s|$)|^\s|\s$|^$')


def category_text(category: str) -> str:
    """As typed, in quotes if it could be taken for part of the rule around it."""
    return '"' + category.replace('"', '""') + '"' if _MISTAKABLE.search(category) else category


@dataclass(frozen=True)
class Condition:
    """All that a clause asks of one column. Only `is missing` holds on an empty cell."""

    column: str
    above: float = -math.inf
    at_most: float = math.inf
    equals: str | None = None
    one_of: tuple[str, ...] = ()
    not_in: tuple[str, ...] = ()
    is_true: bool | None = None
    is_missing: bool = False

    def __str__(self) -> str:
        name = self.column
        if self.is_missing:
            return f"{name} is missing"
        if self.is_true is not None:
            return name if self.is_true else f"NOT {name}"
        if self.equals is not None:
            return f"{name} = {category_text(self.equals)}"
        if self.one_of:
            return f"{name} in {{{', '.join(map(category_text, self.one_of))}}}"
        if len(self.not_in) == 1:
            return f"{name} != {category_text(self.not_in[0])}"
        if self.not_in:
            return f"{name} not in {{{', '.join(map(category_text, self.not_in))}}}"
        low, high = number_text(self.above), number_text(self.at_most)
        match math.isfinite(self.above), math.isfinite(self.at_most):
            case True, True:
                return f"{low} < {name} <= {high}"
            case True, False:
                return f"{name} > {low}"
            case False, True:
                return f"{name} <= {high}"
        return f"{name} is not missing"


class Vocabulary:
    """Translates the literals of a machine with these columns."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.sources = bit_sources(columns)

    def conditions(self, literals: Iterable[int]) -> tuple[Condition, ...] | None:
        """The tightest conditions that say the same, or None if no row can meet them."""
        by_column: dict[int, tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
        for literal in literals:
            negated, bit = divmod(literal, len(self.sources))
            at, position = self.sources[bit]
            by_column[at][negated].add(position)
        merged = [_merge(self.columns[at], *by_column[at]) for at in sorted(by_column)]
        possible = tuple(condition for condition in merged if condition is not None)
        return possible if len(possible) == len(merged) else None

    def bit_names(self) -> list[str]:
        return [str(_merge(self.columns[at], {bit}, set())) for at, bit in self.sources]


def _merge(column: Column, true: set[int], false: set[int]) -> Condition | None:
    name, gap_bit = column.name, column.n_value_bits
    if true & false:
        return None
    if gap_bit in true:
        return Condition(name, is_missing=True) if len(true | false) == 1 else None
    false = false - {gap_bit}
    if not true | false:
        return Condition(name)
    if column.kind in ONE_BIT_KINDS:
        return Condition(name, is_true=bool(true))
    if column.kind == "category":
        return _category_condition(column, true, false) if len(true) <= 1 else None
    above = column.thresholds[max(true)] if true else -math.inf
    at_most = column.thresholds[min(false)] if false else math.inf
    return Condition(name, above, at_most) if above < at_most else None


def _category_condition(column: Column, true: set[int], false: set[int]) -> Condition | None:
    named = {bit: value for bit, value in enumerate(column.categories) if value is not None}
    allowed = true or set(range(len(column.categories))) - false
    if allowed - set(named) or not (true or None in column.categories):  # any other value passes
        return Condition(column.name, not_in=tuple(v for b, v in named.items() if b not in allowed))
    values = tuple(named[bit] for bit in sorted(allowed))
    if len(values) == 1:
        return Condition(column.name, equals=values[0])
    return Condition(column.name, one_of=values) if values else None
