"""Neutral missing values: an empty cell meets a rule's condition by a fraction, not by 0 or 1.

The engines and the exports know only clauses that hold or fail. So each way in which a rule can
hold in part is a clause of its own: `these cells are empty AND the other conditions hold`.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._model.lines import lines_of

MOST_NEUTRAL_COLUMNS = 8
"""With a fraction in one rule. Each doubles the rule's clauses."""

Fractions = Mapping[str, float]
"""By input column, how far an empty cell meets what a rule asks of it."""


class Part(NamedTuple):
    """A way in which a rule holds in part. On any row, at most one of a rule's does."""

    rule: int
    literals: tuple[int, ...]
    empty: tuple[str, ...]
    fraction: float
    """Of the rule's votes. Those of a line are for each step, so this is its number of steps."""


def parts(
    rules: RaggedArray, fractions: Sequence[Fractions], columns: Sequence[Column]
) -> Iterator[Part]:
    firsts = first_bits(columns)
    missing_bits = {c.name: firsts[at + 1] - 1 for at, c in enumerate(columns) if c.has_missing}
    lines = lines_of(rules, columns)
    for rule, own in enumerate(fractions):
        whole = lines[rule][1].n_steps if rule in lines else 1
        names = {one: columns[_column_of(one, firsts)].name for one in rules[rule].tolist()}
        for size in range(1, len(own) + 1):
            for empty in combinations(own, size):
                kept = (one for one, name in names.items() if name not in empty)
                literals = tuple(sorted([*kept, *map(missing_bits.__getitem__, empty)]))
                yield Part(rule, literals, empty, whole * math.prod(own[name] for name in empty))


def votes_of(part: Part, votes: NDArray[np.int64]) -> NDArray[np.float64]:
    """`votes` are those of all rules, (rules, outputs)."""
    return np.asarray(np.round(part.fraction * votes[part.rule]))


def with_parts(
    rules: Clauses, fractions: Sequence[Fractions], columns: Sequence[Column]
) -> Clauses:
    """The rules' own clauses, and after them those of their parts."""
    votes = rules.matrix().toarray()
    merged: dict[tuple[int, ...], NDArray[np.float64]] = {}
    for part in parts(rules.literals, fractions, columns):
        merged[part.literals] = merged.get(part.literals, 0) + votes_of(part, votes)
    return rules.followed_by(list(merged), np.array(list(merged.values())))


def compared_inputs(rules: RaggedArray, columns: Sequence[Column]) -> list[list[str]]:
    """For each rule, the input columns that it asks for a value, and so can have a fraction."""
    firsts, found = first_bits(columns), []
    may_be_empty = {c.name for c in columns if c.kind != "nonzero" and c.can_be_unknown}
    for rule in range(len(rules)):
        compared, empty = set(), set()
        for literal in rules[rule].tolist():
            column = columns[at := _column_of(literal, firsts)]
            if literal % firsts[-1] - firsts[at] < column.n_value_bits:
                compared.add(at)
            elif literal < firsts[-1]:
                empty.add(column.name)
        names = dict.fromkeys(columns[at].name for at in sorted(compared))
        found.append([name for name in names if name in may_be_empty and name not in empty])
    return found


def made_neutral(columns: Sequence[Column], used: set[str]) -> tuple[Column, ...]:
    """Inputs that were never missing are marked, and those that are `used` gain `is missing`."""
    return tuple(
        replace(column, missing_is_new=True, has_missing=column.name in used)
        if not (column.had_missing or column.kind in ("nonzero", "word"))
        and (not at or columns[at - 1].name != column.name)
        else column
        for at, column in enumerate(columns)
    )


def as_trained(columns: Sequence[Column]) -> tuple[Column, ...]:
    """As they were before `made_neutral`."""
    return tuple(
        replace(column, missing_is_new=False, has_missing=False)
        if column.missing_is_new
        else column
        for column in columns
    )


def as_fitted(columns: Sequence[Column]) -> tuple[Column, ...]:
    """For a new model: without all that only an earlier one needed, such as its lines."""
    return tuple(
        column if column.fill is None else replace(column, fill=None)
        for column in as_trained(columns)
        if not column.line
    )


def renumbering(old: Sequence[Column], new: Sequence[Column]) -> NDArray[np.int32]:
    """Each literal's new number, or -1. The columns may differ in lines and bits `is missing`."""
    before, after = np.array(first_bits(old)), np.array(first_bits(new))
    found = {(column.name, column.part, column.line): at for at, column in enumerate(new)}
    places = np.array([found.get((column.name, column.part, column.line), -1) for column in old])
    owners = np.repeat(np.arange(len(old)), np.diff(before))
    bits = np.arange(before[-1]) - before[owners] + after[places[owners]]
    remain = np.tile(bits < after[places[owners] + 1], 2)
    return np.where(remain, np.concatenate([bits, bits + after[-1]]), -1).astype(np.int32)


def on_filled_cells(clauses: Clauses, columns: Sequence[Column]) -> Clauses:
    """Without the clauses that need a missing value where training saw none."""
    ends = first_bits(columns)[1:]
    added = [end - 1 for c, end in zip(columns, ends, strict=True) if c.has_missing > c.had_missing]
    if not added:
        return clauses
    needing = clauses.literals.owners()[np.isin(clauses.literals.items, added)]
    n_false = np.bincount(needing, minlength=len(clauses.literals))
    return clauses.take(np.flatnonzero(n_false < clauses.max_outputs))


def _column_of(literal: int, firsts: list[int]) -> int:
    return bisect_right(firsts, literal % firsts[-1]) - 1
