"""The one way in for tables."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from tsetlinkit._base.errors import DataWarning, InputError
from tsetlinkit._tables.dates import ORDERS
from tsetlinkit._tables.decoding import decode
from tsetlinkit._tables.delimited import split_text
from tsetlinkit._tables.frames import frame_from_grid
from tsetlinkit._tables.parquet import is_parquet, read_parquet
from tsetlinkit._tables.source import read_bytes
from tsetlinkit._tables.training import Training
from tsetlinkit._tables.workbook import WORKBOOK_MARKS, read_sheet

_TYPES = ("number", "text", "verbatim", "boolean", "date")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def read_table(
    source: str | os.PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    types: Mapping[str, str] | None = None,
    columns: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read delimited text (also gzip), an xlsx workbook or a parquet file.

    The format, and every option left at None, is worked out from the content. Where the content
    can be read in two ways, the error names the place and the option that settles it.

    Parameters
    ----------
    source
        A path, or "-" for standard input.
    separator
        One character, "tab" or "space".
    encoding
        The name of a Python codec, such as "cp1252".
    decimal
        The decimal mark, "." or ",".
    dates
        The order in a date such as 01/02/03: "dmy", "mdy" or "ymd".
    header
        Whether the table begins with column names. If not, they are x0, x1, ...
    sheet
        The name of a sheet of the workbook.
    types
        "number", "text", "boolean" or "date" by column name, in place of the type that the cells
        show. "verbatim" is text whose spellings are not merged.
    columns
        The columns to read, in this order. All others are ignored.

    Returns
    -------
    pandas.DataFrame
        Rows in file order. Numbers are int64 or float64, Booleans are bool ("boolean" if some are
        missing), dates are datetime64[us], and text is "string". Its `attrs` note units, decimal
        marks and date orders, which a model that is trained on it keeps.

    Raises
    ------
    InputError
        If an option or the content is invalid or ambiguous.
    """
    return read_like(
        Training(), source, separator, encoding, decimal, dates, header, sheet, types, columns
    )


def read_like(
    training: Training,
    source: str | os.PathLike[str],
    separator: str | None,
    encoding: str | None,
    decimal: str | None,
    dates: str | None,
    header: bool | None,
    sheet: str | None,
    types: Mapping[str, str] | None,
    columns: Iterable[str] | None,
) -> pd.DataFrame:
    """As `read_table`, with a model's training to settle what the content leaves open."""
    if not isinstance(source, str | os.PathLike) or "\0" in str(source):
        raise InputError(f'source must be a path or "-", not this {type(source).__name__}.')
    _check_options(encoding, decimal, header, sheet)
    if dates not in (None, *ORDERS):
        raise InputError(f'dates must be "dmy", "mdy" or "ymd", not {dates!r}.')
    separator = _checked_separator(separator)
    types, columns = _checked_types(types), _checked_columns(columns)

    name = "Standard input" if source == "-" else os.fspath(source)
    notes: list[str] = []
    try:
        content = read_bytes(source)
        if is_parquet(content):
            frame = read_parquet(content, columns, types, decimal, dates, training, notes)
        else:
            if content.startswith(WORKBOOK_MARKS):
                grid = read_sheet(content, sheet)
            else:
                text = decode(content, encoding, notes)
                grid = split_text(text, separator, decimal, padded=training.has_padding)
            frame = frame_from_grid(grid, header, columns, types, decimal, dates, training, notes)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
    for note in notes:
        warnings.warn(f"{name}: {note}", DataWarning, stacklevel=3)
    return frame


def _check_options(encoding: object, decimal: object, header: object, sheet: object) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ",", not {decimal!r}.')
    if not isinstance(header, bool | None):
        raise InputError(f"header must be True, False or None, not {header!r}.")
    for option, value in (("encoding", encoding), ("sheet", sheet)):
        if not isinstance(value, str | None):
            raise InputError(f"{option} must be a name, not {value!r}.")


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
                'types must map column names to "number", "text", "verbatim", "boolean" or "date", '
                f"not {name!r} to {kind!r}."
            )
    return types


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
