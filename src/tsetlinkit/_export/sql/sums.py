"""The integer sums of a voter, one rule a line."""

from collections.abc import Sequence

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.form import Member
from tsetlinkit._export.sql.conditions import Conditions
from tsetlinkit._export.sql.query import MAX_COLUMNS, Query, Value
from tsetlinkit._export.sql.syntax import chained
from tsetlinkit._model.conditions import Vocabulary

MAX_CONDITIONS = 200_000
_NEXT_RULE = "\n      + "
_PARTS = (
    "/* The rest are not rules. They are the parts of the rules above that count\n"
    "           where a cell is NULL: the weight times the share of the training rows that\n"
    "           meet the condition. */\n        "
)
_MOST_SHARED = MAX_COLUMNS // 2


def sums(query: Query, member: Member, names: Sequence[str]) -> list[Value]:
    """A column for each output."""
    voter = member.voter
    clauses = _clauses(query, member)
    n_votes = np.diff(voter.outputs.starts)
    # A rule that votes for several classes gets a column, if there is room, and is not repeated.
    shared = n_votes.max(initial=0) > 1 and query.n_columns + len(clauses) <= _MOST_SHARED
    _check_size(int(np.diff(voter.literals.starts) @ (np.sign(n_votes) if shared else n_votes)))
    if shared:
        columns = [(f"rule {at + 1}", _vote(member, clause, 1)) for at, clause in clauses.items()]
        outputs = dict(zip(clauses, query.add_last(columns), strict=True))
    terms = [[f"CAST({bias} AS BIGINT)"] for bias in voter.bias.tolist()]
    overflows = np.abs(member.sum_range()).max() > np.iinfo(np.int32).max
    first_part, labelled = len(voter.literals) - member.n_parts, set()
    for at, clause in clauses.items():
        weights = voter.weights[voter.outputs.span(at)].tolist()
        for output, weight in zip(voter.outputs[at].tolist(), weights, strict=True):
            factor = f"CAST({weight} AS BIGINT)" if overflows else str(weight)
            if shared:
                terms[output].append(f"{factor} * {outputs[at]}")
            elif overflows:
                terms[output].append(f"{factor} * {_vote(member, clause, 1)}")
            else:
                terms[output].append(_vote(member, clause, weight))
            if at >= first_part and output not in labelled:
                labelled.add(output)
                terms[output][-1] = _PARTS + terms[output][-1]
    totals = (chained(_NEXT_RULE, own) for own in terms)
    return query.add_last(list(zip(names, totals, strict=True)))


def _clauses(query: Query, member: Member) -> dict[int, list[str]]:
    """The conditions of each clause, without the clauses that no row can meet."""
    voter = member.voter
    _check_size(len(voter.literals.items))
    vocabulary = Vocabulary(member.columns)
    written = Conditions(query, member.columns, len(voter.literals.items)).written
    fuzzy = voter.matching.tolerance is not None
    translate = vocabulary.separate_conditions if fuzzy else vocabulary.conditions
    return {
        at: [written(condition) if condition else "1 = 0" for condition in conditions]
        for at in range(len(voter.literals))
        if (conditions := translate(voter.literals[at].tolist())) is not None
    }


def _vote(member: Member, conditions: list[str], weight: int) -> str:
    tolerance = member.voter.matching.tolerance
    if tolerance is None:
        return f"CASE WHEN {chained(' AND ', conditions)} THEN {weight} ELSE 0 END"
    failures = chained(" + ", [f"CASE WHEN {one} THEN 0 ELSE 1 END" for one in conditions])
    # The engines share no function for the greater of two numbers.
    counts = range(min(tolerance, len(conditions) + 1))
    votes = " ".join(f"WHEN {n} THEN {weight * (tolerance - n)}" for n in counts)
    return f"CASE {failures} {votes} ELSE 0 END"


def _check_size(n_literals: int) -> None:
    if n_literals > MAX_CONDITIONS:
        raise InputError(
            f"The query would hold {n_literals:,} conditions, and a database takes too long to "
            f"plan more than {MAX_CONDITIONS:,}. Shrink the model, train with fewer clauses or "
            "with max_literals, or export to ONNX."
        )
