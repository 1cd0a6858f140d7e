"""Straight lines among the rules, such as `+310 for each 1 of area, from 40 to 250`.

A line is a `Column` of the kind "line" after that of its number. Its rule has one literal, that
column's first bit, which says that the line has a step and so adds something. The rule's votes are
for each step. Its share in `if_missing` is of all the steps: an empty cell has so many of them.

The engines know only clauses that hold or fail. So for scores, the rule becomes a clause for each
binary digit of the steps.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column, Line, first_bits

MOST_STEPS = 1 << 20


def lines_of(rules: RaggedArray, columns: Sequence[Column]) -> dict[int, tuple[str, Line]]:
    """For each rule that is a line, in their order: its input column, and the line."""
    if not any(column.line for column in columns):
        return {}
    pairs = zip(columns, first_bits(columns), strict=False)
    lines = {(first,): (column.name, column.line) for column, first in pairs if column.line}
    return {at: lines[rule] for at, rule in enumerate(rules.tuples()) if rule in lines}


def in_digits(clauses: Clauses, columns: Sequence[Column]) -> Clauses:
    """A line's own clause becomes that of its lowest digit, and those of the others come last."""
    if not (lines := lines_of(clauses.literals, columns)):
        return clauses
    items, votes = clauses.literals.items.copy(), clauses.matrix().toarray()
    literals, more = [], []
    for rule, (_, line) in lines.items():
        items[place := clauses.literals.starts[rule]] += 1
        literals += [[items[place] + digit] for digit in range(1, line.n_digits)]
        more += [votes[rule] << digit for digit in range(1, line.n_digits)]
    lowest = replace(clauses, literals=RaggedArray(clauses.literals.starts, items))
    return lowest.followed_by(literals, np.array(more))
