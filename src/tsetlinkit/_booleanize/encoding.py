"""Turning rows into the bits that fitting chose."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import Bits, Words, empty_words, pack
from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._base.spelling import respellings
from tsetlinkit._booleanize.cells import Categories, Cells, Moments
from tsetlinkit._booleanize.dates import date_parts
from tsetlinkit._booleanize.fitting import check_finite
from tsetlinkit._booleanize.table import Table, row_chunks
from tsetlinkit._booleanize.words import as_text, word_places
from tsetlinkit._model.columns import Column, by_input


@dataclass
class _Surprises:
    """What the rows hold that training did not."""

    categories: dict[str, dict[str, None]] = field(default_factory=dict)
    gaps: dict[str, None] = field(default_factory=dict)

    def warn(self) -> None:
        sentences = []
        if self.categories:
            found = "; ".join(
                f"{name!r} has {listed(new, 3)}" for name, new in self.categories.items()
            )
            sentences.append(f"Categories not seen in training match no '=' condition: {found}.")
        if self.gaps:
            sentences.append(
                f"Training saw no missing value in {listed(self.gaps)}. "
                "Every condition on a missing value is false."
            )
        if sentences:
            warnings.warn(" ".join(sentences), DataWarning, stacklevel=3)


def encode(columns: Sequence[Column], table: Table) -> Bits:
    n_rows, n_bits = table.shape[0], sum(column.n_bits for column in columns)
    true, unknown = empty_words(n_rows, n_bits), None
    comparison = _shared_comparison(columns) if table.matrix is not None else None
    if comparison and sparse.issparse(table.matrix):
        _set_stored_bits(true, table.matrix, comparison)
        return Bits(true, n_bits)
    surprises, inputs = _Surprises(), list(by_input(columns).values())
    for rows in row_chunks(n_rows, max(n_bits, len(columns))):
        chunk = table.take(rows).densified()
        if comparison and (chunk.matrix.dtype.kind != "f" or np.isfinite(chunk.matrix).all()):
            true[rows] = pack(comparison(chunk.matrix, 0))
            continue
        true[rows], gaps = _encode_chunk(inputs, chunk, n_bits, surprises)
        if gaps is not None:
            unknown = np.zeros_like(true) if unknown is None else unknown
            unknown[rows] = gaps
    surprises.warn()
    return Bits(true, n_bits, unknown)


def _shared_comparison(columns: Sequence[Column]) -> np.ufunc | None:
    """The comparison with 0 that gives every column its only bit, if there is one."""
    if any(column.has_gaps or column.part or column.kind == "category" for column in columns):
        return None
    if all(column.kind == "nonzero" for column in columns):
        return np.not_equal
    return np.greater if all(column.thresholds in ((), (0,)) for column in columns) else None


def _set_stored_bits(words: Words, matrix: Any, comparison: np.ufunc) -> None:
    true = comparison(matrix.data, 0)
    rows = np.repeat(np.arange(len(words)), np.diff(matrix.indptr))[true]
    bits = matrix.indices[true].astype(np.uint64)
    np.bitwise_or.at(words, (rows, bits // 64), np.uint64(1) << bits % 64)


def _encode_chunk(
    inputs: Sequence[Sequence[Column]], chunk: Table, n_bits: int, surprises: _Surprises
) -> tuple[Words, Words | None]:
    true = np.zeros((chunk.shape[0], n_bits), dtype=bool, order="F")
    unknown = None
    first = 0
    for at, parts in enumerate(inputs):
        span = slice(first, first + sum(part.n_bits for part in parts))
        gap_bits = _gap_bits(parts)
        missing = _set_value_bits(true[:, span], parts, chunk.column(at), surprises)
        if missing.any():
            unknown = np.zeros_like(true) if unknown is None else unknown
            unknown[missing, span] = True
            for bit in gap_bits:
                true[:, first + bit], unknown[:, first + bit] = missing, False
            if not gap_bits:
                surprises.gaps[parts[0].name] = None
        first = span.stop
    return pack(true), None if unknown is None else pack(unknown)


def _first_bits(parts: Sequence[Column]) -> list[int]:
    return [0, *accumulate(part.n_bits for part in parts[:-1])]


def _gap_bits(parts: Sequence[Column]) -> list[int]:
    firsts = zip(parts, _first_bits(parts), strict=True)
    return [first + part.n_value_bits for part, first in firsts if part.has_gaps]


def _set_value_bits(
    bits: NDArray[np.bool_], parts: Sequence[Column], cells: Cells, surprises: _Surprises
) -> NDArray[np.bool_]:
    """Fill in the bits of one input column, and return which of its cells are empty."""
    if parts[0].kind == "word":
        text = as_text(cells)
        rows, words = word_places([part.part for part in parts], text)
        bits[rows, np.array(_first_bits(parts))[words]] = True
        return text.missing()
    values: Sequence[Cells] = date_parts(parts, cells) if parts[0].is_date else [cells]
    for part, first, own in zip(parts, _first_bits(parts), values, strict=True):
        bits[:, first : first + part.n_value_bits] = (
            _category_bits(part, own, surprises)
            if part.kind == "category"
            else _number_bits(part, own)
        )
    return values[0].missing()


def _number_bits(column: Column, cells: Cells) -> NDArray[np.bool_]:
    if isinstance(cells, Moments):
        cells = cells.as_categories()
    if isinstance(cells, Categories):
        if words := cells.words():
            was = "Booleans" if column.kind == "boolean" else "numbers"
            raise InputError(
                f"Column {column.name!r} held {was} in training but now holds text: "
                f"{listed(words, 3)}. Correct these cells or leave them empty."
            )
        cells = cells.as_numbers()
    values = cells.values[:, None]
    check_finite(column.name, values)
    if column.kind == "nonzero":
        return (values < 0) | (values > 0)
    # Compared at the column's own precision, as `frame.x > 0.1` is.
    precision = values.dtype if values.dtype.kind == "f" else np.float64
    with np.errstate(over="ignore"):
        return values > np.array(column.thresholds or (0,), dtype=precision)


def _category_bits(column: Column, cells: Cells, surprises: _Surprises) -> NDArray[np.bool_]:
    if not isinstance(cells, Categories):
        cells = cells.as_categories()
    positions = {category: at for at, category in enumerate(column.categories)}
    in_use, codes = np.unique(cells.codes, return_inverse=True)
    levels = [cells.levels[code] if code >= 0 else None for code in in_use]
    new = [level for level in levels if level is not None and level not in positions]
    if new and not column.case_matters:
        known = respellings(new, (name for name in positions if name is not None))
        levels = [level and known.get(level, level) for level in levels]
        new = [level for level in new if level not in known]
    if new and not column.has_other_categories:
        surprises.categories.setdefault(column.title, {}).update(dict.fromkeys(new))
    other = positions.get(None, -1)
    bits = np.array([-1 if level is None else positions.get(level, other) for level in levels])
    return bits[codes, None] == np.arange(len(positions))
