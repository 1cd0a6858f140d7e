"""A query as steps, each of which computes columns from those of the step before."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.sql.dialects import Dialect

Call = Callable[[str], str]
"""Puts an expression into a function."""
_TRUTHS = "true", "false"
"""SQLite renames a subquery's columns that are called so."""
_QUOTED = re.compile(r"""(?:'[^']*')+|--.*|/\*(?s:.*?)\*/|((?:"[^"]*")+)""")
"""It finds names, and passes over texts and comments."""


class Value(NamedTuple):
    """A column, and the step that computes it. The table's cells and constants are of step -1."""

    name: str
    step: int

    def __str__(self) -> str:
        return self.name


@dataclass
class _Step:
    name: str
    columns: dict[str, str] = field(default_factory=dict)
    """Expressions by their names."""


class Query:
    def __init__(self, dialect: Dialect, table: str, inputs: Iterable[str]) -> None:
        """`inputs` are all the columns of the table that may be read."""
        self.dialect = dialect
        self._table = ".".join(map(dialect.identifier, table.split(".")))
        self._inputs = {name.lower() for name in inputs}
        self._table_names = UniqueNames(dialect, table.split("."))
        self._names = UniqueNames(dialect, _TRUTHS)
        self._steps: list[_Step] = []
        self._tables: list[str] = []
        self._constants: dict[str, str] = {}
        self._known: dict[str, Value] = {}
        self._sources: dict[bytes, str] = {}
        self._has_subqueries = False

    @property
    def n_columns(self) -> int:
        return len(self._known)

    def source(self, name: str) -> str:
        """A column of the table. Unqualified, SQLite would take an absent one for a string."""
        written = self.dialect.identifier(self._alias(name))
        if (rival := self._sources.setdefault(self.dialect.name_key(name), name)) != name:
            ignored = "case" if rival.lower() == name.lower() else "the end of a long name"
            raise InputError(
                f"SQL cannot tell the columns {rival!r} and {name!r} apart, as it ignores "
                f"{ignored}. Rename one and train again."
            )
        return f"data.{written}"

    def constant(self, wish: str, expression: str) -> str:
        """A name for what is too long to repeat."""
        if expression not in self._known:
            value = self._known[expression] = Value(self._new_name(self._no_input(wish)), -1)
            self._constants[value.name] = expression
        return self._known[expression].name

    def add(self, wish: str, expression: str, *reads: Value) -> Value:
        """A column in the first step that has all it reads. Reading none, it reads the table."""
        if expression not in self._known:
            step = max((value.step + 1 for value in reads), default=0)
            if step == len(self._steps):
                self._steps.append(_Step(self._table_names.new("cells")))
            value = self._known[expression] = Value(self._new_name(wish), step)
            self._steps[step].columns[value.name] = expression
        return self._known[expression]

    def add_step(self, title: str, columns: Iterable[tuple[str, str]]) -> list[Value]:
        """Columns in a new step, where they can read all that exist."""
        own = {self._new_name(wish): expression for wish, expression in columns}
        values = [Value(name, len(self._steps)) for name in own]
        self._steps.append(_Step(self._table_names.new(title), own))
        self._known |= {value.name: value for value in values}
        return values

    def add_table(
        self, wish: str, comment: str, columns: Sequence[tuple[str, Sequence[str]]]
    ) -> tuple[str, list[str]]:
        """Constants for a `subquery` to read. Gives the table's name and its columns'."""
        self._check_width(len(columns))
        name, names = self._table_names.new(wish), [self._new_name(title) for title, _ in columns]
        rows = zip(*(cells for _, cells in columns), strict=True)
        values = ",\n".join(f"  ({', '.join(row)})" for row in rows)
        # Otherwise it is built again for each row.
        table = f"{name}({', '.join(names)}) AS MATERIALIZED (VALUES\n{values}\n)"
        self._tables.append("\n" + commented(comment) + table)
        return name, names

    def subquery(self, select: str) -> str:
        """As an expression that may read the row."""
        self._has_subqueries = True
        return f"({select})"

    def replacements(self, pairs: Iterable[tuple[str, str]]) -> list[Call]:
        text = self.dialect.text
        return [replacing(text(old), text(new)) for old, new in pairs]

    def through(self, wish: str, value: Value, calls: Sequence[Call]) -> Value:
        """An expression after any number of calls, and the last step that it reads."""
        for at, call in enumerate(calls):
            if at and at % self.dialect.max_nested_calls == 0:
                value = self.add(wish, value.name, value)
            value = value._replace(name=call(value.name))
        return value

    def select(self, kept: Sequence[str], results: Sequence[tuple[str, str]]) -> str:
        """Columns of the table, and then names with their expressions."""
        sql, names, order = self.dialect, UniqueNames(self.dialect), ""
        copies = [(name, self.source(name)) for name in kept]
        if not sql.is_lateral:
            copies = [(name, self.add(name, source).name) for name, source in copies]
        own, found = (
            [_named(expression, sql.identifier(names.new(name))) for name, expression in some]
            for some in (copies, results)
        )
        self._check_width(len(own) + len(found))
        if self._has_subqueries and sql.subqueries_lose_order:
            row = self.add("row_number", "row_number() OVER ()")
            order = f"\nORDER BY {self._steps[-1].name}.{row}"
        if not sql.is_lateral:
            return self._from_steps(own + found, order) + "\n"
        return (
            f"SELECT {', '.join([*own, 'scored.*'])} FROM {self._table} AS data, LATERAL (\n"
            f"{self._from_steps(found, order)}\n) AS scored\n"
        )

    def _from_steps(self, results: list[str], order: str) -> str:
        """A few steps stand within each other, so that the rules come before the details."""
        lists = [results]
        for at, step in reversed(list(enumerate(self._steps))):
            # It passes on only what the next step names.
            named = set(_QUOTED.findall("\n".join([*lists[0], order])))
            earlier = (one for one in self._known.values() if one.step < at)
            columns = [value.name for value in earlier if value.name in named]
            columns += (_named(one, name) for name, one in step.columns.items() if name in named)
            self._check_width(len(columns))
            lists.insert(0, columns or ["1 AS one"])
        is_flat = self._has_subqueries or len(self._steps) > self.dialect.max_nested_steps
        tables, source = list(self._tables), self._first_source()
        for step, columns in zip(self._steps, lists, strict=False):
            lines = [_select(columns), source, self.dialect.fence(len(columns))]
            body = "\n".join(filter(None, lines))
            tables += [f"{step.name} AS (\n{body}\n)"] * is_flat
            source = f"FROM {step.name}" if is_flat else f"FROM (\n{body}\n) AS {step.name}"
        opening = "WITH " + ",\n".join(tables) + "\n" if tables else ""
        return f"{opening}{_select(results)}\n{source}{order}"

    def _first_source(self) -> str:
        """The table, with the constants beside its columns."""
        sql, sources = self.dialect, self._sources.values()
        table = "" if sql.is_lateral else f"FROM {self._table} AS data"
        aliases = {sql.identifier(name): sql.identifier(self._alias(name)) for name in sources}
        if not self._constants and all(name == aliases[name] for name in aliases):
            return table
        cells = ", ".join(_named(f"data.{name}", alias) for name, alias in aliases.items())
        constants = (_named(expression, name) for name, expression in self._constants.items())
        return f"FROM (\n{_select([cells, *constants])}\n{table}) AS data"

    def _alias(self, name: str) -> str:
        """Of a column of the table, where it stands beside the constants."""
        is_renamed = name.lower() in _TRUTHS and not self.dialect.is_lateral
        return self._no_input(name) if is_renamed else name

    def _no_input(self, name: str) -> str:
        while name.lower() in self._inputs:
            name += "_"
        return name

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


class UniqueNames:
    """Gives out names that differ in more than case, and that the database does not cut short."""

    def __init__(self, dialect: Dialect, taken: Iterable[str] = ()) -> None:
        self._most_bytes, self._taken = dialect.max_name_bytes, {name.lower() for name in taken}

    def new(self, wish: str) -> str:
        name, n_tries = self._fitting(wish, ""), 1
        while name.lower() in self._taken:
            n_tries += 1
            name = self._fitting(wish, f"_{n_tries}")
        self._taken.add(name.lower())
        return name

    def _fitting(self, start: str, end: str) -> str:
        while len((start + end).encode(errors="replace")) > self._most_bytes:
            start = start[:-1]
        return start + end


def replacing(old: str, new: str) -> Call:
    return lambda text: f"replace({text}, {old}, {new})"


def commented(text: str) -> str:
    return "".join(f"-- {line}\n" for line in textwrap.wrap(text, 97))


def _named(expression: str, name: str) -> str:
    return name if expression == name else f"{expression} AS {name}"


def _select(columns: Sequence[str]) -> str:
    return "SELECT\n  " + ",\n  ".join(columns)
