"""Numbers and Booleans: where to cut a column, and how values are compared with the cuts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.categories import MANY_CATEGORIES, category_column
from tsetlinkit._booleanize.cells import Cells, Numbers
from tsetlinkit._booleanize.column_kind import (
    ColumnCounts,
    ColumnKind,
    Columns,
    InputColumn,
    Limits,
    WantedBits,
    check_agreement,
    n_kept,
)
from tsetlinkit._booleanize.summaries import ValueCounts
from tsetlinkit._booleanize.unseen import UnseenValues, not_bits
from tsetlinkit._model.columns import TWO_VALUED, Column, Range
from tsetlinkit._tables.column_types import Spellings

_LEEWAY = 0.25
"""A cut may move by this fraction of a bin to land on a rounder number."""
_EXACT = Context(prec=700)
"""Enough digits for the sum of any two floats."""
_LEAST_TAIL = 4
_LANDMARKS, _STANDS_OUT = 4, 4
"""How many codes a column may have, and how many times as common as other values they are."""
_FEWEST_IN_TRAINING = 20
_SMALLEST = 0.02
_LARGEST = 1e300


class NumberKind(ColumnKind):
    """A bit `x > t` for each threshold. A column of 0 and 1 is one bit as it stands.

    Any further parts are the number's lines, whose value is their steps.
    """

    holds = "numbers"

    def count(self, source: InputColumn, cells: Cells, *, exactly: bool) -> list[Any]:
        assert isinstance(cells, Numbers)
        counts = ValueCounts.of(cells.filled())
        return [counts if exactly else bounded(counts, source.limits)]

    def columns(
        self, source: InputColumn, counts: ColumnCounts, spellings: Spellings
    ) -> list[Column]:
        name, limits, boolean = source.name, source.limits, source.value_type == "boolean"
        return [
            number_column(
                name, counts.values[0], limits, boolean=boolean, has_missing=counts.has_missing
            )
        ]

    def set_bits(
        self,
        bits: NDArray[np.bool_],
        parts: Sequence[WantedBits],
        cells: Cells,
        unseen: UnseenValues,
    ) -> NDArray[np.bool_]:
        part, *lines = parts
        column, values = part.column, _finite_values(part.column, cells)
        if column.kind in TWO_VALUED and not_bits(values).any():
            unseen.not_bits[column.name] = None
        if column.kind == "nonzero":
            true = (values < 0) | (values > 0)
        elif column.asks_sign:
            true = values > 0
        else:
            cuts = np.array(column.thresholds)[part.positions, None]
            true = exceeds(values, cuts, column.precision)
        bits[part.first : part.values_end] = true
        for one in lines:
            assert one.column.line
            if len(one.positions):
                bits[one.first : one.values_end] = one.column.line.bits(values, one.positions)
        return cells.missing()

    def values(self, parts: Sequence[Column], cells: Cells) -> list[NDArray[Any]]:
        values = _finite_values(parts[0], cells)
        steps = [column.line.steps(values) for column in parts if column.line]
        with np.errstate(over="ignore"):
            return [values.astype(f"float{parts[0].precision}", copy=False), *steps]

    def united(self, versions: Sequence[Columns], *, has_missing: bool) -> list[Column]:
        columns = [column for (column,) in versions]
        first, kinds = replace(columns[0], has_missing=has_missing), {one.kind for one in columns}
        if "number" not in kinds:
            return [first if len(kinds) == 1 else replace(first, kind="flag")]
        precisions = [one.precision for one in columns if not one.asks_sign]
        check_agreement(first.name, "holds", [f"float{precision}" for precision in precisions])
        cuts = tuple(sorted({cut for one in columns for cut in one.thresholds or (0.0,)}))
        seen, precision = _united_range([one.range for one in columns]), max(precisions or [64])
        return [replace(first, kind="number", thresholds=cuts, precision=precision, range=seen)]


def bounded(counts: ValueCounts, limits: Limits) -> ValueCounts:
    """A partition's numbers within a size, with the details that the thresholds need."""
    detailed = counts.detailed() if limits.choose is with_landmarks else counts
    return detailed.within(n_kept(limits.n_thresholds))


def number_column(
    name: str, value_counts: ValueCounts, limits: Limits, *, boolean: bool, has_missing: bool
) -> Column:
    values = value_counts.values
    _check_finite(name, values)
    given = limits.given.cuts_of(name, "numbers")
    if not given and _are_long_codes(values):
        counts = dict(zip(map(str, values.tolist()), value_counts.counts.tolist(), strict=True))
        return category_column(name, counts, limits, has_missing=has_missing)
    if not given and ((values == 0) | (values == 1)).all():
        return Column(name, "boolean" if boolean else "flag", has_missing=has_missing)
    thresholds = given or (limits.choose or choose_thresholds)(value_counts, limits.n_thresholds)
    precision, seen = precision_of(values.dtype), _range_of(value_counts)
    return Column(
        name, "number", thresholds, has_missing=has_missing, precision=precision, range=seen
    )


def _are_long_codes(values: NDArray[Any]) -> bool:
    """Integers that differ only in digits which no threshold can hold."""
    if values.dtype.kind not in "iu" or max(-int(values[0]), int(values[-1])) < 2**53:
        return False
    n_lost = len(values) - len(np.unique(values.astype(np.float64)))
    return n_lost > (len(values) / 2 if len(values) > MANY_CATEGORIES else 0)


def _check_finite(name: str, values: NDArray[Any]) -> None:
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError(
            f"Column {name!r} holds infinity. Replace it with a large number, or NaN for missing."
        )


def _finite_values(column: Column, cells: Cells) -> NDArray[Any]:
    assert isinstance(cells, Numbers)
    values: NDArray[Any] = np.ascontiguousarray(cells.values)
    _check_finite(column.name, values)
    return values


def choose_thresholds(
    value_counts: ValueCounts, limit: int, choose: Callable[[Any, Any], float] | None = None
) -> tuple[float, ...]:
    """At most `limit` round numbers that cut finite values into bins of about equal size."""
    distinct = value_counts.values
    if len(distinct) == 1:
        return (0.0,)  # so that an always-lit pixel is the same bit whether it holds 1 or 255
    if len(distinct) <= limit + 1:
        lows = np.arange(len(distinct) - 1)
        highs = lows + 1
    else:
        mass = np.cumsum(value_counts.capped(limit + 1))
        bins = mass * ((limit + 1) / mass[-1])
        cuts = np.arange(1, limit + 1)
        # The gaps between values within the leeway of a cut, or failing that the nearest gap.
        nearest = np.searchsorted((bins[:-2] + bins[1:-1]) / 2, cuts)
        lows = np.minimum(np.searchsorted(bins, cuts - _LEEWAY), nearest)
        highs = np.maximum(np.searchsorted(bins, cuts + _LEEWAY), nearest + 1)
    found = (
        (choose or roundest)(distinct[low], distinct[high])
        for low, high in zip(lows, highs, strict=True)
    )
    return tuple(sorted(set(found)))


def with_landmarks(value_counts: ValueCounts, limit: int) -> tuple[float, ...]:
    """Those of `choose_thresholds`, and more where a few rows may differ from all others: ever
    further out in each tail, around values that stand out as codes do, and in the widest gaps."""
    cuts = np.array(choose_thresholds(value_counts, limit))
    values, counts, n_rows = value_counts.values, value_counts.counts, value_counts.counts.sum()
    if len(values) <= limit + 1:
        return tuple(cuts.tolist())
    below = np.cumsum(counts)[:-1]
    sizes = _LEAST_TAIL * 2.0 ** np.arange(math.log2(max(n_rows / limit / _LEAST_TAIL, 1)))
    spans = [
        (np.searchsorted(below, low), np.searchsorted(below, high, "right"))
        for size in sizes
        for low, high in ((size, 1.5 * size), (n_rows - 1.5 * size, n_rows - size))
    ]
    counts = counts if value_counts.repeats is None else value_counts.repeats
    usual = max(_LEAST_TAIL, _STANDS_OUT * np.median(counts))
    codes = [at for at in np.argsort(-counts, kind="stable")[:_LANDMARKS] if counts[at] >= usual]
    widths = np.diff(values.astype(np.float64) / 2)
    middle = np.ptp(values[len(values) // 4 : 3 * len(values) // 4 + 1].astype(np.float64) / 2)
    gaps = [at for at in np.argsort(-widths, kind="stable")[:2] if widths[at] > middle]
    spans += [(at, at + 1) for at in (*gaps, *codes, *(code - 1 for code in codes))]
    for low, high in np.array(spans, dtype=np.intp).reshape(-1, 2).tolist():
        low = min(max(low, 0), len(values) - 2)
        ends = values[[low, min(max(high, low + 1), len(values) - 1)]]
        if not (
            (ends[0] <= cuts.astype(ends.dtype if ends.dtype.kind == "f" else float))
            & (cuts < ends[1])
        ).any():
            cuts = np.append(cuts, [roundest(*ends)])
    return tuple(np.unique(cuts).tolist())


def roundest(low: np.number[Any], high: np.number[Any]) -> float:
    """The number with the fewest digits in [low, high), and of those the most central."""
    start, end = Decimal(str(low)), Decimal(str(high))  # as printed: a float32 0.1 is 1/10
    if start <= 0 < end:
        return 0.0
    with localcontext(_EXACT):
        power = (end - start).adjusted() + 1
        while (first := math.ceil(start.scaleb(-power))) >= end.scaleb(-power):
            power -= 1
        last = math.ceil(end.scaleb(-power)) - 1
        middle = round((5 * (start + end)).scaleb(-power - 1))
    choice = float(f"{min(max(middle, first), last)}e{power}")
    return choice if choice < high else float(low)


def precision_of(dtype: np.dtype[Any]) -> int:
    """The bits of the floats in which values of this type are compared."""
    return min(8 * dtype.itemsize, 64) if dtype.kind == "f" else 64


def as_cuts(thresholds: Any, precision: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Thresholds in the type in which `above` is to compare values of `dtype` with them.

    That is the narrower of two precisions: a float32 0.1 is not above 0.1 once widened.
    """
    with np.errstate(over="ignore"):
        cuts = np.array(thresholds, dtype=f"float{min(precision_of(dtype), precision)}")
    if dtype.itemsize == 1:  # any float holds these exactly, and small integers compare faster
        return np.asarray(np.floor(cuts).clip(-256, 256), dtype=np.int16)
    return cuts


def above(values: NDArray[Any], cuts: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != cuts.dtype and cuts.dtype.kind == "f":
        with np.errstate(over="ignore"):
            values = values.astype(cuts.dtype)
    return values > cuts


def exceeds(values: NDArray[Any], thresholds: Any, precision: int) -> NDArray[np.bool_]:
    return above(values, as_cuts(thresholds, precision, values.dtype))


def _range_of(value_counts: ValueCounts) -> Range | None:
    """Its ends are rounded outwards, so that a model file does not quote a row."""
    values, n = value_counts.values.astype(np.float64), int(value_counts.counts.sum())
    low, high = float(values[0]), float(values[-1])
    if len(values) <= 2 or n < _FEWEST_IN_TRAINING or not 1 / _LARGEST < high - low < _LARGEST:
        return None
    order = np.argsort(sizes := abs(values[values != 0]))
    below = np.cumsum(value_counts.counts[values != 0][order])
    small = sizes[order][np.searchsorted(below, _SMALLEST * below[-1])]
    ends = _rounded(low, high - low, math.floor), _rounded(high, high - low, math.ceil)
    return Range(*ends, 2.0 ** math.floor(math.log2(small)), n, not (values % 1).any())


def _rounded(value: float, width: float, direction: Any) -> float:
    power = math.floor(math.log10(width)) - 1
    return float(f"{direction(value / 10.0**power)}e{power}")


def _united_range(ranges: Sequence[Range | None]) -> Range | None:
    if not all(ranges):
        return None
    low, high, small, n, whole = zip(*filter(None, ranges), strict=True)
    return Range(min(low), max(high), min(small), sum(n), all(whole))
