"""The function that adds up one model's votes on a record."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tsetlinkit._export.ensemble import clause_votes
from tsetlinkit._export.python.fields import Fields, Readers
from tsetlinkit._export.python.syntax import WIDTH, listing, literal, wrapped
from tsetlinkit._model.model import Model

MOST_SPELLED_OUT = 3000
"""Conditions, beyond which nobody reads the rules, and a table of them is many times quicker."""
_PARTS = (
    "# The rest are not rules. They are the parts of the rules above that count on an empty cell:",
    "# the votes times the share of the training rows that meet the condition, or for a line their",
    "# mean steps. Where a rule above asks just the same, its votes include that part.",
)


class Votes(NamedTuple):
    function: str
    fields: list[str]
    """Those that it reads."""
    tables: list[str]
    """For the end of the module."""


def votes_of(model: Model, name: str, readers: Readers, n_parts: int) -> Votes:
    """The last `n_parts` clauses are parts of rules on empty cells."""
    clauses, fields, tables = model.rule_clauses, Fields(model.columns), []
    start = f"total = {clauses.bias.tolist()}"
    if len(clauses.literals.items) > MOST_SPELLED_OUT and not model.lines:
        conditions, table = _tabulated(model, fields)
        tables.append(f"_TABLE_{name} = {table}")
        body = ["conditions = [", *(f"    {one}," for one in conditions), "]"]
        body.append(f"return _TABLE_{name}.added({clauses.bias.tolist()}, conditions)")
    else:
        n_rules = len(clauses.literals) - n_parts
        rules = [list(_rule(model, fields, at)) for at in range(len(clauses.literals))]
        body = [start, *(line for rule in rules[:n_rules] for line in rule)]
        if parts := [f"    {line}" for rule in rules[n_rules:] for line in rule]:
            test = listing("if MISSING in (", fields.empty_tests(), "):", "    ")
            body += ["", *_PARTS, *(line[4:] for line in test.split("\n")), *parts]
        body.append("return total")
    doc = f'"""The sum of the votes of the rules that hold{_meaning(model)}."""'
    lines = (f"    {line}" if line else "" for line in (doc, *fields.reading(readers), "", *body))
    return Votes("\n".join([f"def {name}(record):", *lines]), fields.names, tables)


def _meaning(model: Model) -> str:
    if len(model.rule_clauses.bias) > 1:
        return ", for each of CLASSES"
    return "" if model.task.is_regression else ", for the second of CLASSES against the first"


def _rule(model: Model, fields: Fields, at: int) -> Iterator[str]:
    clauses = model.rule_clauses
    votes = list(clause_votes(clauses, at))
    if at in model.lines:
        steps = fields.steps(*model.lines[at])
        yield from (_added(model, *vote, f" * {steps}", " a step") for vote in votes)
        return
    tolerance = int(clauses.max_outputs[at])
    conditions = fields.conditions(clauses.literals[at].tolist(), is_fuzzy=tolerance > 1)
    if tolerance > 1:
        call = listing("degree = _degree(", [str(tolerance), *conditions], ")", "    ")
        yield from (line[4:] for line in call.split("\n"))
        yield from (_added(model, *vote, " * degree", " a degree") for vote in votes)
        return
    if len(test := f"if {' and '.join(conditions)}:") <= WIDTH - 4:
        yield test
    else:
        yield from ("if (", f"    {conditions[0]}", *(f"    and {c}" for c in conditions[1:]), "):")
    yield from ("    " + _added(model, *vote) for vote in votes)


def _added(model: Model, output: int, votes: int, times: str = "", each: str = "") -> str:
    """With the weight that people know from the rules, if it is not the votes."""
    statement = f"total[{output}] {'-' if votes < 0 else '+'}= {abs(votes)}{times}"
    if model.is_machine or model.score_scale == 1:
        return statement
    weight = votes * model.score_scale
    is_factor = model.task.link == "log" and abs(weight) < 700
    return f"{statement}  # {f'x{math.exp(weight):.6g}' if is_factor else f'{weight:+.6g}'}{each}"


def _tabulated(model: Model, fields: Fields) -> tuple[list[str], str]:
    """A condition that a rule repeats is listed again, as it counts each time."""
    clauses, rules = model.rule_clauses, []
    written = {
        one: fields.conditions([one], is_fuzzy=True)[0]
        for one in sorted(set(clauses.literals.items.tolist()))
    }
    counts = [Counter(clause) for clause in clauses.literals.tuples()]
    used = {(one, repeat) for own in counts for one in own for repeat in range(own[one])}
    order = sorted(used, key=lambda key: (key[0] % model.n_bits, key))
    places = {key: at for at, key in enumerate(order)}
    votes, tolerances = clauses.matrix().toarray().tolist(), clauses.max_outputs.tolist()
    for own, weights, tolerance in zip(counts, votes, tolerances, strict=True):
        found = sorted(places[one, repeat] for one in own for repeat in range(own[one]))
        listed = wrapped(" ".join(map(str, found)), " " * 8)
        rules.append(f"    ({tolerance}, {literal(tuple(weights))}, {listed}),\n")
    return [written[one] for one, _ in order], f"_RuleTable(\n{''.join(rules)})"
