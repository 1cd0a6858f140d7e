"""The bits of one input column, whatever its cells are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes, Numbers, matches
from tsetlinkit._booleanize.dates import date_parts
from tsetlinkit._booleanize.fitting import check_finite
from tsetlinkit._booleanize.matrices import exceeds
from tsetlinkit._booleanize.surprises import TWO_VALUED, Surprises, not_bits
from tsetlinkit._booleanize.texts import like_training
from tsetlinkit._booleanize.words import as_text, has_one_i, word_places
from tsetlinkit._model.columns import BLANK, Column

_MOST_NOTED = 100_000
"""New categories of a column. Those of a table that is read in chunks might not fit in memory."""


@dataclass(frozen=True)
class WantedBits:
    """A column, and which of its bits are wanted."""

    column: Column
    positions: NDArray[np.intp]
    """Among the bits of its value."""
    first: int
    """Where those go in the output. Its bit `is missing` follows, if that is wanted."""
    with_gap: bool

    @property
    def values_end(self) -> int:
        return self.first + len(self.positions)


def set_value_bits(
    bits: NDArray[np.bool_], parts: Sequence[WantedBits], cells: Cells, surprises: Surprises
) -> NDArray[np.bool_]:
    """Fill in `bits`, (bits, rows), and return the empty cells whose bits are unknown.

    The cells are checked alike whether or not any of their bits is wanted.
    """
    first = parts[0].column
    cells = like_training(first, cells)
    if first.kind == "word":
        text = as_text(cells)
        if wanted := [part for part in parts if len(part.positions)]:
            sought, places = [part.column.part for part in wanted], [part.first for part in wanted]
            rows, words = word_places(sought, text, one_i=has_one_i(p.column for p in parts))
            bits[np.array(places)[words], rows] = True
            if BLANK in sought:
                bits[places[sought.index(BLANK)]] = text.missing()
        return text.missing() & first.can_be_unknown
    values: Sequence[Cells] = [cells]
    if first.is_date and isinstance(cells, Datetimes):
        values = date_parts([part.column for part in parts], cells)
    for part, own in zip(parts, values, strict=True):
        read = _category_bits if part.column.kind == "category" else _number_bits
        bits[part.first : part.values_end] = read(part.column, part.positions, own, surprises)
    return values[0].missing()


def values_of(parts: Sequence[Column], cells: Cells) -> list[NDArray[Any]]:
    """Of the columns that one input of numbers, categories or dates gave: each cell's number, or
    the position of its category. NaN where it is missing."""
    cells = like_training(parts[0], cells)
    own = date_parts(parts, cells) if parts[0].is_date and isinstance(cells, Datetimes) else [cells]
    values = []
    for column, part in zip(parts, own, strict=True):
        if column.kind == "category":
            places = _places_of_cells(column, part, Surprises())
            values.append(np.where(places < 0, np.nan, places))
            continue
        with np.errstate(over="ignore"):
            values.append(_numbers(column, part).astype(f"float{column.precision}", copy=False))
    return values


def _numbers(column: Column, cells: Cells) -> NDArray[Any]:
    assert isinstance(cells, Numbers)
    values: NDArray[Any] = np.ascontiguousarray(cells.values)
    check_finite(column.name, values)
    return values


def _number_bits(
    column: Column, positions: NDArray[np.intp], cells: Cells, surprises: Surprises
) -> NDArray[np.bool_]:
    values = _numbers(column, cells)
    if column.kind == "nonzero":
        return (values < 0) | (values > 0)
    if column.kind in TWO_VALUED and not_bits(values).any():
        surprises.not_bits[column.name] = None
    if column.asks_sign:
        return values > 0
    return exceeds(values, np.array(column.thresholds)[positions, None], column.precision)


def _category_bits(
    column: Column, positions: NDArray[np.intp], cells: Cells, surprises: Surprises
) -> NDArray[np.bool_]:
    found: NDArray[np.bool_]
    found = _places_of_cells(column, cells, surprises) == positions.astype(np.int32)[:, None]
    return found


def _places_of_cells(column: Column, cells: Cells, surprises: Surprises) -> NDArray[np.int32]:
    if not isinstance(cells, Categories):
        cells = cells.as_categories()
    if len(cells.levels) > len(cells.codes):
        cells = cells.trimmed()
    return _places(column, cells, surprises).take(cells.codes)


def _places(column: Column, cells: Categories, surprises: Surprises) -> NDArray[np.int32]:
    """The bit that each level sets, or -1; and last -1, for an empty cell."""
    positions = {category: at for at, category in enumerate(column.categories)}
    levels = cells.levels
    if new := [at for at, level in enumerate(levels) if level not in positions]:
        counts = cells.counts()
        known = _respelt(column, [levels[at] for at in new if counts[at]], surprises)
        levels = tuple(level and known.get(level, level) for level in levels)
    other = positions.get(None, -1)
    return np.array([*(positions.get(level, other) for level in levels), -1], dtype=np.int32)


def _respelt(column: Column, new: list[str], surprises: Surprises) -> dict[str, str]:
    """The new levels that are categories in another spelling. The others are noted."""
    known: dict[str, str] = {}
    if new and not column.case_matters:
        known = matches(new, [name for name in column.categories if name is not None])
        new = [level for level in new if level not in known]
    if new and column.was_empty and not column.categories:
        surprises.filled[column.name] = None
    if new and not column.has_other_categories:
        noted = surprises.categories.setdefault(column.title, {})
        noted.update(dict.fromkeys(new if len(noted) < _MOST_NOTED else ()))
    return known
