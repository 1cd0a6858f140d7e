"""A few rules that show a person what a large model has found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._rules.rules import Rule, Rules

_LENGTH_COST = 0.1


def main_rules(
    rules: Rules,
    fires: NDArray[np.bool_],
    labels: NDArray[np.intp],
    classes: Sequence[Any],
    per_class: int,
) -> Rules:
    """Per class, short rules that between them cover its rows and few others.

    The heaviest rules make a poor summary: they overlap, and some only correct other rules.
    `fires` is (rows, clauses).
    """
    chosen: list[Rule] = []
    for at, label in enumerate(classes):
        pool = [
            rule for rule in rules if rule.label == label and rule.weight > 0 and rule.conditions
        ]
        covers = fires[:, [rule._clause for rule in pool]]
        brevity = 1 / (1 + _LENGTH_COST * np.array([len(rule.conditions) for rule in pool]))
        uncovered = labels == at
        wrong = covers[~uncovered].sum(axis=0)
        for _ in range(min(per_class, len(pool))):
            new = covers[uncovered].sum(axis=0)
            merit = new * (new / (new + wrong + 1)) ** 2 * brevity
            if not merit.any():
                break
            chosen.append(pool[merit.argmax()])
            uncovered = uncovered & ~covers[:, merit.argmax()]
    return Rules(chosen)
