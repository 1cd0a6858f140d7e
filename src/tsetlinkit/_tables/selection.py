"""Matching the names that the caller gives to the columns of a file."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._tables.cells import tidy
from tsetlinkit._tables.options import Options


class Selected(NamedTuple):
    name: str
    position: int
    declared_type: str | None


def select(names: Mapping[int, str], options: Options) -> list[Selected]:
    """The columns to read, in the order of the result. `names` holds tidy names by position."""
    columns, types = options.columns, options.types or {}
    positions = defaultdict(list)
    for position, name in names.items():
        positions[name].append(position)
    typed = _headers(types, positions)
    declared = {header: types[name] for name, header in typed.items()}
    if columns is None:
        asked = {header: name for name, header in typed.items()}
        unread = {*_headers(options.ignored, positions).values()} - asked.keys()
        headers = {asked.get(one, one): one for one in names.values() if one not in unread}
    else:
        headers = _headers(list(columns), positions)
    selected = []
    for name, header in headers.items():
        first, *others = positions[header]
        if others:
            raise InputError(
                f"columns {first + 1} and {others[0] + 1} are both named {name!r}. Rename one "
                "or, if the first row is data, give header=False (--no-header)."
            )
        selected.append(Selected(name, first, declared.get(header)))
    if not selected:
        raise InputError("there are no columns.")
    return selected


def _headers(asked: Collection[str], headers: Collection[str]) -> dict[str, str]:
    """The header that each name means: its own, or else the only free one in another case."""
    found = {name: tidy(name) for name in asked}
    for name, exact in found.items():
        if exact not in headers:
            alike = [header for header in headers if header.casefold() == exact.casefold()]
            if len(alike) != 1 or alike[0] in found.values():
                raise InputError(f"there is no column {name!r}. {suggestion(name, headers)}")
            found[name] = alike[0]
    return found
