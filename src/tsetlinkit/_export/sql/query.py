"""A query as steps, each of which adds columns to those of the step before."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from tsetlinkit._base.errors import InputError
from tsetlinkit._model.columns import Column

MAX_COLUMNS = 2000
"""SQLite's limit for one result."""
_MOST_NESTED = 10
"""SQLite's parser, before 3.46, overflows at about 30 calls within each other."""
_LONGEST_CHAIN = 100
"""Both engines refuse an expression deeper than 1,000, and each operator of a chain is a level."""
_GROUP = 20
"""DuckDB plans a long sum sooner if its brackets are short."""


class Value(NamedTuple):
    """A column, and the first step that has it."""

    name: str
    step: int

    def __str__(self) -> str:
        return self.name


@dataclass
class _Step:
    columns: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    """Defined just before it."""
    joins: list[str] = field(default_factory=list)


class Query:
    def __init__(self, table: str) -> None:
        self._table = ".".join(map(identifier, table.split(".")))
        self._tables = Names(table.split("."))
        self._names = Names(["true", "false"])  # SQLite renames columns that are called so
        self._steps: list[_Step] = []
        self._step_names: list[str] = []
        self._known: dict[str, Value] = {}
        self._sources: dict[bytes, str] = {}
        self.row = self.add("row_number", "row_number() OVER ()")

    @property
    def n_columns(self) -> int:
        return len(self._known)

    def source(self, name: str) -> str:
        """A column of the table. Unqualified, SQLite would take an absent one for a string."""
        written = identifier(name)
        if (rival := self._sources.setdefault(name.encode().lower(), name)) != name:
            raise InputError(
                f"SQL cannot tell the columns {rival!r} and {name!r} apart, as it ignores case. "
                "Rename one and train again."
            )
        return f"data.{written}"

    def cell(self, column: Column) -> str:
        """The same, with NULL for the texts that stood for an empty cell in training."""
        source = self.source(column.name)
        if not column.missing_words:
            return source
        is_word = is_among(f"CAST({source} AS VARCHAR)", column.missing_words)
        return f"CASE WHEN {is_word} THEN NULL ELSE {source} END"

    def add(self, wish: str, expression: str, *reads: Value) -> Value:
        """A column in the first step that has all it reads. Reading none, it reads the table."""
        if expression not in self._known:
            step = max((value.step + 1 for value in reads), default=0)
            value = self._known[expression] = Value(identifier(self._names.new(wish)), step)
            self._step(step).columns.append(f"{expression} AS {value}")
        return self._known[expression]

    def add_last(self, columns: Sequence[tuple[str, str]]) -> list[Value]:
        """Columns in a new step, where they can read all that exist."""
        step = len(self._steps)
        values = []
        for wish, expression in columns:
            values.append(value := Value(identifier(self._names.new(wish)), step))
            self._known[value.name] = value
            self._step(step).columns.append(f"{expression} AS {value}")
        return values

    def add_recursive(self, wish: str, read: Value, body: Callable[[str, str], str]) -> Value:
        """What a walk over a text has `done` when no `rest` is left.

        `body` takes the names of the step to read and of the walk, and gives (n, done, rest).
        """
        walk, before = self._tables.new("walk"), self._step_names[read.step]
        step = self._step(read.step + 1)
        step.tables.append(f"{walk}(n, done, rest) AS (\n{body(before, walk)}\n)")
        done = identifier(self._names.new("done"))
        n = identifier(self._names.new("n"))
        ended = f"SELECT n AS {n}, done AS {done} FROM {walk} WHERE rest = ''"
        step.joins.append(f"\n  JOIN ({ended}) AS {walk}_end ON {n} = {self.row}")
        return self.add(wish, done, read)

    def replacing(self, wish: str, value: Value, pairs: Sequence[tuple[str, str]]) -> Value:
        """The value after any number of replacements."""
        for at in range(0, len(pairs), _MOST_NESTED):
            value = self.add(wish, replaced(value.name, pairs[at : at + _MOST_NESTED]), value)
        return value

    def select(self, results: Sequence[str]) -> str:
        if (width := max(self.n_columns, len(results))) > MAX_COLUMNS:
            raise InputError(
                f"The query would need {width:,} columns, and SQLite allows {MAX_COLUMNS:,}. Train "
                "on fewer columns or classes, use a rule model, or export to ONNX."
            )
        tables, source = [], f"{self._table} AS data"
        for at, (name, step) in enumerate(zip(self._step_names, self._steps, strict=True)):
            columns = ",\n    ".join([f"{source}.*"] * (at > 0) + step.columns)
            select = f"SELECT\n    {columns}\n  FROM {source}{''.join(step.joins)}"
            # Otherwise SQLite copies an expression to every place that names its column.
            tables += [*step.tables, f"{name} AS MATERIALIZED (\n  {select}\n)"]
            source = name
        opening = "WITH RECURSIVE " if any(step.tables for step in self._steps) else "WITH "
        ending = [
            "SELECT",
            "  " + ",\n  ".join(results),
            f"FROM {source}",
            f"ORDER BY {source}.{self.row}",
        ]
        return "\n".join([opening + ",\n".join(tables), *ending, ""])

    def _step(self, at: int) -> _Step:
        if at == len(self._steps):
            self._steps.append(_Step())
            self._step_names.append(self._tables.new(f"step{at + 1}"))
        return self._steps[at]


class Names:
    """Gives out names that differ in more than case, which both engines ignore."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def new(self, wish: str) -> str:
        name, n_tries = wish, 1
        while name.lower() in self._taken:
            n_tries += 1
            name = f"{wish}_{n_tries}"
        self._taken.add(name.lower())
        return name


def text(value: str) -> str:
    return "'" + _writable(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    if not name:
        raise InputError("SQL has no empty names. Give the column or table a name.")
    return '"' + _writable(name).replace('"', '""') + '"'


def _writable(value: str) -> str:
    if any(one == "\0" or "\ud800" <= one <= "\udfff" for one in value):
        raise InputError(
            f"SQL cannot hold {value!r}, which has a NUL character or is not valid Unicode. "
            "Rename it and train again, or export to C."
        )
    return value


def number(value: float) -> str:
    """A literal that both engines turn into exactly this double."""
    shortest = repr(float(value) + 0.0).removesuffix(".0")
    # SQLite rounds twice, so it can misread a decimal that is nearly between two doubles.
    if abs(Fraction(shortest) - Fraction(value)) > Fraction(math.ulp(value)) * Fraction(49, 100):
        return f"{value:.17e}"
    # DuckDB reads it as a DECIMAL unless it has an exponent, and converts only short ones exactly.
    return shortest if len(shortest) <= 15 or "e" in shortest else shortest + "e0"


def double(value: float) -> str:
    """A `number` that makes arithmetic with it floating-point."""
    written = number(value)
    return written if "e" in written else written + "e0"


def label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return double(value)
    return str(value) if isinstance(value, int) else text(str(value))


def is_among(value: str, texts: Sequence[str], *, negated: bool = False) -> str:
    if len(texts) == 1:
        return f"{value} {'<>' if negated else '='} {text(texts[0])}"
    return f"{value} {'NOT ' * negated}IN ({', '.join(map(text, texts))})"


def failing(condition: str, cause: str) -> str:
    """A condition that stops the query instead of being true. The engines share no other way."""
    overflow = f"abs(-9223372036854775807 - CAST({condition} AS BIGINT))"
    return f"{overflow} < 0 /* fails on {cause} */"


def replaced(value: str, pairs: Iterable[tuple[str, str]]) -> str:
    """Of expressions, one replacement after another."""
    for old, new in pairs:
        value = f"replace({value}, {old}, {new})"
    return value


def chained(operator: str, terms: Sequence[str]) -> str:
    """The terms with the operator between them, in parentheses where they are many."""
    longest = _GROUP if len(terms) > _LONGEST_CHAIN else _LONGEST_CHAIN
    while len(terms) > longest:
        groups = (terms[at : at + _GROUP] for at in range(0, len(terms), _GROUP))
        terms = [f"({operator.join(group)})" for group in groups]
    return operator.join(terms)
