"""From a voter's clauses to rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.conditions import Condition, Vocabulary
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.rules import Rule, Rules


@dataclass(frozen=True)
class Support:
    """How often each clause fires on some data. A last entry counts all its rows."""

    rows: NDArray[np.int64]
    """(clauses + 1,)"""
    totals: NDArray[np.float64] | None
    """(classes, clauses + 1), the rows of each class; in regression one line, the sum of y."""

    def of(self, clause: int, line: int) -> tuple[int, float | None]:
        """The clause's rows, and their mean outcome if that is known."""
        rows = int(self.rows[clause])
        return rows, float(
            self.totals[line, clause]
        ) / rows if rows and self.totals is not None else None


def extract_rules(
    voter: Voter, vocabulary: Vocabulary, labels: Sequence[Any], support: Support | None = None
) -> Rules:
    """Clauses that say the same are merged; those that never fire or that cancel are left out."""
    weights: Counter[tuple[int, tuple[Condition, ...]]] = Counter()
    clause_of: dict[tuple[Condition, ...], int] = {(): -1}
    for output, bias in enumerate(voter.bias.tolist()):
        weights[output, ()] += bias
    for clause in range(len(voter.literals)):
        if conditions := vocabulary.conditions(voter.literals[clause].tolist()):
            clause_of[conditions] = clause
            votes = voter.weights[voter.outputs.span(clause)].tolist()
            for output, weight in zip(voter.outputs[clause].tolist(), votes, strict=True):
                weights[output, conditions] += weight

    def rule(output: int, conditions: tuple[Condition, ...]) -> Rule:
        clause = clause_of[conditions]
        rows, share = (None, None) if support is None else support.of(clause, output)
        return Rule(labels[output], weights[output, conditions], conditions, clause, rows, share)

    order = sorted(weights, key=lambda key: (key[0], -weights[key], len(key[1])))
    return Rules(rule(*key) for key in order if weights[key])
