"""The SELECT: the sums, one rule a line, and then the prediction, scores and probabilities."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._base.parameters import BOOLEAN, as_list, one_of
from tsetlinkit._base.text import as_sentence, printable
from tsetlinkit._export.ensemble import Ensemble, clause_votes, largest_sum, prediction_notes
from tsetlinkit._export.sql.conditions import Conditions
from tsetlinkit._export.sql.dialects import DIALECTS, Dialect, chained
from tsetlinkit._export.sql.query import Query, Value, commented
from tsetlinkit._export.sql.reasons import check_reasons, reason_columns
from tsetlinkit._export.sql.tables import tabulated_sums
from tsetlinkit._model.columns import number_text
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Binary

MEETS = {
    *("identity link", "log link", "logit link", "softmax link", "multilabel", "clipped sums"),
    *("numbers", "categories", "dates", "free text"),
    *("fuzzy clauses", "filled cells", "lines", "composite", "cut-off"),
}
Columns = list[tuple[str, str]]
"""Names and expressions."""
MAX_CONDITIONS = 200_000
MOST_SPELLED_OUT = 3000
"""Conditions of fuzzy clauses, beyond which they become a table. DuckDB is slow to plan many."""
_NEXT_RULE, _NEXT_PART = "\n  + ", "\n    + "
_PARTS = (
    "/* The rest are not rules. They are the parts of the rules above that count where a cell is\n"
    "       NULL: the vote times the share of the training rows that meet the condition, or for a\n"
    "       line their mean steps. A part that reads like a rule is in that rule's vote. */\n    "
)


def files(
    ensemble: Ensemble,
    path: Path,
    *,
    table: str = "data",
    keep: Sequence[str] = (),
    probabilities: bool = False,
    dialect: str = "portable",
    reasons: int = 0,
    reason_names: Mapping[str, str] | None = None,
) -> dict[Path, bytes]:
    kept = _checked_keep(keep)
    _check(ensemble, table, probabilities)
    check_reasons(ensemble, reasons, reason_names)
    one_of(*DIALECTS).check("dialect", dialect)
    sql, inputs = DIALECTS[dialect], (name for one in ensemble.models for name in one.input_names)
    query = Query(sql, table, [*inputs, *kept])
    found = _results(query, ensemble, probabilities=bool(probabilities))
    if reasons:
        found += reason_columns(query, ensemble.models[0].for_positive, reasons, reason_names or {})
    own = {name.lower() for name, _ in found}
    if clashes := [name for name in kept if name.lower() in own]:
        raise InputError(
            f"keep names {listed(clashes)}, which is also a column of the result. Leave it out, "
            "or rename it in a view of the table."
        )
    subject = f" of {printable(ensemble.task.name)}" if ensemble.task.name else ""
    heading = f"-- A {ensemble.title}{subject}, exported by tsetlinkit for {sql.databases}.\n"
    heading += "".join(commented(printable(note)) for note in _notes(ensemble, sql))
    text = heading + query.select(kept, found)
    return {path: text.encode(errors="backslashreplace")}


def _notes(ensemble: Ensemble, sql: Dialect) -> list[str]:
    model, task = ensemble.models[0], ensemble.task
    notes, scale = ["Each rule adds whole votes."], number_text(model.score_scale)
    if isinstance(task, Binary) and not (model.is_machine or ensemble.is_composite):
        classes = task.classes.tolist()
        positive = classes[task.positive]
        notes.append(f"A vote adds {scale} to the log-odds of {positive!r}.")
        if not task.positive:
            notes.append(f"The score, as decision_function, is the log-odds of {classes[1]!r}.")
    if task.link == "log":
        notes.append(f"A vote multiplies the prediction by exp({scale}).")
    notes += [f"{as_sentence(heading)}: {note}." for heading, note in prediction_notes(task)]
    notes.append('The step "cells" reads the table as training did; NULL is an empty cell.')
    if fence := sql.fence(1).partition(" SELECT")[0]:
        notes.append(f"{fence} changes no row: it has a step computed only once.")
    return notes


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
        totals = _sums(query, model.for_positive, ensemble.n_parts)
    votes, classes = [total.name for total in totals], task.classes.tolist()
    if task.is_regression:
        (value,) = _inverse_link(query, ensemble, [_regression_score(sql, model, votes[0])])
        return [("prediction", value)]
    if task.is_multilabel:
        truths = [f"CASE WHEN {vote} >= 0 THEN 1 ELSE 0 END" for vote in votes]
        found = _each("prediction", classes, truths)
    elif len(votes) == 1:
        first, second = (_label(sql, one) for one in classes)
        if model.for_positive is model:
            decision = f"{votes[0]} > {model.cut} THEN {second} ELSE {first}"
        else:  # the votes are for the first class
            decision = f"{votes[0]} >= {-model.cut} THEN {first} ELSE {second}"
            votes = [f"-{votes[0]}"]
        found = [("prediction", f"CASE WHEN {decision} END")]
    else:
        found = [("prediction", _unbeaten(votes, [_label(sql, one) for one in classes]))]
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
    return query.add_step("totals", _each("total", ensemble.task.classes.tolist(), totals))


def _regression_score(sql: Dialect, model: Model, vote: str) -> str:
    if (limit := model.vote_limit) is not None:
        vote = f"CASE WHEN {vote} < 0 THEN 0 WHEN {vote} > {limit} THEN {limit} ELSE {vote} END"
    scaled = f"{sql.double(model.score_scale)} * {vote}"
    return f"{sql.double(model.score_offset)} + {scaled}" if model.score_offset else scaled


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
    sql, task = query.dialect, ensemble.task
    if task.is_regression:
        return list(map(sql.exp, scores)) if task.link == "log" else scores
    if ensemble.logit_scale != 1:
        scores = [f"{sql.double(ensemble.logit_scale)} * ({score})" for score in scores]
    scores = list(map(sql.as_double, scores))
    if task.link == "logit":
        signs = ("-",) if task.is_multilabel else ("", "-")
        return [f"1 / (1 + {sql.exp(sign + score)})" for score in scores for sign in signs]
    names = [one.name for one in query.add_step("logits", (("logit", one) for one in scores))]
    (top,) = query.add_step("top", [("top logit", _unbeaten(names, names))])
    odds = query.add_step("odds", (("odds", sql.exp(f"{name} - {top}")) for name in names))
    (total,) = query.add_step("total", [("all odds", chained(" + ", [one.name for one in odds]))])
    return [f"{one} / {total}" for one in odds]


def _sums(query: Query, model: Model, n_parts: int = 0) -> list[Value]:
    """A column for each output."""
    sql, clauses, classes = query.dialect, model.rule_clauses, model.task.classes.tolist()
    names = [f"votes for {name}" for name in classes[-len(clauses.bias) :]] or ["votes"]
    lengths = np.diff(clauses.literals.starts)
    # DuckDB copies a clause's conditions for each number of failures that it looks up.
    if clauses.is_fuzzy and lengths @ np.minimum(lengths, clauses.max_outputs) > MOST_SPELLED_OUT:
        return tabulated_sums(query, model, names)
    first_part = len(clauses.literals) - n_parts
    outputs, empties = _clause_outputs(query, model, first_part)
    n_votes = np.diff(clauses.outputs.starts)
    rules = {at: times for at, times in outputs.items() if at < first_part}
    # A rule that votes for several classes gets a column, if there is room, and is not repeated.
    if n_votes.max(initial=0) > 1 and 0 < len(rules) <= sql.max_columns // 2 - query.n_columns:
        own = query.add_step("rules", ((f"rule {at + 1}", one(1)) for at, one in rules.items()))
        outputs |= {at: partial(_for_each, one.name) for at, one in zip(rules, own, strict=True)}
        n_votes[:first_part] = 1
    _check_size(int(lengths @ n_votes))
    terms = [[sql.as_bigint(bias)] for bias in clauses.bias.tolist()]
    parts: list[list[str]] = [[] for _ in terms]
    overflows = largest_sum(model.clauses) > np.iinfo(np.int32).max
    for at, times in outputs.items():
        for output, weight in clause_votes(clauses, at):
            term = f"{sql.as_bigint(weight)} * {times(1)}" if overflows else times(weight)
            (terms if at < first_part else parts)[output].append(term)
    for total, some in zip(terms, parts, strict=True):
        if some:  # a full row passes over them all at once
            inner = f"THEN\n      {chained(_NEXT_PART, some)}\n    ELSE 0 END"
            total.append(f"{_PARTS}CASE WHEN {chained(' OR ', empties)} {inner}")
    totals = (chained(_NEXT_RULE, total) for total in terms)
    return query.add_step("votes", zip(names, totals, strict=True))


def _clause_outputs(
    query: Query, model: Model, first_part: int
) -> tuple[dict[int, Callable[[int], str]], list[str]]:
    """For each clause that some row can meet, what writes its output times a weight.

    Also tests for empty cells, of which one holds wherever a part does.
    """
    literals, own = model.rule_clauses.literals, model.rule_clauses.tolerances
    tolerances = [None] * len(literals) if own is None else own.tolist()
    _check_size(len(literals.items))
    conditions = Conditions(query, model, len(literals.items))
    outputs: dict[int, Callable[[int], str]] = {}
    empties: dict[str, None] = {}
    for at, tolerance in enumerate(tolerances):
        if at in model.lines:
            continue
        if written := conditions.of_clause(literals[at].tolist(), is_fuzzy=own is not None):
            if at >= first_part:
                written.sort(key=lambda one: not one.endswith(" IS NULL"))
                empties[written[0]] = None
            outputs[at] = partial(_vote, written, tolerance)
    outputs |= {at: partial(_for_each, conditions.steps(*one)) for at, one in model.lines.items()}
    return dict(sorted(outputs.items())), list(empties)


def _for_each(count: str, weight: int) -> str:
    return count if weight == 1 else f"{weight} * {count}"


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
