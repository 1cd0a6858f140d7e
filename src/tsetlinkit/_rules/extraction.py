"""From a voter's clauses to rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.conditions import Condition, Vocabulary
from tsetlinkit._model.measurements import Support
from tsetlinkit._model.target import Target
from tsetlinkit._rules.rules import ClassShares, Rule, Rules


@dataclass(frozen=True)
class Statements:
    """What a voter's clauses say. Those that say the same are merged, the impossible dropped."""

    conditions: list[tuple[Condition, ...]]
    clauses: list[int]
    """For each statement, the first clause that makes it."""
    votes: sparse.csr_array
    """(statements, outputs), for a clause output of 1."""
    bias: NDArray[np.int64]
    """With the votes of empty fuzzy clauses, which always fire."""

    @classmethod
    def of(cls, voter: Clauses, vocabulary: Vocabulary, only: Sequence[int] | None) -> "Statements":
        tolerance, matrix = voter.matching.tolerance, voter.matrix()
        read = vocabulary.separate_conditions if tolerance else vocabulary.conditions
        firsts: dict[tuple[Condition, ...], int] = {}
        pairs = [
            (firsts.setdefault(conditions, clause), clause)
            for clause in (range(len(voter.literals)) if only is None else only)
            if (conditions := read(voter.literals[clause].tolist()))
        ]
        places = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        merger = sparse.csr_array(
            (np.ones(len(pairs), dtype=np.int64), tuple(places)), shape=(len(voter.literals),) * 2
        )
        clauses, is_empty = list(firsts.values()), np.diff(voter.literals.starts) == 0
        bias = voter.bias + (tolerance or 0) * (is_empty @ matrix)
        return cls(list(firsts), clauses, (merger @ matrix)[clauses], bias)


def extract_rules(
    voter: Clauses,
    vocabulary: Vocabulary,
    labels: Sequence[Any],
    support: Support | None = None,
    only: Sequence[int] | None = None,
    classes: ClassShares | None = None,
) -> Rules:
    """Rules class by class, from `only` these clauses. A lone output is that of the last label."""
    said = Statements.of(voter, vocabulary, only)
    tolerance, first_line = voter.matching.tolerance or 1, len(labels) - len(voter.bias)

    def rule(output: int, vote: int, conditions: tuple[Condition, ...], clause: int) -> Rule:
        line, may_fail = first_line + output, min(tolerance - 1, len(conditions))
        rows, share = (None, None) if support is None else support.of(clause, line)
        return Rule(
            labels[line],
            vote * tolerance if conditions else vote,
            conditions,
            clause,
            rows,
            share,
            may_fail=may_fail,
            per_failure=-vote if may_fail else 0,
            _classes=classes,
            _on_patch=voter.matching.patches is not None,
            **({} if support is None else support.weighing(clause)),
        )

    votes = said.votes.tocoo()
    found = [(output, rule(output, bias, (), -1)) for output, bias in enumerate(said.bias.tolist())]
    found += [
        (output, rule(output, vote, said.conditions[at], said.clauses[at]))
        for at, output, vote in np.column_stack([votes.row, votes.col, votes.data]).tolist()
    ]
    found.sort(key=lambda pair: (pair[0], -pair[1].weight, len(pair[1]._conditions)))
    return Rules(rule for _, rule in found if rule.weight)


def class_shares(support: Support, target: Target) -> ClassShares | None:
    if target.classes is None or support.totals is None:
        return None
    shares = support.totals / np.where(support.masses > 0, support.masses, 1)
    return ClassShares(target.name, target.classes.tolist(), shares, target.multilabel)
