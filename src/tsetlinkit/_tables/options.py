"""What the caller says about a table file."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tsetlinkit._base.errors import listed
from tsetlinkit._base.parameters import BOOLEAN, TEXT, Legal, list_of, one_of
from tsetlinkit._tables.cells import tidy
from tsetlinkit._tables.dates import ORDERS
from tsetlinkit._tables.numbers import parse_number
from tsetlinkit._tables.training import TrainingTable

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
