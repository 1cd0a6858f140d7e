"""The smallest change to a row that flips its prediction."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, Bits, Words, pack
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import real
from tsetlinkit._base.text import printable
from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes, Numbers, like_training
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._booleanize.numbers import exceeds
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain import named_inputs
from tsetlinkit._model.calibration import per_class
from tsetlinkit._model.columns import (
    BLANK,
    MOMENT,
    ONE_BIT_KINDS,
    Column,
    Line,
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
_LANDMARKS, _FINE_VALUES = 50, 2000
"""The most values of a line to search among, and then to choose the nearest from."""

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
    condition: str
    distance: float
    """From 0 to 1: the fraction of a number's thresholds or lines that it crosses, else 1."""
    flips: Words
    """The bits that it changes: (2, words), the true ones and the unknown ones."""


def smallest_change(
    model: Model, engine: Engine, table: Table, bits: AnyBits, to: Any, columns: Any
) -> Counterfactual | None:
    """Tries all changes of one cell, then of two, and so on."""
    row = bits.packed()
    test_goal = _goal_test(model, engine.class_sums(model.clauses, row), to)
    allowed = model.input_names if columns is None else named_inputs(model, columns)
    edits = _edits_of(model, table, row, set(allowed))
    unknown = np.zeros_like(row.true) if row.unknown is None else row.unknown
    start = np.concatenate([row.true, unknown])
    flips = np.array([edit.flips for edit in edits], dtype=np.uint64).reshape(-1, *start.shape)
    owners = np.array([edit.column for edit in edits], dtype=np.intp)
    distances = np.array([edit.distance for edit in edits])
    cost = len(model.clauses.literals.items) + row.n_bits
    room = int(min(_MOST_ROWS, _WORK_PER_SIZE // cost, _MOST_WORDS // start.size))

    def sums_of(words: Words) -> NDArray[np.int64]:
        rows = Bits(words[:, 0].copy(), row.n_bits, words[:, 1].copy())
        return engine.class_sums(model.clauses, rows)

    chosen, complete, minimal = np.zeros((1, 0), dtype=np.intp), True, True
    while len(chosen) and chosen.shape[1] <= _MOST_EDITS:
        words = np.repeat(start[None], len(chosen), axis=0)
        for edit in chosen.T:
            words ^= flips[edit]
        met, nearness = test_goal(sums_of(words))
        if met.any():
            best = np.where(met, distances[chosen].sum(axis=1), np.inf).argmin()
            made = [edits[edit] for edit in chosen[best]]
            after = words[best]
            for at, edit in enumerate(made):  # a line may reach the goal with less of a change
                nearer = [*_nearer_edits(model, table, row, edit), edit]
                tried = after ^ edit.flips ^ np.array([one.flips for one in nearer])
                first = int(test_goal(sums_of(tried))[0].argmax())
                made[at], after = nearer[first], tried[first]
            changes = {model.columns[edit.column].title: edit.value for edit in made}
            prediction = model.predict(sums_of(after[None])).tolist()[0]
            conditions = tuple(edit.condition for edit in made)
            cells = (_cell_text(model, table, model.columns[edit.column]) for edit in made)
            now = tuple(dict.fromkeys(filter(None, cells)))
            return Counterfactual(changes, prediction, minimal, conditions, now)
        minimal = complete
        chosen, complete = _grown(chosen, nearness, owners, room, complete=complete)
    return None


def _cells(model: Model, row: Table, column: Column) -> Cells:
    names = row.names if row.names and column.name in row.names else model.input_names
    return like_training(column, row.column(names.index(column.name)))


def _cell_text(model: Model, row: Table, column: Column) -> str:
    name, cells = name_text(column.name), _cells(model, row, column)
    if cells.missing()[0]:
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


def _goal_test(model: Model, start: NDArray[np.int64], to: Any) -> GoalTest:
    if model.task.is_regression:
        real("for a regressor: the value to reach", lambda _: True).check("to", to)
        if model.task.link == "log" and to <= 0:
            raise InputError(
                f"This model predicts only values above 0, so no change reaches {to}. Give a "
                "value in the target's units, not a logarithm."
            )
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


def _edits_of(model: Model, table: Table, row: Bits, allowed: set[str]) -> list[Edit]:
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
    sloping = {name for name, _ in model.lines.values()}
    for at, column in enumerate(model.columns):
        if column.part == BLANK or column.name in blank or column.line:
            continue
        if column.name in sloping and column.name in allowed:
            edits += _edits_to(model, table, row, at, _landmarks(model, at, used[firsts[at] :]))
            continue
        span = slice(firsts[at], firsts[at + 1])
        n, empty = column.n_value_bits, bool(now[1, span].any())
        if column.name not in allowed or not n or not used[span].any():
            continue
        if column.fill is not None:
            empty = bool(_cells(model, table, column).missing()[0])
        if empty and column.part:
            continue
        for pattern, literal, value, distance in _options(
            column, now[0, span][:n], used[span][:n], empty
        ):
            after = now.copy()
            after[:, span] = False
            after[0, span][:n] = pattern
            said = [literal]
            if column.kind == "number" and (empty or model.is_unlimited):
                # One bound would not tell how far the prediction holds.
                said = np.flatnonzero(used[span][:n] & pattern)[-1:].tolist()
                said += (n + np.flatnonzero(used[span][:n] & ~pattern)[:1]).tolist()
            positions = [span.start + one % n + n_bits * (one >= n) for one in said or [literal]]
            (condition,) = vocabulary.conditions(positions) or (Condition(column.name),)
            edits.append(Edit(at, value, str(condition), distance, pack(after ^ now)))
    return edits


def _landmarks(model: Model, at: int, used: NDArray[np.bool_]) -> list[float]:
    """Values to try for a number with lines: both sides of its cut-offs, and some on each line."""
    column = model.columns[at]
    cuts = np.flatnonzero(used[: column.n_value_bits]).tolist()
    values = {_value(column, bit, above=above) for bit in cuts for above in (False, True)}
    for name, line in model.lines.values():
        values.update(_along(line, _LANDMARKS) if name == column.name else ())
    return sorted(values)


def _nearer_edits(model: Model, table: Table, row: Bits, edit: Edit) -> list[Edit]:
    """Of a number with lines, those between its value and the edit's, the nearest first."""
    column = model.columns[edit.column]
    lines = [line for name, line in model.lines.values() if name == column.name]
    values = sorted({value for line in lines for value in _along(line, _FINE_VALUES)})
    edits = _edits_to(model, table, row, edit.column, values) if values else []
    return sorted((one for one in edits if one.distance < edit.distance), key=lambda e: e.distance)


def _along(line: Line, at_most: int) -> list[float]:
    """Its ends, and between them the multiples of a power of ten."""
    power = math.ceil(math.log10(max(line.step, (line.high - line.low) / at_most)) - 1e-9)
    inner = range(math.ceil(line.low / 10.0**power), math.floor(line.high / 10.0**power) + 1)
    values = [line.low, *(float(f"{n}e{power}") for n in inner), line.high]
    return [int(value) if line.step >= 1 else value for value in values]


def _edits_to(model: Model, table: Table, row: Bits, at: int, values: list[float]) -> list[Edit]:
    """Of a number with lines. An empty cell is nearest to the middle of them."""
    column, numbers = model.columns[at], np.array(values, dtype=np.float64)
    lines = [one.line for one in model.columns if one.line and one.name == column.name]
    cuts = np.array(column.thresholds)[:, None]
    bits = np.vstack(
        [
            exceeds(numbers, cuts, column.precision),
            np.zeros((int(column.has_missing), len(values)), dtype=bool),
            *(line.bits(numbers, np.arange(1 + line.n_digits)) for line in lines),
        ]
    )
    first, (true, false) = first_bits(model.columns)[at], row.literals().reshape(2, -1)
    own = slice(first, first + len(bits))
    flips = np.zeros((2, len(values), row.n_bits), dtype=bool)
    flips[0, :, own], flips[1, :, own] = bits.T ^ true[own], ~(true | false)[own]
    low, high = min(line.low for line in lines), max(line.high for line in lines)
    cells = _cells(model, table, column)
    now = (low + high) / 2 if cells.missing()[0] else float(cast(Numbers, cells).values[0])
    distances = (abs(numbers - now) / (max(high, now) - min(low, now))).tolist()
    words, name = np.stack(list(map(pack, flips)), axis=1), name_text(column.name)
    return [
        Edit(at, value, f"{name} = {number_text(value)}", distance, flipped)
        for value, distance, flipped in zip(values, distances, words, strict=True)
    ]


def _options(
    column: Column, now: NDArray[np.bool_], used: NDArray[np.bool_], empty: bool
) -> Iterator[tuple[NDArray[np.bool_], int, Any, float]]:
    """The new bits, the literal that describes them, an example value, and the distance."""
    n = len(now)
    bits = np.arange(n)
    if column.kind == "category":
        for bit, category in enumerate(column.categories):
            if category is not None and (empty or not now[bit]):
                yield bits == bit, bit, category, 1.0
        return
    level = int(now.sum())
    for bit in np.flatnonzero(used if used.any() else bits == 0).tolist():
        if bit >= level or empty:
            yield bits <= bit, bit, _value(column, bit, above=True), abs(bit + 1 - level) / n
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
