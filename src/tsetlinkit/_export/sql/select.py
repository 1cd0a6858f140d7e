"""From sums to the columns of the result: the prediction, the scores and the probabilities."""

from collections.abc import Sequence

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.ensemble import Form, Member
from tsetlinkit._export.sql.conditions import Conditions
from tsetlinkit._export.sql.query import MAX_COLUMNS, Query, Value, chained, double, label
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.target import Target

Columns = list[tuple[str, str]]
"""Names and expressions."""
MAX_CONDITIONS = 200_000
_NEXT_RULE = "\n      + "
_PARTS = (
    "/* The rest are not rules. They are the parts of the rules above that count\n"
    "           where a cell is NULL: the weight times the share of the training rows that\n"
    "           meet the condition. */\n        "
)
_MOST_SHARED = MAX_COLUMNS // 2


def results(query: Query, form: Form, *, probabilities: bool) -> Columns:
    target = form.target
    if target.classes is None:
        return [("prediction", _quantity(target, *sums(query, form.members[0], ["sum"])))]
    classes = target.classes.tolist()
    if form.is_composite:
        totals = _composite_totals(query, form, classes)
    else:
        totals = _class_sums(query, form, 0, classes)
    votes = [total.name for total in totals]
    if target.multilabel:
        found = _each(
            "prediction", classes, [f"CASE WHEN {v} >= 0 THEN 1 ELSE 0 END" for v in votes]
        )
    else:
        found = [("prediction", _winner(classes, ["0", *votes] if len(votes) == 1 else votes))]
    if len(votes) == 2 and not target.multilabel:
        votes = [f"({votes[1]} - {votes[0]})"]
    scores = votes if form.is_composite else [_score(target, vote) for vote in votes]
    has_one = len(scores) == 1 and not target.multilabel
    found += [("score", scores[0])] if has_one else _each("score", classes, scores)
    if probabilities:
        found += _each("probability", classes, _probabilities(query, form, scores))
    return found


def _each(title: str, classes: Sequence[object], expressions: Sequence[str]) -> Columns:
    return [(f"{title}_{name}", one) for name, one in zip(classes, expressions, strict=True)]


def _class_sums(query: Query, form: Form, at: int, classes: Sequence[object]) -> list[Value]:
    member = form.members[at]
    one_each = len(member.voter.bias) == len(classes)
    return sums(query, member, [f"sum for {name}" for name in classes] if one_each else ["sum"])


def _composite_totals(query: Query, form: Form, classes: Sequence[object]) -> list[Value]:
    shares = []
    for at, member in enumerate(form.members):
        votes = [total.name for total in _class_sums(query, form, at, classes)]
        if len(votes) == 1:
            votes = [f"{votes[0]} * {half}" for half in ("-0.5e0", "0.5e0")]
        shares.append([f"{vote} / {double(member.scale)}" for vote in votes])
    return query.add_last(_each("total", classes, list(map(" + ".join, zip(*shares, strict=True)))))


def _quantity(target: Target, total: Value) -> str:
    vote = total.name
    if (limit := target.vote_limit) is not None:
        vote = f"CASE WHEN {vote} < 0 THEN 0 WHEN {vote} > {limit} THEN {limit} ELSE {vote} END"
    return f"{double(target.offset)} + {double(target.scale)} * {vote}"


def _score(target: Target, vote: str) -> str:
    scaled = vote if target.scale == 1 else f"{double(target.scale)} * {vote}"
    return f"{double(target.offset)} + {scaled}" if target.offset else scaled


def _unbeaten(votes: Sequence[str], outcomes: Sequence[str]) -> str:
    """The outcome of the first vote that no later one exceeds, which is the first highest."""
    cases = [
        f"WHEN {chained(' AND ', [f'{vote} >= {rival}' for rival in votes[at + 1 :]])} THEN {one}"
        for at, (vote, one) in enumerate(zip(votes[:-1], outcomes, strict=False))
    ]
    return "\n    ".join(["CASE", *cases, f"ELSE {outcomes[-1]} END"])


def _winner(classes: Sequence[object], votes: Sequence[str]) -> str:
    return _unbeaten(votes, list(map(label, classes)))


def _probabilities(query: Query, form: Form, scores: Sequence[str]) -> list[str]:
    scale = double(form.logit_scale or 1.0)
    logits = query.add_last([("logit", f"{scale} * ({score})") for score in scores])
    names = [logit.name for logit in logits]
    if form.target.multilabel:
        return [f"1 / (1 + exp(-{name}))" for name in names]
    if len(names) == 1:
        return [f"1 / (1 + exp({sign}{names[0]}))" for sign in ("", "-")]
    (top,) = query.add_last([("top logit", _unbeaten(names, names))])
    odds = query.add_last([("odds", f"exp({name} - {top})") for name in names])
    (total,) = query.add_last([("all odds", chained(" + ", [one.name for one in odds]))])
    return [f"{one} / {total}" for one in odds]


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
