"""The changes to one cell that a model can tell apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, Words, pack
from tsetlinkit._base.errors import InputError
from tsetlinkit._explain.model import Model
from tsetlinkit._model.columns import BLANK, MOMENT, Column, moment_text, number_text
from tsetlinkit._model.conditions import Condition

_MOST_EDIT_BITS = 1 << 30


@dataclass(frozen=True)
class Edit:
    column: int
    value: Any
    condition: Condition
    distance: float
    """From 0 to 1: the share of a number's thresholds that it crosses, else 1."""
    flips: Words
    """The bits that it changes: (2, words), the true ones and the unknown ones."""

    def title(self, model: Model) -> str:
        return model.columns[self.column].title


def edits_of(model: Model, row: Bits, allowed: set[str]) -> list[Edit]:
    """A word or a part of a date changes on its own. Other empty cells can be filled."""
    literals, n_bits = row.literals()[0], row.n_bits
    now = np.stack([literals[:n_bits], ~(literals[:n_bits] | literals[n_bits:])])
    used = np.isin(np.arange(n_bits), model.voter.literals.items % n_bits)
    vocabulary, edits = model.vocabulary, []
    is_allowed = np.array([name in allowed for name in model.inputs])[model.literal_inputs[:n_bits]]
    if (n_open := np.count_nonzero(used & is_allowed)) * n_bits > _MOST_EDIT_BITS:
        raise InputError(
            f"The rules read {n_open:,} of {n_bits:,} bits, too many for a counterfactual. "
            f"Name up to {_MOST_EDIT_BITS // n_bits:,} that may change in columns=."
        )
    firsts = zip(model.columns, model.first_bits, strict=False)
    blank = {column.name for column, first in firsts if column.part == BLANK and now[0, first]}
    for at, column in enumerate(model.columns):
        if column.part == BLANK or column.name in blank:
            continue
        span = slice(model.first_bits[at], model.first_bits[at + 1])
        n, empty = column.n_value_bits, bool(now[1, span].any())
        if column.name not in allowed or not n or not used[span].any() or (empty and column.part):
            continue
        for pattern, literal, value, distance in _options(
            column, now[0, span][:n], used[span][:n], empty
        ):
            after = now.copy()
            after[:, span] = False
            after[0, span][:n] = pattern
            position = span.start + literal % n + n_bits * (literal >= n)
            (condition,) = vocabulary.conditions([position]) or (Condition(column.name),)
            edits.append(Edit(at, value, condition, distance, pack(after ^ now)))
    return edits


def _options(
    column: Column, now: NDArray[np.bool_], used: NDArray[np.bool_], empty: bool
) -> Iterator[tuple[NDArray[np.bool_], int, Any, float]]:
    """The new bits, the literal that describes them, an example value, and the distance."""
    n = len(now)
    bits = np.arange(n)
    if column.kind == "category":
        for bit, category in enumerate(column.categories):
            if category is not None and not now[bit]:
                yield bits == bit, bit, category, 1.0
        return
    level = int(now.sum())
    for bit in np.flatnonzero(used if used.any() else bits == 0).tolist():
        if bit >= level:
            yield bits <= bit, bit, _value(column, bit, above=True), (bit + 1 - level) / n
        if bit < level or empty:
            yield bits < bit, n + bit, _value(column, bit, above=False), abs(level - bit) / n


def _value(column: Column, bit: int, *, above: bool) -> Any:
    """The threshold itself, or the next number above it with as many decimals that will do."""
    if column.kind != "number":
        return above if column.kind in ("boolean", "word") else int(above)
    threshold = column.thresholds[bit]
    if column.part == MOMENT:
        return pd.Timestamp(moment_text(threshold + above))
    if column.is_duration:
        return pd.Timedelta(seconds=threshold + above * (1 if threshold % 1 == 0 else 1e-6))
    value = Decimal(number_text(threshold))
    if above:
        step = Decimal(1).scaleb(min(0, int(value.as_tuple().exponent)))
        while any(
            value + step > Decimal(number_text(t)) for t in column.thresholds[bit + 1 : bit + 2]
        ):
            step /= 10
        value += step
    return int(value) if value == value.to_integral_value() else float(value)
