"""What the caller says about a table file."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._tables.cells import tidy
from tsetlinkit._tables.dates import ORDERS
from tsetlinkit._tables.numbers import parse_number
from tsetlinkit._tables.training import TrainingTable

TEXT_TYPES = "text", "verbatim", "raw"
_TYPES = ("number", "boolean", "date", "duration", *TEXT_TYPES)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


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

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if not isinstance(self.header, bool | None):
            raise InputError(f"header must be True, False or None, not {self.header!r}.")
        for option, value in (("encoding", self.encoding), ("sheet", self.sheet)):
            if not isinstance(value, str | None):
                raise InputError(f"{option} must be a name, not {value!r}.")
        if self.dates not in (None, *ORDERS):
            raise InputError(f'dates must be "dmy", "mdy" or "ymd", not {self.dates!r}.')
        self.separator = _checked_separator(self.separator)
        self.types = _checked_types(self.types)
        self.columns = _checked_columns(self.columns)
        self.na_values = _checked_na_values(self.na_values)

    @property
    def wanted(self) -> set[str]:
        """The names that the file must have."""
        return {*(self.columns or ()), *(self.types or ()), *self.ignored}


def _checked_separator(separator: object) -> str | None:
    if separator is None:
        return None
    if isinstance(separator, str):
        character = _SEPARATOR_NAMES.get(separator, separator)
        if len(character) == 1 and character not in '"\r\n\0':
            return character
    raise InputError(
        f'separator must be "tab", "space" or one character other than a quote, not {separator!r}.'
    )


def _checked_types(types: object) -> Mapping[str, str]:
    if types is None:
        return {}
    if not isinstance(types, Mapping):
        raise InputError('types must map column names to types, as in {"zip": "text"}.')
    for name, kind in types.items():
        if not isinstance(name, str) or kind not in _TYPES:
            raise InputError(
                f"types must map column names to one of {listed(_TYPES, len(_TYPES))}, "
                f"not {name!r} to {kind!r}."
            )
    return dict(types)


def _checked_columns(columns: object) -> list[str] | None:
    if columns is None:
        return None
    names = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError('columns must be a list of one or more names, as in ["age", "sex"].')
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"columns names {str(name)!r} more than once.")
    return list(map(str, names))


def _checked_na_values(na_values: object) -> list[str]:
    given = [na_values] if isinstance(na_values, str) else () if na_values is None else na_values
    words: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(word, str) for word in words):
        raise InputError(
            f'na_values must be a list of words, as in ["Unknown"], not {na_values!r}.'
        )
    for number in filter(parse_number, map(tidy, words)):
        raise InputError(
            f"na_values takes words, and {number} is a number. Empty those cells, or leave them: "
            "a rule model can part such a code from the other values."
        )
    return list(map(tidy, words))
