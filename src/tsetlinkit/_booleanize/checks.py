"""What a model file may say of columns and of images. Anything else raises an InputError."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, get_args

import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import MAX_COLUMNS, check_limit, check_memory
from tsetlinkit._base.parameters import (
    BOOLEAN,
    FINITE,
    NONE,
    TEXT,
    Legal,
    check_parameters,
    list_of,
    one_of,
    whole,
)
from tsetlinkit._booleanize.dates import CALENDAR
from tsetlinkit._model.columns import MOMENT, Column, Kind

_BYTES_OF_A_COLUMN = 400
_LATEST_MOMENT = 1e17
_WIDEST_RANGE = 1e301


def _is_zone(zone: str) -> bool:
    try:
        pd.Timestamp(0, tz=zone or None)
    except (LookupError, OSError, ValueError):
        return False
    return True


_THRESHOLDS = Legal(
    "a list of rising numbers",
    lambda cuts: list_of(FINITE).accepts(cuts) and all(a < b for a, b in pairwise(cuts)),
)
_PRECISION = Legal("16, 32 or 64", lambda bits: whole(16).accepts(bits) and bits in (16, 32, 64))
_COLUMN = {
    "name": TEXT | NONE,
    "count": whole(1, MAX_COLUMNS),
    "kind": one_of(*get_args(Kind)),
    "thresholds": _THRESHOLDS,
    "categories": Legal(
        "a list of distinct texts, perhaps with a last None",
        lambda given: (
            list_of(TEXT | NONE).accepts(given)
            and len(set(given)) == len(given)
            and None not in given[:-1]
        ),
    ),
    "missing_words": list_of(TEXT),
    "range": Legal(
        "two rising numbers, a size, a count and a Boolean",
        lambda given: (
            list_of(FINITE | BOOLEAN).accepts(given)
            and len(given) == 5
            and 0 < given[1] - given[0] < _WIDEST_RANGE
        ),
    ),
    "ordered": BOOLEAN,
    "precision": _PRECISION,
    "zone": Legal("a known time zone", lambda zone: TEXT.accepts(zone) and _is_zone(zone)),
    "gaps_are_new": BOOLEAN,
    "table_width": whole(0, MAX_COLUMNS),
    **dict.fromkeys(("part", "unit", "decimal", "date_order"), TEXT),
    **dict.fromkeys(("has_gaps", "has_other_categories", "case_matters", "was_empty"), BOOLEAN),
}
_CHANNEL = {
    "span": list_of(FINITE),
    "thresholds": list_of(FINITE),
    "margin": FINITE | NONE,
    "precision": _PRECISION,
}


def check_column_entries(entries: Sequence[Mapping[str, Any]]) -> None:
    """Before they are unfolded, as a short entry can stand for millions of columns."""
    for entry in entries:
        check_parameters(_COLUMN, entry)
        if "count" not in entry:
            TEXT.check("A column's name", entry["name"])
        if not _suits_its_kind(entry):
            raise InputError(f"Column {entry.get('name')!r} has fields of another kind.")
    _check_width(sum(entry.get("count", 1) for entry in entries))


def check_inputs(columns: Sequence[Column]) -> None:
    """That the columns of one name stand together, and are words or the parts of a date."""
    if not any(column.n_bits for column in columns):
        raise InputError("No column gives a bit.")
    seen = set()
    for name, group in groupby(columns, lambda column: column.name):
        first, *others = group
        if name in seen or ((others or first.is_date) and not _are_parts(first, others)):
            raise InputError(f"The columns named {name!r} do not belong together.")
        seen.add(name)


def check_images(learned: Mapping[str, Any]) -> None:
    extent, channels, names = learned["extent"], learned["channels"], learned["names"]
    list_of(whole(1)).check("extent", extent)
    list_of(TEXT).check("names", names)
    if len(extent) not in (2, 3) or extent[-1] != len(channels):
        raise InputError("The shape of the images does not fit their channels.")
    if len(names) not in (0, math.prod(extent)):
        raise InputError("There must be a name for each value of a row, or none.")
    for channel in channels:
        check_parameters(_CHANNEL, channel)
        if channel["thresholds"] and channel["margin"] is not None:
            raise InputError("A channel cannot have both thresholds and a margin.")
    _check_width(math.prod(extent))


def _check_width(n_columns: int) -> None:
    check_limit(n_columns, MAX_COLUMNS, "columns", "No model has that many.")
    check_memory(
        n_columns * _BYTES_OF_A_COLUMN,
        f"Describing {n_columns:,} columns",
        "Open the model on a larger computer.",
    )


def _suits_its_kind(entry: Mapping[str, Any]) -> bool:
    kind, part, thresholds = entry["kind"], entry.get("part", ""), entry.get("thresholds", ())
    if (thresholds and kind != "number") or (entry.get("categories") and kind != "category"):
        return False
    if "range" in entry and (kind != "number" or part):
        return False
    if entry.get("ordered") and (kind != "category" or part):
        return False
    if kind == "word":
        return bool(part)
    if part == MOMENT and any(abs(seconds) > _LATEST_MOMENT for seconds in thresholds):
        return False
    return part in ("", *{"number": (MOMENT, "hour"), "category": CALENDAR}.get(kind, ()))


def _are_parts(first: Column, others: list[Column]) -> bool:
    if len({first.part, *(column.part for column in others)}) <= len(others):
        return False
    if any(column.has_gaps for column in others):
        return False
    if first.kind == "word":
        return all(column.kind == "word" for column in others)
    return first.part == MOMENT and all(column.is_date for column in others)
