"""Columns as a model file holds them: without defaults, and x0, x1, ... as one entry if alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from tsetlinkit._booleanize.checks import check_column_entries, check_inputs
from tsetlinkit._model.columns import Column, Range


def describe_columns(columns: Sequence[Column]) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = []
    last: dict[str, Any] = {}
    for at, column in enumerate(columns):
        fields = column.stated()
        if column.name != f"x{at}":
            entries.append(fields)
        elif (fields := fields | {"name": None}) == last:
            entries[-1]["count"] += 1
        else:
            entries.append(fields | {"count": 1})
        last = fields
    return entries


def restore_columns(entries: Sequence[Mapping[str, Any]]) -> tuple[Column, ...]:
    check_column_entries(entries)
    columns: list[Column] = []
    for entry in entries:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in entry.items()
        }
        if "range" in fields:
            fields["range"] = Range(*fields["range"])
        count = fields.pop("count", None)
        if count is None:
            columns.append(Column(**fields))
        else:
            places = range(len(columns), len(columns) + count)
            columns += Column(**fields).alike(f"x{at}" for at in places)
    check_inputs(columns)
    return tuple(columns)
