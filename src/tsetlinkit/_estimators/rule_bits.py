"""The bits that written rules need. A rule's own thresholds are used, never nearby ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._booleanize.cells import Categories, Numbers
from tsetlinkit._booleanize.table import Table
from tsetlinkit._model.columns import ONE_BIT_KINDS, Column
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._rules.parsing import Comparison, parse_rule

_TRUTH = {"1": True, "true": True, "0": False, "false": False}
_BIT_TESTS = {"> 0": True, ">= 1": True, "<= 0": False, "< 1": False}


@dataclass(frozen=True)
class _Literal:
    """Named by meaning, because positions shift as later rules add bits."""

    column: int
    bit: float | str | None
    """A threshold, a category, or None for `is missing`."""
    negated: bool


Request = tuple[str, list[_Literal]]


class RuleBits:
    def __init__(self, columns: Sequence[Column], table: Table) -> None:
        self.columns, self._table = list(columns), table
        self._positions = {column.name: at for at, column in enumerate(columns)}
        self._categories = {column.name: self._known(at) for at, column in enumerate(columns)}

    def request(self, rule: str) -> Request:
        """Add the bits of a rule to `columns`."""
        comparisons = parse_rule(rule, self._categories)
        literals = [literal for one in comparisons for literal in self._meaning(one, rule)]
        for literal in literals:
            self.columns[literal.column] = _with_bit(self.columns[literal.column], literal.bit)
        return rule, literals

    def literals(self, request: Request) -> list[int]:
        """The literals of a rule, once all rules have been requested."""
        rule, literals = request
        firsts = np.cumsum([0, *(column.n_bits for column in self.columns)]).tolist()
        indices = [
            firsts[one.column]
            + _position(self.columns[one.column], one.bit)
            + one.negated * firsts[-1]
            for one in literals
        ]
        if Vocabulary(self.columns).conditions(indices) is None:
            raise InputError(f"No row can meet the rule {rule!r}. For an OR, write two rules.")
        return indices

    def _known(self, at: int) -> tuple[str, ...]:
        column = self.columns[at]
        cells = self._table.column(at) if column.kind == "category" else None
        seen = cells.levels if isinstance(cells, Categories) else ()
        return tuple(value for value in (*column.categories, *seen) if value is not None)

    def _meaning(self, comparison: Comparison, rule: str) -> list[_Literal]:
        name, operator, value = comparison.column, comparison.operator, comparison.value
        at = self._positions[name]
        kind = self.columns[at].kind
        if operator in ("missing", "present"):
            return [_Literal(at, None, operator == "present")]
        if kind == "category":
            if operator not in ("=", "!="):
                raise InputError(f"In {rule!r}, {name!r} holds categories. Use = or != on it.")
            if value not in self._categories[name]:
                nearest = suggestion(value, self._categories[name])
                raise InputError(f"In {rule!r}, {name!r} has no category {value!r}. {nearest}")
            return [_Literal(at, value, operator == "!=")]
        if kind in ONE_BIT_KINDS:
            if (truth := _truth_asked(operator, value)) is None:
                raise InputError(
                    f"In {rule!r}, {name!r} is 0 or 1. Write `{name}` or `NOT {name}`."
                )
            return [_Literal(at, 0.0, not truth)]
        if operator not in ("<", "<=", "=", ">=", ">") or (number := _number(value)) is None:
            raise InputError(
                f"In {rule!r}, {name!r} holds numbers. Compare it with one by <, <=, =, >= or >."
            )
        bounds = {
            ">": [(number, False)],
            "<=": [(number, True)],
            ">=": [(self._just_below(at, number), False)],
            "<": [(self._just_below(at, number), True)],
        }
        wanted = bounds[">="] + bounds["<="] if operator == "=" else bounds[operator]
        return [_Literal(at, threshold, negated) for threshold, negated in wanted]

    def _just_below(self, at: int, number: float) -> float:
        """Bits only say `>`, so `x >= 18` becomes `x > 17`, or on fractions `x > 17.99999...`."""
        cells = self._table.column(at)
        values = (cells if isinstance(cells, Numbers) else cells.as_numbers()).values
        if not (values[~np.isnan(values)] % 1).any():
            return float(math.ceil(number) - 1)
        return float(str(np.nextafter(values.dtype.type(number), -np.inf)))


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _truth_asked(operator: str, value: str) -> bool | None:
    if operator in _TRUTH:
        return _TRUTH[operator]
    truth = _TRUTH.get(value.casefold())
    if operator in ("=", "!="):
        return None if truth is None else truth == (operator == "=")
    return _BIT_TESTS.get(f"{operator} {value}")


def _with_bit(column: Column, bit: float | str | None) -> Column:
    if bit is None:
        return replace(column, has_gaps=True)
    if isinstance(bit, str):
        return replace(column, categories=tuple(dict.fromkeys([bit, *column.categories])))
    if column.kind == "number":
        return replace(column, thresholds=tuple(sorted({*column.thresholds, bit})))
    return column


def _position(column: Column, bit: float | str | None) -> int:
    if bit is None:
        return column.n_value_bits
    return (*column.thresholds, *column.categories, 0.0).index(bit)
