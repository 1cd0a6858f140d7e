"""The cut-offs and the orders of categories that the user gives for columns, by name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any, Self

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._base.limits import MAX_BITS_OF_A_COLUMN, check_limit
from tsetlinkit._base.parameters import BOOLEAN, FINITE, TEXT
from tsetlinkit._booleanize.cells import level_text, matches
from tsetlinkit._model.columns import Column
from tsetlinkit._tables.dates import iso_date, parse_duration

Order = tuple[str, ...]

_EXAMPLES = {"thresholds": "{'age': [18, 65]}", "ordered": "{'size': ['S', 'M', 'L']}"}


@dataclass(frozen=True)
class Given:
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    """Whether each column's cuts are "numbers", "dates" or "times"."""
    orders: Mapping[str, Order] = field(default_factory=dict)

    @classmethod
    def of(cls, thresholds: Any, ordered: Any) -> Self:
        cuts, kinds = {}, {}
        for name, values in _lists("thresholds", thresholds).items():
            times = [
                parse_duration(_plain(value)) if isinstance(value, str | time | timedelta) else None
                for value in values
            ]
            if all(map(FINITE.accepts, values)):
                kinds[name], own = "numbers", {float(level_text(value)) for value in values}
            elif all(times):
                kinds[name], own = "times", {one[0].total_seconds() for one in times if one}
            else:
                kinds[name], own = "dates", {_seconds(name, value) for value in values}
            cuts[name] = tuple(sorted(own))
        orders = {name: _order(name, own) for name, own in _lists("ordered", ordered).items()}
        if both := [name for name in cuts if name in orders]:
            raise InputError(f"Column {both[0]!r} has both thresholds and an order. Give it one.")
        return cls(cuts, kinds, orders)

    def __bool__(self) -> bool:
        return bool(self.cuts or self.orders)

    def check_columns(self, names: Iterable[str], *, is_sparse: bool) -> None:
        if not self:
            return
        if is_sparse and self.orders:
            raise InputError("A sparse matrix has no categories to be ordered. Pass a dense table.")
        known = dict.fromkeys(names)
        for what, wanted in ("thresholds", self.cuts), ("an order", self.orders):
            for name in (name for name in wanted if name not in known):
                cure = suggestion(name, known)
                raise InputError(f"There is no column {name!r} to give {what}. {cure}")

    def cuts_of(self, name: str, holds: str) -> tuple[float, ...]:
        """Empty if none are given."""
        self.check_kind(name, holds)
        return self.cuts.get(name, ())

    def check_kind(self, name: str, holds: str) -> None:
        """That any cuts suit a column that `holds` "categories" or one of the `kinds`."""
        if holds != (are := self.kinds.get(name, holds)):
            cure = "Give an order" if holds == "categories" else f"Give {holds}"
            raise InputError(
                f"The thresholds of {name!r} are {are}, but the column holds {holds}. {cure} "
                f"instead, or convert the column to {are}."
            )


def ordered_column(name: str, order: Order, *, has_gaps: bool) -> Column:
    return Column(name, "category", categories=order, has_gaps=has_gaps, ordered=True)


def check_within(name: str, order: Order, levels: Iterable[str]) -> None:
    outside = set(levels) - set(order)
    if outside := outside - set(matches(outside, order)):
        raise InputError(
            f"Column {name!r} holds {listed(sorted(outside), 3)}, which its order lacks: "
            f"{listed(order, 8)}. Give every value a place in the order, or leave its cells empty."
        )


def common_order(orders: Collection[Order]) -> Order:
    """The order of which all the others are a part. Empty if there is none."""
    longest = max(orders, key=len, default=())
    for order in orders:
        rest = iter(longest)
        if not all(level in rest for level in order):
            return ()
    return longest


def as_saved(setting: Any) -> Any:
    """`thresholds` or `ordered` as JSON can hold them, with the same meaning."""
    if not isinstance(setting, Mapping):
        return setting
    return {name: [_plain(value) for value in values] for name, values in setting.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, date | np.datetime64):
        return pd.Timestamp(value).isoformat()
    if isinstance(value, time | timedelta):
        return str(value)
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    return value if isinstance(value, str | int) else float(level_text(value))


def _lists(parameter: str, setting: Any) -> dict[str, list[Any]]:
    example = _EXAMPLES[parameter]
    if setting is None:
        return {}
    if not isinstance(setting, Mapping) or not all(map(TEXT.accepts, setting)):
        raise InputError(
            f"{parameter} must be a dict by column name, such as {example}, or None, not "
            f"{setting!r}. The columns of an array are named 'x0', 'x1' and so on."
        )
    for name, values in setting.items():
        is_list = isinstance(values, Sequence) and not isinstance(values, str | bytes)
        if not (is_list or getattr(values, "ndim", 0) == 1) or not len(values):
            raise InputError(
                f"{parameter} must have a list of one or more values for {name!r}, as in "
                f"{example}, not {values!r}."
            )
        check_limit(len(values), MAX_BITS_OF_A_COLUMN, f"values for {name!r}", "Give fewer.")
    return {name: list(values) for name, values in setting.items()}


def _seconds(name: str, value: Any) -> float:
    moment = iso_date(value) if isinstance(value, str) else value
    is_date = isinstance(moment, date | np.datetime64) and not pd.isna(moment)
    if not is_date or (isinstance(moment, datetime) and moment.tzinfo):
        raise InputError(
            f"The thresholds of {name!r} must be all finite numbers, all times, or all dates "
            f"without a time zone, such as '2024-12-31', but they hold {value!r}."
        )
    return float(np.datetime64(moment, "s").astype(np.int64))


def _order(name: str, values: list[Any]) -> Order:
    order: dict[str, None] = {}
    for value in values:
        if not (TEXT | FINITE | BOOLEAN).accepts(value):
            raise InputError(f"The order of {name!r} must hold texts or numbers, not {value!r}.")
        if (level := level_text(value)) in order:
            raise InputError(f"The order of {name!r} holds {level!r} twice. Give it one place.")
        order[level] = None
    return tuple(order)
