"""Arrays of structs, whose size is known without a compiler."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_NUMPY_NAMES = {"double": "float64", "float": "float32"}


class Field(NamedTuple):
    type: str
    name: str
    length: int | None = None
    """If it is an array."""


def declared(fields: Sequence[Field]) -> str:
    return "\n".join(
        f"    {field.type} {field.name}{f'[{field.length}]' * bool(field.length)};"
        for field in fields
    )


def size_of(*fields: Field) -> int:
    """In bytes, with each field aligned to its own size, as on Arm."""
    layout: list[Any] = [
        (field.name, _NUMPY_NAMES.get(field.type, field.type[:-2]), (field.length or 1,))
        for field in fields
    ]
    return np.dtype(layout, align=True).itemsize
