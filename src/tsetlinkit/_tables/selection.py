"""Matching the names that the caller gives to the columns of a file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._tables.cells import tidy


class Selected(NamedTuple):
    name: str
    position: int
    declared_type: str | None


def select(
    names: Mapping[int, str], columns: Sequence[str] | None, types: Mapping[str, str]
) -> list[Selected]:
    """The columns to read, in the order of the result. `names` holds tidy names by position."""
    positions = defaultdict(list)
    for position, name in names.items():
        positions[name].append(position)
    for name in [*(columns or ()), *types]:
        if tidy(name) not in positions:
            raise InputError(f"there is no column {name!r}. {suggestion(name, positions)}")

    declared = {tidy(name): kind for name, kind in types.items()}
    selected = []
    for name in names.values() if columns is None else columns:
        first, *others = positions[tidy(name)]
        if others:
            raise InputError(
                f"columns {first + 1} and {others[0] + 1} are both named {name!r}. Rename one "
                "or, if the first row is data, give header=False (--no-header)."
            )
        selected.append(Selected(name, first, declared.get(tidy(name))))
    return selected
