"""Reason codes: the columns that raise a row's score most, by the Shapley values of `explain`.

A rule's value for a column depends only on which of its conditions hold, fail or meet an empty
cell. So the query numbers that state, looks the values up, and ranks their sums.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.parameters import whole
from tsetlinkit._engines.base import get_engine
from tsetlinkit._explain.shapley import Shapley, quadrature
from tsetlinkit._export.ensemble import Ensemble, line_rules, other_rules
from tsetlinkit._export.sql.conditions import Conditions
from tsetlinkit._export.sql.dialects import Dialect, chained
from tsetlinkit._export.sql.query import Query
from tsetlinkit._model.columns import first_bits
from tsetlinkit._model.model import Model

MAX_VALUES, MAX_COLUMNS = 1_000_000, 400
_MOST_CASES = 27
"""More values are looked up in a text, which a database plans at once."""
_WIDTH = 25
"""Of any double in such a text."""
_IN_PYTHON = "Leave reasons out, and use model.explain(X) in Python."


@dataclass
class _Group:
    """A rule and its parts. Each column is in a state: 0, or 1 + the condition of it that holds."""

    conditions: list[list[int]]
    """For each column, what the clauses ask of it. No cell meets two of those."""
    clauses: list[int] = field(default_factory=list)

    @property
    def shape(self) -> list[int]:
        return [1 + len(own) for own in self.conditions]


def check_reasons(ensemble: Ensemble, reasons: int, names: object) -> None:
    whole(0, MAX_COLUMNS).check("reasons", reasons)
    model = ensemble.models[0]
    if names is not None:
        if not (isinstance(names, Mapping) and all(isinstance(one, str) for one in names.values())):
            raise InputError(f"reason_names must give a text for each column, not {names!r}.")
        if not reasons:
            raise InputError("reason_names needs reasons, such as reasons=4.")
        for name in (name for name in names if name not in model.input_names):
            hint = suggestion(str(name), model.input_names)
            raise InputError(f"reason_names names {name!r}, which is no column. {hint}")
    refused = {
        "a composite": ensemble.is_composite,
        "a model with a score for each class or label": model.task.n_outputs > 1,
        "the unlimited model": model.is_unlimited,
        "a machine with fuzzy clauses": model.rule_clauses.is_fuzzy,
        "a model that has seen no rows to compare with": model.literal_frequencies is None,
    }
    for kind in (kind for kind in refused if refused[kind] and reasons):
        raise InputError(f"The query has no reasons for {kind}. {_IN_PYTHON}")


def reason_columns(
    query: Query, model: Model, n_reasons: int, names: Mapping[str, str]
) -> list[tuple[str, str]]:
    """Contributions are compared to 9 decimals, and of equal ones the first column's leads."""
    sql, terms = query.dialect, _terms(query, model)
    inputs = [name for name in model.input_names if name in terms]
    if len(inputs) > MAX_COLUMNS:
        raise InputError(
            f"The rules read {len(inputs):,} columns, and the query ranks at most {MAX_COLUMNS}. "
            + _IN_PYTHON
        )
    sums = (chained("\n    + ", terms[name]) for name in inputs)
    sums = (f"round({sql.as_double(one)} * {sql.double(1e9)})" for one in sums)
    titles = (f"contribution of {name}" for name in inputs)
    values = query.add_step("contributions", zip(titles, sums, strict=True))
    ranks = []
    for at, own in enumerate(values):
        ahead = [f"{one} >= {own}" for one in values[:at]]
        ahead += [f"{one} > {own}" for one in values[at + 1 :]]
        rank = chained(" + ", ["1", *map(sql.as_integer, ahead)])
        ranks.append((f"rank of {inputs[at]}", f"CASE WHEN {own} > 0 THEN {rank} END"))
    wordings = (sql.text(names.get(name, name)) for name in inputs)
    cases = " ".join(map("WHEN {} THEN {}".format, query.add_step("ranks", ranks), wordings))
    return [
        (f"reason_{k}", f"CASE {k} {cases} END" if k <= len(inputs) else sql.as_text("NULL"))
        for k in range(1, n_reasons + 1)
    ]


def _terms(query: Query, model: Model) -> dict[str, list[str]]:
    """For each input column that a rule reads, what adds up to its contribution."""
    sql, frequencies = query.dialect, model.literal_frequencies
    assert frequencies is not None
    written = Conditions(query, model, len(model.rule_clauses.literals.items))
    shapley = Shapley(other_rules(model), get_engine(), frequencies)
    groups = _groups(shapley)
    if sum(np.prod(one.shape, dtype=float) * len(one.shape) for one in groups) > MAX_VALUES:
        raise InputError(f"The rules are too long or too many for reasons in SQL. {_IN_PYTHON}")
    states = [(f"state {at}", _state(written, shapley, one)) for at, one in enumerate(groups, 1)]
    terms = defaultdict(list)
    for _, column, line, first, votes in line_rules(model):
        mean = frequencies[first : first + line.n_digits] @ 2.0 ** np.arange(line.n_digits)
        (slope,), steps = model.score_changes(np.array(votes)), written.steps(column.name, line)
        terms[column.name].append(f"{sql.double(slope)} * ({steps} - {sql.double(float(mean))})")
    for group, state in zip(groups, query.add_step("states", states), strict=True):
        for own, values in zip(group.conditions, _values(shapley, group), strict=True):
            name = model.input_names[shapley.inputs[own[0]]]
            terms[name].append(_lookup(sql, state.name, values.tolist()))
    return terms


def _groups(shapley: Shapley) -> list[_Group]:
    """The parts of a rule come after it, and differ in asking for an empty cell."""
    columns = shapley.model.columns
    ends = zip(columns, first_bits(columns)[1:], strict=True)
    empty = {(end - 1,) for column, end in ends if column.has_missing and column.can_be_unknown}
    asks_empty = [one in empty for one in shapley.conditions.tuples()]
    found: dict[tuple[int, ...], list[_Group]] = defaultdict(list)
    for clause, asked in enumerate(shapley.clauses.tuples()):
        alike = found[tuple(shapley.inputs[list(asked)].tolist())]
        for group in alike:
            pairs = zip(asked, group.conditions, strict=True)
            if all(one in own or asks_empty[one] for one, own in pairs):
                break
        else:
            alike.append(group := _Group([[] for _ in asked]))
        group.clauses.append(clause)
        for one, own in zip(asked, group.conditions, strict=True):
            own += [one] * (one not in own)
    return [group for alike in found.values() for group in alike]


def _state(written: Conditions, shapley: Shapley, group: _Group) -> str:
    """The states of its columns as the digits of one number, the first lowest."""
    digits, unit = [], 1
    for own in group.conditions:
        tests = (written.of_clause(shapley.conditions[one].tolist(), is_fuzzy=False) for one in own)
        cases = (
            f"WHEN {chained(' AND ', test or ['1 = 0'])} THEN {state * unit}"
            for state, test in enumerate(tests, 1)
        )
        digits.append(f"CASE {' '.join(cases)} ELSE 0 END")
        unit *= 1 + len(own)
    return " + ".join(digits)


def _values(shapley: Shapley, group: _Group) -> Floats:
    """(columns, numbers that `_state` can give). `Shapley` has the formula."""
    states: NDArray[np.intp] = np.indices(group.shape).reshape(len(group.shape), -1, order="F")
    t, node_weights = quadrature(len(group.shape) // 2 + 1)
    found = np.zeros(states.shape)
    for clause in group.clauses:
        asked = shapley.clauses[clause]
        wanted = [1 + own.index(one) for one, own in zip(asked, group.conditions, strict=True)]
        chances = shapley.chances[asked][:, None]
        gains = (states == np.array(wanted)[:, None]) - chances
        factors = chances[..., None] + gains[..., None] * t
        for at, gain in enumerate(gains):
            others = np.delete(factors, at, axis=0).prod(axis=0) @ node_weights
            found[at] += shapley.weights[clause, 0] * gain * others
    return found


def _lookup(sql: Dialect, state: str, values: list[float]) -> str:
    if len(values) <= _MOST_CASES:
        cases = (f"WHEN {at} THEN {sql.double(one)}" for at, one in enumerate(values))
        return f"CASE {state} {' '.join(cases)} END"
    text = "".join(f"{one!r:<{_WIDTH}}" for one in values)
    return sql.as_double(f"substr('{text}', 1 + {_WIDTH} * {state}, {_WIDTH})")
