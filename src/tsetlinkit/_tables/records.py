"""Records: rows as dicts, from Python or from JSON text."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd

from tsetlinkit._base.errors import InputError

_NEXT_VALUE = re.compile(r"(?:[\s\ufeff]|```.*|//.*)*+(.)")

ABSENT = "tsetlinkit absent"
"""The key in a frame's `attrs` of the fields that records left out, as no rule reads them."""

Record = Mapping[Any, Any]


def field_of(record: dict[object, object], name: str) -> object:
    """Or a KeyError. A name such as address.zip may be that of a nested field."""
    if name in record:
        return record[name]
    for key, inner in record.items():
        if str(key) == name or (inner is None and name.startswith(f"{key}.")):
            return inner
        if isinstance(inner, dict) and name.startswith(f"{key}."):
            return field_of(inner, name[len(f"{key}.") :])
    raise KeyError(name)


def field_names(records: Sequence[Record]) -> list[str]:
    """In order of first appearance. A field that only ever holds objects gives way to theirs."""
    nested: dict[Any, list[Record]] = {}
    for key, inner in ((k, v) for one in records for k, v in one.items() if type(v) is dict):
        nested.setdefault(key, []).append(inner)
    names = []
    for key in dict.fromkeys(chain.from_iterable(records)):
        if key in nested and len(nested[key]) == sum(one.get(key) is not None for one in records):
            names += [f"{key}.{name}" for name in field_names(nested[key])]
        else:
            names.append(str(key))
    return list(dict.fromkeys(names))


def field_values(records: Sequence[Any], name: str) -> tuple[list[Any], int | None]:
    """Each record's value, or None; and the position of the first record that lacks the field."""
    values, lacking = [], None
    for at, record in enumerate(records):
        try:
            values.append(field_of(record, name))
        except KeyError:
            values.append(None)
            lacking = at if lacking is None else lacking
    return values, lacking


def lacks_field(place: str, name: str, unknown: Iterable[object], empty: str) -> InputError:
    """`unknown` are the record's fields that the model has no use for."""
    by_folded = {str(key).casefold(): key for key in unknown}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.8)
    hint = f"If {by_folded[nearest[0]]!r} is meant, rename it. " if nearest else ""
    return InputError(
        f"{place} lacks the field {name!r}, which the model reads. {hint}"
        f"For an empty cell, send it as {empty}."
    )


class JsonRecords(NamedTuple):
    records: list[Record]
    lines: list[int]
    """Where each begins. Empty if they are the items of one value."""


def place_of(lines: Sequence[int], at: int) -> str:
    return f"line {lines[at]}" if lines else f"record {at + 1}"


def json_records(text: str, expected: Collection[str]) -> JsonRecords:
    """A record on each line, a list of records, or an object for each column as pandas has it.

    A lone object that has one of the `expected` fields is a record, whatever else it holds.
    """
    values, lines = _json_values(text)
    if len(values) == 1 and isinstance(whole := values[0], list):
        values, lines = whole, []
    elif len(values) == 1 and isinstance(whole, dict):
        is_record = any(type(whole.get(name, [])) not in (list, dict) for name in expected)
        if not is_record and any(type(one) is list for one in whole.values()):
            raise InputError("this JSON is not a list of records. Save just that list, as objects.")
        is_record |= any("." in name and name.split(".")[0] in whole for name in expected)
        if not is_record and all(type(one) is dict for one in whole.values()):
            values, lines = pd.DataFrame(whole, dtype=object).to_dict("records"), []
    for at in (at for at, value in enumerate(values) if not isinstance(value, dict)):
        raise InputError(
            f"this JSON is not a list of records, as {place_of(lines, at)} is no object with "
            "names. Correct or remove it."
        )
    return JsonRecords(values, lines)


def _json_values(text: str) -> tuple[list[Any], list[int]]:
    """And the line on which each begins."""
    values, lines, decoder = [], [], json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while match := _NEXT_VALUE.match(text, end):
        start = match.start(1)
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A record that is cut short shows only where the next begins, or the text ends.
            is_cut = match[1] == "{" and (error.colno == 1 or error.pos == len(text))
            raise InputError(
                f"line {line if is_cut else error.lineno} is not valid JSON. Correct it."
            ) from error
        values.append(value)
        lines.append(line)
    return values, lines
