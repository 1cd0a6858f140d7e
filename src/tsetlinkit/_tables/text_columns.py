"""Columns of text and of Booleans."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import BOOLEANS, MISSING_IN_NUMBERS, MISSING_IN_TEXT, shown
from tsetlinkit._tables.column import Column

_REGION_CODE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM")
_DECLARED_BOOLEANS = BOOLEANS | {"1": True, "0": False}
_TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# With more distinct values than this, and few repeats, a column is prose and not categories.
_MANY_CATEGORIES = 100


def as_booleans(column: Column, *, declared: bool) -> Any:
    """The column as Booleans, or None if it holds anything else."""
    words = _DECLARED_BOOLEANS if declared else BOOLEANS
    truths = []
    for index, value in enumerate(map(str.lower, column.values)):
        if value not in words and value not in MISSING_IN_NUMBERS:
            if declared:
                raise InputError(
                    f"{column.locate(index)}, which must hold true or false. "
                    "Correct or empty the cell."
                )
            return None
        truths.append(words.get(value))
    if None not in truths:
        return np.array(truths)[column.codes]
    if set(truths) == {None} and not declared:
        return None
    return pd.array(truths, dtype="boolean").take(column.codes)


def as_strings(column: Column, missing: Collection[str]) -> Any:
    values = [None if value in missing else value for value in column.values]
    return pd.array(values, dtype="string").take(column.codes)


def na_is_missing(column: Column) -> bool:
    """Whether the column holds NA, and among values that show it is not Namibia or the like."""
    if "NA" not in column.values:
        return False
    others = set(column.values) - MISSING_IN_TEXT - {"NA"}
    codes = sum(_REGION_CODE.fullmatch(value) is not None for value in others)
    return bool(others) and codes <= len(others) / 2


def note_lookalikes(columns: Iterable[Column], notes: list[str]) -> None:
    """Add one note if categories differ only by letter case, or by how they were typed."""
    found = [(column.name, pair) for column in columns if (pair := _lookalikes(column))]
    if found:
        name, (first, second) = found[0]
        how = "case" if first.casefold() == second.casefold() else "case or typography"
        more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
        notes.append(
            f"column {name!r}{more} has values that differ only by {how}, such as "
            f"{shown(first)} and {shown(second)}. They stay different; if they are one, spell "
            "them alike."
        )


def _lookalikes(column: Column) -> tuple[str, str] | None:
    if len(column.values) > max(_MANY_CATEGORIES, len(column.codes) / 2):
        return None
    first_spelling: dict[str, str] = {}
    for value in column.values:
        if value not in MISSING_IN_TEXT:
            plain = unicodedata.normalize("NFKC", value).translate(_TYPESET).casefold()
            first = first_spelling.setdefault(plain.removesuffix("."), value)
            if first != value:
                return first, value
    return None
