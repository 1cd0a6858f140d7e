"""Many fuzzy clauses as a table, with a row for each clause and a text for each column.

A cell's case, such as its bin, is a place in that text. The character there says how many of the
clause's literals the cell fails. So the query has an expression for each column, and none for a
literal.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.cases import FailureCounts, unknown_if_empty
from tsetlinkit._export.sql.conditions import Conditions
from tsetlinkit._export.sql.query import Query, Value, chained
from tsetlinkit._model.columns import first_bits
from tsetlinkit._model.model import Model

MAX_CHARACTERS = 100_000_000
_SHARED_LENGTH = 64
"""Of a text that several columns share. SQLite counts characters from the start."""
_DIGITS = 20
"""Of any sum, with its sign."""
_COMMENT = (
    "The rules, one a line. A rule adds each of its votes once for every failure that it could "
    "still tolerate. Its texts count the conditions that fail, with a character for each place "
    "that the step before gives a cell: {zero} is none, the next character one, and so on."
)
_ON_RARE = (
    " The tolerance allows for a row without words or entries of a sparse matrix. The texts say "
    "what each of those changes."
)


class _Text(NamedTuple):
    title: str
    places: list[Value]
    counts: list[NDArray[np.int32]]
    """Each (clauses, characters)."""
    is_rare: bool
    """Whether it is for words or sparse entries, whose place is NULL if they are absent."""

    @property
    def length(self) -> int:
        return sum(part.shape[1] for part in self.counts)


def tabulated_sums(query: Query, model: Model, names: Sequence[str]) -> list[Value]:
    """A column for each output."""
    sql, clauses = query.dialect, model.clauses
    tolerances = clauses.max_outputs
    texts = _texts(query, model, tolerances)
    zero = ord("0") - min(0, *(int(part.min()) for text in texts for part in text.counts))
    table, (tolerance, *columns) = query.add_table(
        "rules",
        _COMMENT.format(zero=sql.text(chr(zero))) + _ON_RARE * any(one.is_rare for one in texts),
        [
            ("tolerance", _numbers(tolerances)),
            *(
                (name.replace("sum", "vote", 1), _numbers(votes))
                for name, votes in zip(names, clauses.matrix().toarray().T, strict=True)
            ),
            *((text.title, list(_literals(query, text, zero))) for text in texts),
        ],
    )
    votes, failures = columns[: len(names)], []
    for text, column in zip(texts, columns[len(names) :], strict=True):
        for place in text.places:
            count = f"{sql.first_code_point(f'substr({column}, {place}, 1)')} - {zero}"
            skipped = f"{place} IS NULL OR " * text.is_rare + f"{column} IS NULL"
            failures.append(f"CASE WHEN {skipped} THEN 0 ELSE {count} END")
    spare = (
        f"{sql.as_bigint(tolerance)} - (\n          " + chained("\n          + ", failures) + ")"
    )
    # The union adds the bias. It also keeps SQLite from computing `spare` anew for each use.
    rows = (
        f"FROM (\n        SELECT {spare} AS spare, {', '.join(votes)} FROM {table}\n"
        f"        UNION ALL SELECT 1, {', '.join(_numbers(clauses.bias))}\n      ) AS outputs"
    )
    sums = [
        sql.as_bigint(f"sum(CASE WHEN outputs.spare > 0 THEN outputs.spare * outputs.{vote} END)")
        for vote in votes
    ]
    if len(sums) == 1:
        return query.add_last([(names[0], f"(SELECT {sums[0]}\n      {rows})")])
    # A subquery gives one value. With GROUP BY instead, SQLite would store rows times rules.
    padding = sql.text(" " * _DIGITS)
    fields = [f"substr({sql.as_text(one)} || {padding}, 1, {_DIGITS})" for one in sums]
    together = chained("\n      || ", fields)
    (joined,) = query.add_last([("sums", f"(SELECT {together}\n      {rows})")])
    parts = (f"trim(substr({joined}, {1 + at * _DIGITS}, {_DIGITS}))" for at in range(len(sums)))
    return query.add_last(list(zip(names, map(sql.as_bigint, parts), strict=True)))


def _texts(query: Query, model: Model, tolerances: NDArray[np.int64]) -> list[_Text]:
    """Takes from `tolerances` the failures of a row without words or sparse entries."""
    failures = FailureCounts(model.clauses.literals, model.columns)
    conditions = Conditions(query, model.columns, n_literals=0)
    firsts, unknown = first_bits(model.columns), unknown_if_empty(model.columns)
    most, texts, size = tolerances[:, None].astype(np.int32), list[_Text](), 0
    for at in np.flatnonzero(failures.most_literals).tolist():
        column, counts = model.columns[at], np.minimum(failures.of(at), most)
        n_bits, is_rare = column.n_value_bits, column.kind in ("word", "nonzero")
        value = conditions.value(column)
        cases = {n_bits + 1: f"{value} IS NULL"}
        if column.kind == "word" and column.name not in unknown:  # its bit says all
            cases, counts = {}, counts[:, :-1]
        for bit in range(n_bits) if column.kind == "category" else reversed(range(n_bits)):
            cases[bit + (column.kind != "category")] = conditions.without_fill(firsts[at] + bit)
        if not (is_rare and texts and texts[-1].is_rare and texts[-1].length < _SHARED_LENGTH):
            texts.append(
                _Text(f"failures of {column.name if is_rare else column.title}", [], [], is_rare)
            )
        first, otherwise = 1, f" ELSE {1 + n_bits * (column.kind == 'category')}"
        if is_rare:
            tolerances -= counts[:, 0]
            first, otherwise, counts = texts[-1].length, "", counts[:, 1:] - counts[:, :1]
        place = " ".join(f"WHEN {test} THEN {first + case}" for case, test in cases.items())
        wish, place = f"place of {column.title}", f"CASE {place}{otherwise} END"
        texts[-1].places.append(query.add(wish, place, *conditions.reads(column)))
        texts[-1].counts.append(counts)
        size += counts.shape[1] * int(np.count_nonzero(counts.any(axis=1)))
        if size > MAX_CHARACTERS:
            raise InputError(
                f"The query would be longer than {MAX_CHARACTERS:,} characters. Shrink the model, "
                "train on fewer columns, or export to ONNX."
            )
    return texts


def _numbers(values: NDArray[np.integer]) -> list[str]:
    return list(map(str, values.tolist()))


def _literals(query: Query, text: _Text, zero: int) -> Iterator[str]:
    """For each clause its text, or NULL if that would count nothing."""
    counts = np.hstack(text.counts)
    spelled = (counts + zero).astype(np.uint32, order="C").view(f"U{counts.shape[1]}")[:, 0]
    for own, matters in zip(spelled.tolist(), np.count_nonzero(counts, axis=1), strict=True):
        yield query.dialect.text(own) if matters else "NULL"
