"""Cells as text: tidying them, the words for missing, true and false, and a column of them."""

import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# No category goes by these names, so they mean missing even among text.
MISSING_IN_TEXT = frozenset(
    {"", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
)
# Among numbers or Booleans these can mean nothing else, in any letter case.
MISSING_IN_NUMBERS = frozenset(
    {word.lower() for word in MISSING_IN_TEXT}
    | {"na", "nat", "n.a.", "none", "nil", "missing", ".", "-", "--", "\u2013", "\u2014"}
)
BOOLEANS = {"true": True, "false": False}

_INVISIBLE = str.maketrans(
    {
        "\N{NO-BREAK SPACE}": " ",
        "\N{NARROW NO-BREAK SPACE}": " ",
        "\N{THIN SPACE}": " ",
        "\N{ZERO WIDTH SPACE}": None,
        "\N{ZERO WIDTH NO-BREAK SPACE}": None,
    }
)


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()


def as_text(value: object) -> str:
    """A value that a workbook or a parquet file stores with its type, as a CSV file has it."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        is_date = value.tzinfo is None and value.time() == time()
        return value.date().isoformat() if is_date else value.isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    return str(value)


def shown(cell: str) -> str:
    """A cell in quotes, short enough for a message of one line."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


@dataclass
class RawColumn:
    """Held as its distinct values, so that each is examined once."""

    values: list[str]
    """In order of first appearance, as they were written."""
    codes: NDArray[np.intp]
    """For each row, its index into `values`."""
    counts: NDArray[np.intp]
    place_of_row: Callable[[int], str] | None = None
    stored_numbers: Collection[str] = ()
    """The values that were stored as numbers. No decimal mark applies to them."""
    floats: NDArray[np.float64] | None = None
    """Of plain numbers: that of each row. `values` then holds just one example of each form."""
    parsed: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cells: Any, place_of_row: Callable[[int], str], stored_numbers: Collection[str] = ()
    ) -> Self:
        codes, values = pd.factorize(np.asarray(cells, dtype=object))
        return cls(values.tolist(), codes, np.bincount(codes), place_of_row, stored_numbers)


def first_rows(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where each code first appears, if they are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
