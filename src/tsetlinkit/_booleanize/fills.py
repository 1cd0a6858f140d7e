"""Choosing what an empty cell counts as: the median of its column, or the commonest category."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._booleanize.encoding import values_of
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._model.columns import TWO_VALUED, Column, by_input

_LEAST_DIGITS, _MOST_DIGITS = 3, 17


def with_fills(booleanizer: Encoder, sample: Table, owner: str) -> Encoder:
    """A copy of a fitted booleanizer, with a `Column.fill` from these rows wherever one can be.

    `owner` is the class that messages name.
    """
    if not isinstance(booleanizer, Booleanizer):  # images have no empty cells
        return booleanizer
    booleanizer._check_columns(sample, owner)
    if sample.is_sparse:
        sample = replace(sample, matrix=sample.matrix.tocsc())  # it is read by column
    columns: list[Column] = []
    for at, parts in enumerate(by_input(booleanizer._columns).values()):
        if parts[0].kind in ("word", "nonzero") or not parts[0].n_value_bits:
            columns += parts
            continue
        for column, values in zip(parts, values_of(parts, sample.column(at)), strict=True):
            columns.append(replace(column, fill=_typical(column, values[~np.isnan(values)])))
    return copy(booleanizer)._change_bits(tuple(columns))


def _typical(column: Column, values: NDArray[Any]) -> float:
    if column.kind == "category":
        return float(np.bincount(values.astype(np.intp), minlength=1).argmax())
    if not len(values):
        return column.thresholds[len(column.thresholds) // 2] if column.thresholds else 0.0
    median = float(np.quantile(values, 0.5, method="lower"))
    if column.kind in TWO_VALUED:
        return float(median > 0)
    return median if column.is_date else _shortened(column, median)


def _shortened(column: Column, value: float) -> float:
    """With the same bits. It then reads well, and a model file does not quote a row."""
    bits = replace(column, fill=value).filled_bits
    for digits in range(_LEAST_DIGITS, _MOST_DIGITS):
        short = float(f"{value:.{digits}g}")
        if np.isfinite(short) and (replace(column, fill=short).filled_bits == bits).all():
            return short + 0.0
    return value
