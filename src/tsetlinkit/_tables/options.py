"""What the caller says about a table file, and which of its columns that selects."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._base.parameters import BOOLEAN, TEXT, Legal, list_of, one_of
from tsetlinkit._model.columns import Notation
from tsetlinkit._tables.cells import tidy
from tsetlinkit._tables.dates import ORDERS
from tsetlinkit._tables.numbers import parse_number

_BY_POSITION = re.compile(r"x(0|[1-9][0-9]{0,8})")

TEXT_TYPES = "text", "verbatim", "raw"
_TYPES = ("number", "boolean", "date", "duration", *TEXT_TYPES)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_CHARACTER = Legal(
    "one character other than a quote",
    lambda text: TEXT.accepts(text) and len(text) == 1 and text not in '"\r\n\0',
)
_LEGAL = {
    "separator": one_of(*_SEPARATOR_NAMES) | _CHARACTER,
    "encoding": TEXT,
    "decimal": one_of(".", ","),
    "dates": one_of(*ORDERS),
    "header": BOOLEAN,
    "sheet": TEXT,
    "types": Legal(
        f"a dict that gives column names one of {listed(_TYPES, len(_TYPES))}",
        lambda given: (
            isinstance(given, Mapping)
            and all(TEXT.accepts(name) and kind in _TYPES for name, kind in given.items())
        ),
    ),
    "columns": Legal(
        "a list of one or more different names",
        lambda names: list_of(TEXT).accepts(names) and 0 < len(names) == len(set(names)),
    ),
    "na_values": Legal(
        "a list of words that are no numbers",
        lambda words: list_of(TEXT).accepts(words) and not any(map(parse_number, words)),
    ),
}


@dataclass(frozen=True)
class TrainingTable:
    notations: Mapping[str, Notation] = field(default_factory=dict)
    """For each of the model's columns, in order."""
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)
    unread: Collection[str] = ()
    """The columns that no rule reads. A JSON record may lack these, and no other."""

    def placed(
        self, names: dict[int, str], wanted: Collection[str], notes: list[str]
    ) -> dict[int, str]:
        """The names by position in a file without a header, where only the width shows a shift."""
        own = list(self.notations)
        if not own or not all(map(_BY_POSITION.fullmatch, own)):
            return names
        own.sort(key=lambda name: int(name[1:]))
        needed = int(own[-1][1:]) + 1
        # A model that was not trained on such a file may be given its target as a last column.
        full = self.notations[own[0]].table_width or needed + (needed == len(own))
        if len(names) == len(own) and set(wanted) <= set(own):
            return dict(zip(names, own, strict=True))
        if len(names) not in (full, full - 1) or len(names) < needed:
            raise InputError(
                f"there is no header and the width is {len(names)}, but training had {full} "
                f"columns with the target, and the model reads {len(own)}. Give those columns in "
                f"their order, or add a header that names {listed(own)}."
            )
        unread = [name for name in names.values() if name not in wanted]
        if unread and (len(names) < full or names[max(names)] in unread):
            notes.append(
                f"there is no header, so columns count from the left and {listed(unread)} went "
                "unused. If the first column is an extra one, remove it."
            )
        return names


@dataclass
class Options:
    """The arguments of `read_table`, checked."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header: bool | None = None
    sheet: str | None = None
    types: Mapping[str, str] | None = None
    columns: Iterable[str] | None = None
    na_values: Iterable[str] | None = None
    training: TrainingTable = field(default_factory=TrainingTable)
    """Settles what the content leaves open."""
    ignored: Collection[str] = ()
    """Columns that are not read, unless `types` or `columns` names them."""
    is_whole: bool = False
    """Whether all rows will be in memory at once."""
    allows_short_rows: bool = False
    """Whether a row may leave out its last cells, as one that is typed by hand does."""

    def __post_init__(self) -> None:
        self.columns = _as_list(self.columns)
        words = self.na_values
        self.na_values = [words] if isinstance(words, str) else _as_list(words)
        for name in (name for name in _LEGAL if getattr(self, name) is not None):
            _LEGAL[name].check(name, getattr(self, name))
        self.separator = self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)
        self.types = dict(self.types or ())
        self.columns = self.columns and list(map(str, self.columns))
        self.na_values = list(map(tidy, self.na_values or ()))

    @property
    def wanted(self) -> set[str]:
        """The names that the file must have."""
        return {*(self.columns or ()), *(self.types or ()), *self.ignored}


def _as_list(given: Any) -> Any:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else given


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
