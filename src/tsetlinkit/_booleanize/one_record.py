"""The bits of one record in microseconds, as a Python integer. A table takes a millisecond.

It takes only plain values: those that need no converting, respelling, warning or error. Any other
record goes the way of a table, which alone says what such values mean.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from tsetlinkit._base.bits import Bits
from tsetlinkit._booleanize.column_kind import WantedBits
from tsetlinkit._booleanize.numbers import as_cuts
from tsetlinkit._model.columns import CALENDAR, MOMENT, ROUNDING, TWO_VALUED, step_masks
from tsetlinkit._tables.dates import iso_date

MOST_BITS = 1 << 14
"""Beyond so many, long integers are no quicker than arrays."""
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_ABSENT = object()

Reader = Callable[[Any], int]
"""From a filled cell to its true bits. It raises LookupError if the value is not plain."""


class RecordEncoder:
    def __init__(self, inputs: Sequence[Sequence[WantedBits]], n_bits: int) -> None:
        self._n_bits, self._n_words = n_bits, -(-n_bits // 64)
        self._fields = [
            (parts[0].column.name, _reader(parts), _if_empty(parts, 64 * self._n_words))
            for parts in inputs
        ]

    def bits(self, record: dict[Any, Any], needed: Collection[str]) -> Bits | None:
        """None unless the record has the `needed` fields, and all that it has are plain."""
        found = 0
        try:
            for name, read, if_empty in self._fields:
                value = record.get(name, _ABSENT)
                if value is _ABSENT:
                    if name in needed:
                        return None
                elif value is None or (type(value) is float and value != value):
                    if if_empty is None:
                        return None
                    found |= if_empty
                else:
                    found |= read(value)
        except LookupError:
            return None
        octets = bytearray(found.to_bytes(16 * self._n_words, "little"))
        words = np.ndarray((2, 1, self._n_words), np.uint64, octets)
        return Bits(words[0], self._n_bits, words[1])


def _if_empty(parts: Sequence[WantedBits], unknown_from: int) -> int | None:
    """The true bits, and above them the unknown ones. None if an empty cell needs a warning."""
    first = parts[0].column
    if not first.had_missing or first.kind == "word":
        return None
    found = 0
    for part in parts:
        if first.fill is None:
            found |= (1 << len(part.positions)) - 1 << part.first + unknown_from
        for at in np.flatnonzero(part.column.filled_bits[part.positions]).tolist():
            found |= 1 << part.first + at
        found |= part.with_missing << part.values_end
    return found


def _reader(parts: Sequence[WantedBits]) -> Reader:
    column = parts[0].column
    if column.is_date:
        return _never_plain if column.zone else _date(parts)
    if column.kind == "category":
        return _category(parts[0])
    if column.kind in (*TWO_VALUED, "number") and not column.is_duration:
        return _number(parts[0], parts[1:])
    return _never_plain


def _never_plain(value: Any) -> int:
    raise LookupError


def _category(part: WantedBits) -> Reader:
    column = part.column
    masks = {own: 1 << part.first + at for at, own in enumerate(part.positions.tolist())}
    known = {
        category: masks.get(position, 0)
        for position, category in enumerate(column.categories)
        if category not in column.missing_words
    }

    def read(value: Any) -> int:
        if type(value) not in (str, int, bool):
            raise LookupError
        return known[str(value)]

    return read


def _number(part: WantedBits, lines: Sequence[WantedBits] = ()) -> Reader:
    column, first = part.column, part.first
    precision = 64 if column.asks_sign else column.precision
    narrow = np.dtype(f"float{precision}")
    wanted = np.array(column.thresholds or [0.0])[part.positions]
    cuts, rounded = as_cuts(wanted, precision, narrow).tolist(), precision < 64 and narrow.type
    high = float(np.finfo(narrow).max)
    low = -high
    if column.unit == "%" and column.range:  # beyond it, 20 may stand for 20%
        low, high = column.range[:2]
    is_bit, steppers = (
        column.kind in TWO_VALUED,
        [_line(one) for one in lines if len(one.positions)],
    )

    def read(value: Any) -> int:
        if type(value) not in (float, int, bool) or not low <= value <= high:
            raise LookupError
        if is_bit and value not in (0, 1):
            raise LookupError
        value = float(value)
        found = (1 << bisect_left(cuts, float(rounded(value)) if rounded else value)) - 1 << first
        for stepper in steppers:
            found |= stepper(value)
        return found

    return read


def _line(part: WantedBits) -> Reader:
    assert part.column.line
    (low, high, step), first = part.column.line, part.first
    masks = list(enumerate(step_masks(part.positions).tolist(), first))
    are_digits = part.positions.tolist() == list(range(1, 1 + part.column.line.n_digits))

    def read(value: float) -> int:
        steps = math.floor((min(max(value, low), high) - low) / step + ROUNDING)
        return steps << first if are_digits else sum(1 << at for at, mask in masks if steps & mask)

    return read


def _date(parts: Sequence[WantedBits]) -> Reader:
    readers = [
        (one.column.part, _category(one) if one.column.part in CALENDAR else _number(one))
        for one in parts
    ]

    def read(value: Any) -> int:
        moment = iso_date(value) if type(value) is str else value
        if type(moment) is not datetime or moment.tzinfo or value in parts[0].column.missing_words:
            raise LookupError
        values = {
            MOMENT: -((_EPOCH - moment) // _SECOND),
            "month": CALENDAR["month"][moment.month - 1],
            "weekday": CALENDAR["weekday"][moment.weekday()],
            "hour": moment.hour,
        }
        return sum(reader(values[part]) for part, reader in readers)

    return read
