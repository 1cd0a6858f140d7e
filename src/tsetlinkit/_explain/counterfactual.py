"""The smallest change to a row that flips its prediction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, Bits, SparseBits, Words, pack
from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.parameters import as_list, real
from tsetlinkit._base.text import printable
from tsetlinkit._booleanize.cells import Categories, Datetimes, like_training
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.calibration import per_class
from tsetlinkit._model.columns import (
    BLANK,
    MOMENT,
    ONE_BIT_KINDS,
    Column,
    duration_text,
    first_bits,
    moment_text,
    number_text,
)
from tsetlinkit._model.conditions import Condition, Vocabulary, category_text, name_text
from tsetlinkit._model.model import Model

_WORK_PER_SIZE = 2e10
"""Rows times literals."""
_MOST_WORDS = 20_000_000
_MOST_ROWS = 500_000
_MOST_EDIT_BITS = 1 << 30
_MOST_EDITS = 12

GoalTest = Callable[[NDArray[np.int64]], tuple[NDArray[np.bool_], NDArray[np.float64]]]
"""From sums: whether the goal is met, and how near it is."""


@dataclass(frozen=True)
class Counterfactual:
    changes: dict[str, Any]
    """New values by column. A word or a part of a date goes by its title, such as `month(day)`."""
    prediction: Any
    """After the changes."""
    minimal: bool
    """Whether every change of fewer cells was ruled out. A large search follows the best leads."""
    _conditions: tuple[str, ...] = field(repr=False)
    _cells: tuple[str, ...] = field(default=(), repr=False)
    """What the row holds now, where the conditions do not tell."""

    def __str__(self) -> str:
        outcome = (
            f"{self.prediction:.6g}" if isinstance(self.prediction, float) else self.prediction
        )
        change = " AND ".join(self._conditions) or "no change"
        doubt = "" if self.minimal else " (a smaller change may exist)"
        now = f" (currently {', '.join(self._cells)})" * bool(self._cells)
        return printable(f"With {change}, the prediction is {outcome}{now}{doubt}")


@dataclass(frozen=True)
class Edit:
    """A change to one cell that the model can tell apart."""

    column: int
    value: Any
    condition: Condition
    distance: float
    """From 0 to 1: the fraction of a number's thresholds that it crosses, else 1."""
    flips: Words
    """The bits that it changes: (2, words), the true ones and the unknown ones."""


def smallest_change(
    model: Model, engine: Engine, table: Table, bits: AnyBits, to: Any, columns: Any
) -> Counterfactual | None:
    """Tries all changes of one cell, then of two, and so on."""
    row = bits.packed() if isinstance(bits, SparseBits) else bits
    test_goal = _goal_test(model, engine.class_sums(model.clauses, row), to)
    edits = _edits_of(model, row, _allowed(model, columns))
    unknown = np.zeros_like(row.true) if row.unknown is None else row.unknown
    start = np.concatenate([row.true, unknown])
    flips = np.array([edit.flips for edit in edits], dtype=np.uint64).reshape(-1, *start.shape)
    owners = np.array([edit.column for edit in edits], dtype=np.intp)
    distances = np.array([edit.distance for edit in edits])
    cost = len(model.clauses.literals.items) + row.n_bits
    room = int(min(_MOST_ROWS, _WORK_PER_SIZE // cost, _MOST_WORDS // start.size))
    chosen, complete, minimal = np.zeros((1, 0), dtype=np.intp), True, True
    while len(chosen) and chosen.shape[1] <= _MOST_EDITS:
        words = np.repeat(start[None], len(chosen), axis=0)
        for edit in chosen.T:
            words ^= flips[edit]
        sums = engine.class_sums(
            model.clauses, Bits(words[:, 0].copy(), row.n_bits, words[:, 1].copy())
        )
        met, nearness = test_goal(sums)
        if met.any():
            best = np.where(met, distances[chosen].sum(axis=1), np.inf).argmin()
            made = [edits[edit] for edit in chosen[best]]
            changes = {model.columns[edit.column].title: edit.value for edit in made}
            prediction = model.predict(sums[[best]]).tolist()[0]
            conditions = tuple(str(edit.condition) for edit in made)
            cells = (_cell_text(model, table, model.columns[edit.column]) for edit in made)
            now = tuple(dict.fromkeys(filter(None, cells)))
            return Counterfactual(changes, prediction, minimal, conditions, now)
        minimal = complete
        chosen, complete = _grown(chosen, nearness, owners, room, complete=complete)
    return None


def _cell_text(model: Model, row: Table, column: Column) -> str:
    names = row.names if row.names and column.name in row.names else model.input_names
    name, cells = name_text(column.name), row.column(names.index(column.name))
    if (cells := like_training(column, cells)).missing()[0]:
        return f"{name} is missing"
    if column.kind in ONE_BIT_KINDS:
        return ""
    if isinstance(cells, Categories):
        return f"{name} = {category_text(cells.levels[cells.codes[0]])}"
    if isinstance(cells, Datetimes):
        moment = cells.on_clock(column.zone, column.name)[0].astype("datetime64[s]")
        return f"{name} = {moment_text(moment.astype(np.int64))}"
    if column.is_duration:
        return f"{name} = {duration_text(cells.values[0])}"
    return f"{name} = {str(cells.values[0]).removesuffix('.0')}"


def _grown(
    chosen: NDArray[np.intp],
    nearness: NDArray[np.float64],
    owners: NDArray[np.intp],
    room: int,
    *,
    complete: bool,
) -> tuple[NDArray[np.intp], bool]:
    """Every set with one more edit if there is room for them, else those of the nearest sets."""
    last = owners[chosen[:, -1]] if chosen.size else np.full(len(chosen), -1)
    firsts = np.searchsorted(owners, last, side="right")
    counts = len(owners) - firsts
    if complete and counts.sum() <= room:
        added = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - firsts, counts)
        return np.column_stack([np.repeat(chosen, counts, axis=0), added]), True
    leads = chosen[np.argsort(-nearness, kind="stable")[: max(1, room // 10 // len(owners))]]
    lead, added = np.nonzero((owners[leads][:, :, None] != owners).all(axis=1))
    return np.unique(np.sort(np.column_stack([leads[lead], added])), axis=0), False


def _allowed(model: Model, columns: Any) -> set[str]:
    known = set(model.input_names)
    if columns is None:
        return known
    for name in (names := as_list(columns)):
        if not isinstance(name, str) or name not in known:
            raise InputError(
                f"There is no column {name!r}. {suggestion(str(name), model.input_names)}"
            )
    return set(names)


def _goal_test(model: Model, start: NDArray[np.int64], to: Any) -> GoalTest:
    if model.task.is_regression:
        real("for a regressor: the value to reach", lambda _: True).check("to", to)
        direction = np.sign(to - model.predict(start)[0])

        def towards_value(sums: NDArray[np.int64]) -> Any:
            return direction * (model.predict(sums) - to) >= 0, direction * sums[:, 0]

        return towards_value

    positions = np.arange(len(model.task.classes))
    if to is None:
        wanted = positions != model.predict_encoded(start)[0]
    else:
        wanted = positions == model.task.position_of(to)

    def towards_class(sums: NDArray[np.int64]) -> Any:
        each = per_class(sums)
        lead = each[:, wanted].max(axis=1) - each[:, ~wanted].max(axis=1)
        return wanted[model.predict_encoded(sums)], lead

    return towards_class


def _edits_of(model: Model, row: Bits, allowed: set[str]) -> list[Edit]:
    """A word or a part of a date changes on its own. Other empty cells can be filled."""
    literals, n_bits = row.literals()[0], row.n_bits
    now = np.stack([literals[:n_bits], ~(literals[:n_bits] | literals[n_bits:])])
    used = np.isin(np.arange(n_bits), model.clauses.literals.items % n_bits)
    vocabulary, firsts, edits = Vocabulary(model.columns), first_bits(model.columns), []
    is_allowed = np.repeat([column.name in allowed for column in model.columns], np.diff(firsts))
    if (n_open := np.count_nonzero(used & is_allowed)) * n_bits > _MOST_EDIT_BITS:
        raise InputError(
            f"The rules read {n_open:,} of {n_bits:,} bits, too many for a counterfactual. "
            f"Name up to {_MOST_EDIT_BITS // n_bits:,} that may change in columns=."
        )
    starts = zip(model.columns, firsts, strict=False)
    blank = {column.name for column, first in starts if column.part == BLANK and now[0, first]}
    for at, column in enumerate(model.columns):
        if column.part == BLANK or column.name in blank:
            continue
        span = slice(firsts[at], firsts[at + 1])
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
