"""The SELECT: the sums, one rule a line, and then the prediction, scores and probabilities."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._base.parameters import BOOLEAN, as_list, one_of
from tsetlinkit._base.text import printable
from tsetlinkit._export.ensemble import Ensemble, clause_votes, largest_sum
from tsetlinkit._export.sql.conditions import Conditions
from tsetlinkit._export.sql.dialects import DIALECTS, Dialect
from tsetlinkit._export.sql.query import Query, UniqueNames, Value, chained
from tsetlinkit._export.sql.tables import tabulated_sums
from tsetlinkit._model.model import Model

MEETS = {
    *("identity link", "logit link", "softmax link", "multilabel", "clipped sums"),
    *("numbers", "categories", "dates", "free text"),
    *("fuzzy clauses", "filled cells", "lines", "composite"),
}
_CONTRACT = """\
-- One row for each row of the table, in its order. NULL is an empty cell.
-- Numbers are read as doubles, dates as ISO text without a zone, and text in Unicode form NFKC.
-- The first steps read the cells as training did. The rules follow, one a line.
"""
Columns = list[tuple[str, str]]
"""Names and expressions."""
MAX_CONDITIONS = 200_000
MOST_SPELLED_OUT = 3000
"""Conditions of fuzzy clauses, beyond which they become a table. DuckDB is slow to plan many."""
_NEXT_RULE = "\n      + "
_PARTS = (
    "/* The rest are not rules. They are the parts of the rules above that count\n"
    "           where a cell is NULL: the weight times the share of the training rows that\n"
    "           meet the condition, or for a line their mean steps. */\n        "
)


def files(
    ensemble: Ensemble,
    path: Path,
    *,
    table: str = "data",
    keep: Sequence[str] = (),
    probabilities: bool = False,
    dialect: str = "portable",
) -> dict[Path, bytes]:
    kept = _checked_keep(keep)
    _check(ensemble, table, probabilities)
    one_of(*DIALECTS).check("dialect", dialect)
    sql = DIALECTS[dialect]
    query = Query(sql, table)
    # The model's columns get their names first, as the rules show those.
    found = _results(query, ensemble, probabilities=bool(probabilities))
    own = {name.lower() for name, _ in found}
    if clashes := [name for name in kept if name.lower() in own]:
        raise InputError(
            f"keep names {listed(clashes)}, which is also a column of the result. Leave it out, "
            "or rename it in a view of the table."
        )
    found = [(name, query.add(name, query.source(name)).name) for name in kept] + found
    names = UniqueNames()
    columns = [f"{value} AS {sql.identifier(names.new(name))}" for name, value in found]
    subject = f" of {printable(ensemble.task.name)}" if ensemble.task.name else ""
    heading = f"-- A {ensemble.title}{subject}, exported by tsetlinkit for {sql.databases}.\n"
    return {path: (heading + _CONTRACT + query.select(columns)).encode(errors="backslashreplace")}


def _checked_keep(keep: object) -> list[str]:
    names = as_list(keep)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"keep must be a list of column names, not {keep!r}.")
    return list(dict.fromkeys(map(str, names)))


def _check(ensemble: Ensemble, table: object, probabilities: object) -> None:
    if not isinstance(table, str):
        raise InputError(f"table must be a name such as 'data' or 'sales.orders', not {table!r}.")
    BOOLEAN.check("probabilities", probabilities)
    if probabilities and ensemble.task.is_regression:
        raise InputError(
            "probabilities needs classes, but this model predicts a number. Leave it out."
        )


def _results(query: Query, ensemble: Ensemble, *, probabilities: bool) -> Columns:
    sql, model, task = query.dialect, ensemble.models[0], ensemble.task
    if ensemble.is_composite:
        totals = _composite_totals(query, ensemble)
    else:
        totals = _sums(query, model, ensemble.n_parts)
    votes, classes = [total.name for total in totals], task.classes.tolist()
    if task.is_regression:
        (value,) = _inverse_link(query, ensemble, [_regression_score(sql, model, votes[0])])
        return [("prediction", value)]
    if task.is_multilabel:
        truths = [f"CASE WHEN {vote} >= 0 THEN 1 ELSE 0 END" for vote in votes]
        found = _each("prediction", classes, truths)
    else:
        rivals = ["0", *votes] if len(votes) == 1 else votes
        found = [("prediction", _unbeaten(rivals, [_label(sql, one) for one in classes]))]
    if len(votes) > task.n_outputs:
        votes = [f"({votes[1]} - {votes[0]})"]
    scores = votes if ensemble.is_composite else [_score(sql, model, vote) for vote in votes]
    found += [("score", scores[0])] if task.n_outputs == 1 else _each("score", classes, scores)
    if probabilities:
        found += _each("probability", classes, _inverse_link(query, ensemble, scores))
    return found


def _each(title: str, classes: Sequence[object], expressions: Sequence[str]) -> Columns:
    return [(f"{title}_{name}", one) for name, one in zip(classes, expressions, strict=True)]


def _label(sql: Dialect, value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return sql.double(value)
    return str(value) if isinstance(value, int) else sql.text(str(value))


def _composite_totals(query: Query, ensemble: Ensemble) -> list[Value]:
    sql, contributions = query.dialect, []
    for model, scale in zip(ensemble.models, ensemble.scales, strict=True):
        votes = [total.name for total in _sums(query, model)]
        if len(votes) == 1:
            votes = [f"{votes[0]} * {sql.double(half)}" for half in (-0.5, 0.5)]
        contributions.append([f"{vote} / {sql.double(scale)}" for vote in votes])
    totals = list(map(" + ".join, zip(*contributions, strict=True)))
    return query.add_last(_each("total", ensemble.task.classes.tolist(), totals))


def _regression_score(sql: Dialect, model: Model, vote: str) -> str:
    if (limit := model.vote_limit) is not None:
        vote = f"CASE WHEN {vote} < 0 THEN 0 WHEN {vote} > {limit} THEN {limit} ELSE {vote} END"
    return f"{sql.double(model.score_offset)} + {sql.double(model.score_scale)} * {vote}"


def _score(sql: Dialect, model: Model, vote: str) -> str:
    scaled = vote if model.score_scale == 1 else f"{sql.double(model.score_scale)} * {vote}"
    return f"{sql.double(model.score_offset)} + {scaled}" if model.score_offset else scaled


def _unbeaten(votes: Sequence[str], outcomes: Sequence[str]) -> str:
    """The outcome of the first vote that no later one exceeds, which is the first highest."""
    cases = [
        f"WHEN {chained(' AND ', [f'{vote} >= {rival}' for rival in votes[at + 1 :]])} THEN {one}"
        for at, (vote, one) in enumerate(zip(votes[:-1], outcomes, strict=False))
    ]
    return "\n    ".join(["CASE", *cases, f"ELSE {outcomes[-1]} END"])


def _inverse_link(query: Query, ensemble: Ensemble, scores: list[str]) -> list[str]:
    """A regressor's prediction, or the probability of each class."""
    if ensemble.task.link == "identity":
        return scores
    scale = query.dialect.double(ensemble.logit_scale)
    logits = query.add_last([("logit", f"{scale} * ({score})") for score in scores])
    names = [logit.name for logit in logits]
    if ensemble.task.link == "logit":
        signs = ("-",) if ensemble.task.is_multilabel else ("", "-")
        return [f"1 / (1 + exp({sign}{name}))" for name in names for sign in signs]
    (top,) = query.add_last([("top logit", _unbeaten(names, names))])
    odds = query.add_last([("odds", f"exp({name} - {top})") for name in names])
    (total,) = query.add_last([("all odds", chained(" + ", [one.name for one in odds]))])
    return [f"{one} / {total}" for one in odds]


def _sums(query: Query, model: Model, n_parts: int = 0) -> list[Value]:
    """A column for each output."""
    sql, clauses, classes = query.dialect, model.rule_clauses, model.task.classes.tolist()
    names = (
        [f"sum for {name}" for name in classes] if len(clauses.bias) == len(classes) else ["sum"]
    )
    lengths = np.diff(clauses.literals.starts)
    # DuckDB copies a clause's conditions for each number of failures that it looks up.
    if clauses.is_fuzzy and lengths @ np.minimum(lengths, clauses.max_outputs) > MOST_SPELLED_OUT:
        return tabulated_sums(query, model, names)
    outputs = _clause_outputs(query, model)
    n_votes = np.diff(clauses.outputs.starts)
    room = sql.max_columns // 2 - query.n_columns
    # A rule that votes for several classes gets a column, if there is room, and is not repeated.
    shared = n_votes.max(initial=0) > 1 and len(outputs) <= room
    _check_size(int(lengths @ (np.sign(n_votes) if shared else n_votes)))
    if shared:
        rules = [(f"rule {at + 1}", times(1)) for at, times in outputs.items()]
        columns = dict(zip(outputs, query.add_last(rules), strict=True))
    terms = [[sql.as_bigint(bias)] for bias in clauses.bias.tolist()]
    overflows = largest_sum(model.clauses) > np.iinfo(np.int32).max
    first_part, labelled = len(clauses.literals) - n_parts, set()
    for at, times in outputs.items():
        for output, weight in clause_votes(clauses, at):
            factor = sql.as_bigint(weight) if overflows else str(weight)
            if shared:
                term = f"{factor} * {columns[at]}"
            else:
                term = f"{factor} * {times(1)}" if overflows else times(weight)
            if at >= first_part and output not in labelled:
                labelled.add(output)
                term = _PARTS + term
            terms[output].append(term)
    totals = (chained(_NEXT_RULE, own) for own in terms)
    return query.add_last(list(zip(names, totals, strict=True)))


def _clause_outputs(query: Query, model: Model) -> dict[int, Callable[[int], str]]:
    """For each clause that some row can meet, what writes its output times a weight."""
    literals, own = model.rule_clauses.literals, model.rule_clauses.tolerances
    tolerances = [None] * len(literals) if own is None else own.tolist()
    _check_size(len(literals.items))
    conditions = Conditions(query, model.columns, len(literals.items))
    outputs: dict[int, Callable[[int], str]] = {}
    for at, tolerance in enumerate(tolerances):
        if at in model.lines:
            outputs[at] = partial(_for_each, conditions.steps(*model.lines[at]))
        elif written := conditions.of_clause(literals[at].tolist(), is_fuzzy=own is not None):
            outputs[at] = partial(_vote, written, tolerance)
    return outputs


def _for_each(steps: Value, weight: int) -> str:
    return steps.name if weight == 1 else f"{weight} * {steps}"


def _vote(conditions: list[str], tolerance: int | None, weight: int) -> str:
    if tolerance is None:
        return f"CASE WHEN {chained(' AND ', conditions)} THEN {weight} ELSE 0 END"
    failures = chained(" + ", [f"CASE WHEN {one} THEN 0 ELSE 1 END" for one in conditions])
    # Databases share no function for the greater of two numbers.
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
