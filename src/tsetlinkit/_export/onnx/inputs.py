"""The inputs of the graph: one for each named column, or one tensor for an array or images."""

from dataclasses import dataclass

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.form import Form, Member
from tsetlinkit._export.onnx.graph import RESERVED, Graph, check_text
from tsetlinkit._model.columns import Column, by_input

_ARRAY = "X"


@dataclass(frozen=True)
class Inputs:
    names: dict[str, str]
    """Of each column's input. Empty if there is one tensor."""
    array: str | None
    """That tensor as doubles."""
    first: str
    missing: str
    """The text that stands for an empty cell."""


def holds_text(column: Column) -> bool:
    return column.kind in ("category", "word") and not column.is_date


def declare_inputs(graph: Graph, form: Form, missing: str) -> Inputs:
    layouts = {_layout(member) for member in form.members}
    shapes = {member.image.extent for member in form.members if member.image}
    is_array = all(_is_array(member) for member in form.members)
    if len(shapes) > 1 or (not is_array and (shapes or len(layouts) > 1)):
        raise InputError(
            "The members of the composite read X in different ways, such as a column as words and "
            "as categories. Export each of its estimators_ instead."
        )
    member = form.members[0]
    if is_array:
        return _array(graph, form, shapes.pop() if shapes else None, missing)
    columns = {name: parts[0] for name, parts in by_input(member.columns).items()}
    names = {}
    for name, column in columns.items():
        check_text(name)
        dtype = object if holds_text(column) else np.float64
        wish = name
        while wish in RESERVED or (wish != name and wish in columns):
            wish += "_"
        names[name] = graph.input(wish, dtype, (), _meaning(column, missing))
    for name, column in columns.items():
        if not holds_text(column):
            graph.refuse(graph("IsInf", names[name]), f"Column {name!r} holds infinity")
    return Inputs(names, None, next(iter(names.values())), missing)


def _layout(member: Member) -> frozenset[tuple[str, bool, str | None]]:
    return frozenset(
        (column.name, holds_text(column), column.zone if column.is_date else None)
        for column in member.columns
    )


def _is_array(member: Member) -> bool:
    numeric = not any(column.part or holds_text(column) for column in member.columns)
    return member.image is not None or (numeric and not member.has_names)


def _array(graph: Graph, form: Form, extent: tuple[int, ...] | None, missing: str) -> Inputs:
    shape: tuple[int, ...] = (len(form.members[0].columns),)
    if extent:
        shape = extent[:-1] if extent[-1] == 1 else extent
    widths = {
        column.precision
        for one in form.members
        for column in one.columns
        if column.kind == "number"
    }
    dtype = np.float32 if widths and max(widths) <= 32 else np.float64
    meaning = (
        "Finite values, as in training." if extent else "The columns of training. NaN is missing."
    )
    name = graph.input(_ARRAY, dtype, shape, meaning)
    values = graph.cast(name, np.float64)
    graph.refuse(graph("IsInf", values), "X holds infinity")
    if extent:
        graph.refuse(graph("IsNaN", values), "X holds NaN")
    return Inputs({}, values, name, missing)


def _meaning(column: Column, missing: str) -> str:
    if holds_text(column):
        return f"The column {column.name!r} as text. {missing!r} is missing."
    if column.is_date:
        clock = f"a clock in {column.zone}" if column.zone else "the wall clock"
        return f"The column {column.name!r} in seconds since 1970 on {clock}. NaN is missing."
    if column.is_duration:
        return f"The column {column.name!r} in seconds, for a time since midnight. NaN is missing."
    return f"The column {column.name!r} as numbers, with 1 for true. NaN is missing."
