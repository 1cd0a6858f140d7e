"""How a file wrote its columns. `read_table` notes it on the frame, and a model keeps it."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

_KEY = "tsetlinkit"

DURATION = "h:m:s"
"""The unit of durations and times of day. Their numbers are seconds."""


class Notation(NamedTuple):
    """Empty where the file did not show it."""

    unit: str = ""
    decimal: str = ""
    date_order: str = ""
    table_width: int = 0
    """The number of columns in a file without a header."""
    missing_words: tuple[str, ...] = ()
    """Texts that count as an empty cell."""
    is_text: bool = False
    """The column was read as text, and stays so whatever it looks like."""


def as_attrs(notations: Mapping[str, Notation]) -> dict[str, str]:
    """One string, because pandas copies `attrs` deeply for every column that is taken."""
    shown = {name: notation for name, notation in notations.items() if any(notation)}
    return {_KEY: json.dumps(shown)} if shown else {}


def from_attrs(attrs: Mapping[Any, Any]) -> dict[str, Notation]:
    found = {name: Notation(*own) for name, own in json.loads(attrs.get(_KEY, "{}")).items()}
    return {name: own._replace(missing_words=(*own.missing_words,)) for name, own in found.items()}
