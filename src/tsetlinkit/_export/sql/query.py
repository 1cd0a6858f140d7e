"""A query as steps, each of which adds columns to those of the step before."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.sql.dialects import Dialect
from tsetlinkit._model.columns import Column

_LONGEST_CHAIN = 100
"""SQLite and DuckDB refuse a depth beyond 1,000, and each operator of a chain is a level."""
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
    is_recursive: bool = False
    joins: list[str] = field(default_factory=list)


class Query:
    def __init__(self, dialect: Dialect, table: str) -> None:
        self.dialect = dialect
        self._table = ".".join(map(dialect.identifier, table.split(".")))
        self._tables = UniqueNames(table.split("."))
        self._names = UniqueNames(["true", "false"])  # SQLite renames columns that are called so
        self._steps: list[_Step] = []
        self._step_names: list[str] = []
        self._pending: list[str] = []
        self._known: dict[str, Value] = {}
        self._sources: dict[bytes, str] = {}
        self.row = self.add("row_number", "row_number() OVER ()")

    @property
    def n_columns(self) -> int:
        return len(self._known)

    def source(self, name: str) -> str:
        """A column of the table. Unqualified, SQLite would take an absent one for a string."""
        written = self.dialect.identifier(name)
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
        is_word = self.dialect.is_among(self.dialect.as_text(source), column.missing_words)
        return f"CASE WHEN {is_word} THEN NULL ELSE {source} END"

    def add(self, wish: str, expression: str, *reads: Value) -> Value:
        """A column in the first step that has all it reads. Reading none, it reads the table."""
        if expression not in self._known:
            step = max((value.step + 1 for value in reads), default=0)
            value = self._known[expression] = Value(self._new_name(wish), step)
            self._step(step).columns.append(f"{expression} AS {value}")
        return self._known[expression]

    def add_last(self, columns: Sequence[tuple[str, str]]) -> list[Value]:
        """Columns in a new step, where they can read all that exist."""
        step = len(self._steps)
        self._step(step).tables, self._pending = self._pending, []
        values = []
        for wish, expression in columns:
            values.append(value := Value(self._new_name(wish), step))
            self._known[value.name] = value
            self._step(step).columns.append(f"{expression} AS {value}")
        return values

    def add_table(
        self, wish: str, comment: str, columns: Sequence[tuple[str, Sequence[str]]]
    ) -> tuple[str, list[str]]:
        """Constants for the next `add_last` to read. Gives the table's name and its columns'."""
        self._check_width(len(columns))
        name, names = self._tables.new(wish), [self._new_name(title) for title, _ in columns]
        rows = zip(*(cells for _, cells in columns), strict=True)
        values = ",\n".join(f"  ({', '.join(row)})" for row in rows)
        table = self.dialect.step.format(
            name=f"{name}({', '.join(names)})", select=f"VALUES\n{values}\n"
        )
        self._pending.append("".join(f"-- {line}\n" for line in textwrap.wrap(comment, 96)) + table)
        return name, names

    def add_recursive(self, wish: str, read: Value, body: Callable[[str, str], str]) -> Value:
        """What a walk over a text has `done` when no `rest` is left.

        `body` takes the names of the step to read and of the walk, and gives (n, done, rest).
        """
        walk, before = self._tables.new("walk"), self._step_names[read.step]
        step = self._step(read.step + 1)
        step.tables.append(f"{walk}(n, done, rest) AS (\n{body(before, walk)}\n)")
        step.is_recursive = True
        done, n = self._new_name("done"), self._new_name("n")
        ended = f"SELECT n AS {n}, done AS {done} FROM {walk} WHERE rest = ''"
        step.joins.append(f"\n  JOIN ({ended}) AS {walk}_end ON {n} = {self.row}")
        return self.add(wish, done, read)

    def replaced(self, value: str, pairs: Iterable[tuple[str, str]]) -> str:
        """An expression after a few replacements of texts, one after another."""
        for old, new in pairs:
            value = f"replace({value}, {self.dialect.text(old)}, {self.dialect.text(new)})"
        return value

    def replacing(self, wish: str, value: Value, pairs: Sequence[tuple[str, str]]) -> Value:
        """A column after any number of them."""
        most = self.dialect.max_nested_calls
        for at in range(0, len(pairs), most):
            value = self.add(wish, self.replaced(value.name, pairs[at : at + most]), value)
        return value

    def select(self, results: Sequence[str]) -> str:
        dialect = self.dialect
        self._check_width(max(self.n_columns, len(results)))
        tables, source = [], f"{self._table} AS data"
        for at, (name, step) in enumerate(zip(self._step_names, self._steps, strict=True)):
            columns = ",\n    ".join([f"{source}.*"] * (at > 0) + step.columns)
            select = f"\n  SELECT\n    {columns}\n  FROM {source}{''.join(step.joins)}\n"
            tables += [*step.tables, dialect.step.format(name=name, select=select)]
            source = name
        opening = "WITH RECURSIVE " if any(step.is_recursive for step in self._steps) else "WITH "
        columns, order = ",\n  ".join(results), f"ORDER BY {source}.{self.row}"
        return opening + ",\n".join(tables) + f"\nSELECT\n  {columns}\nFROM {source}\n{order}\n"

    def _check_width(self, width: int) -> None:
        dialect = self.dialect
        if width > dialect.max_columns:
            raise InputError(
                f"The query would need {width:,} columns, and {dialect.limited_by} allows "
                f"{dialect.max_columns:,}. Train on fewer columns or classes, use a rule model, or "
                "export to ONNX."
            )

    def _new_name(self, wish: str) -> str:
        return self.dialect.identifier(self._names.new(wish))

    def _step(self, at: int) -> _Step:
        if at == len(self._steps):
            self._steps.append(_Step())
            self._step_names.append(self._tables.new(f"step{at + 1}"))
        return self._steps[at]


class UniqueNames:
    """Gives out names that differ in more than case, which databases ignore."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def new(self, wish: str) -> str:
        name, n_tries = wish, 1
        while name.lower() in self._taken:
            n_tries += 1
            name = f"{wish}_{n_tries}"
        self._taken.add(name.lower())
        return name


def chained(operator: str, terms: Sequence[str]) -> str:
    """The terms with the operator between them, in parentheses where they are many."""
    longest = _GROUP if len(terms) > _LONGEST_CHAIN else _LONGEST_CHAIN
    while len(terms) > longest:
        groups = (terms[at : at + _GROUP] for at in range(0, len(terms), _GROUP))
        terms = [f"({operator.join(group)})" for group in groups]
    return operator.join(terms)
