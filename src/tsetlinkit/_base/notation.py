"""How a file wrote its columns. `read_table` notes it on the frame, and a model keeps it."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

_KEY = "tsetlinkit"


class Notation(NamedTuple):
    """Empty where the file did not show it."""

    unit: str = ""
    decimal: str = ""
    date_order: str = ""
    table_width: int = 0
    """The number of columns in a file without a header."""


def as_attrs(notations: Mapping[str, Notation]) -> dict[str, str]:
    """One string, because pandas copies `attrs` deeply for every column that is taken."""
    shown = {name: notation for name, notation in notations.items() if any(notation)}
    return {_KEY: json.dumps(shown)} if shown else {}


def from_attrs(attrs: Mapping[Any, Any]) -> dict[str, Notation]:
    return {name: Notation(*fields) for name, fields in json.loads(attrs.get(_KEY, "{}")).items()}
