"""Turning rows into the bits that fitting chose."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import Bits, Words, empty_words, pack
from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._booleanize.cells import Categories, Cells, Moments, matches
from tsetlinkit._booleanize.dates import date_parts
from tsetlinkit._booleanize.fitting import check_finite
from tsetlinkit._booleanize.packed import PackedBits
from tsetlinkit._booleanize.table import Table, row_chunks
from tsetlinkit._booleanize.words import as_text, word_places
from tsetlinkit._model.columns import Column, by_input, first_bits

_TWO_VALUED = ("flag", "boolean")
_LIT_PIXEL = 255


@dataclass
class _Surprises:
    """What the rows hold that training did not."""

    categories: dict[str, dict[str, None]] = field(default_factory=dict)
    gaps: dict[str, None] = field(default_factory=dict)
    filled: dict[str, None] = field(default_factory=dict)
    not_bits: dict[str, None] = field(default_factory=dict)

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
        if self.filled:
            sentences.append(
                f"Training saw only missing values in {listed(self.filled)}, so the values there "
                "now are not used. Train on rows that have them."
            )
        if self.not_bits:
            sentences.append(
                f"Training saw only 0 and 1 in {listed(self.not_bits)}. Other values count as 1 "
                "if above 0, and else as 0; train on rows that have them to tell them apart."
            )
        if sentences:
            warnings.warn(" ".join(sentences), DataWarning, stacklevel=3)


def encode(columns: Sequence[Column], table: Table) -> Bits:
    n_rows, n_bits = table.shape[0], sum(column.n_bits for column in columns)
    true, unknown = empty_words(n_rows, n_bits), None
    if sparse.issparse(table.matrix):
        columns = [replace(c, kind="nonzero") if c.kind in _TWO_VALUED else c for c in columns]
    comparison = None if table.matrix is None else _shared_comparison(columns, table.matrix)
    if comparison and isinstance(table.matrix, PackedBits):
        return table.matrix._bits
    if comparison and sparse.issparse(table.matrix):
        _set_stored_bits(true, table.matrix, comparison)
        return Bits(true, n_bits)
    surprises, inputs = _Surprises(), list(by_input(columns).values())
    for rows in row_chunks(n_rows, max(n_bits, len(columns))):
        chunk = table.take(rows).densified()
        if comparison:
            bits = comparison(chunk.matrix, 0)
            if _only_bits(chunk.matrix, bits) or _screen(columns, chunk.matrix, surprises):
                true[rows] = pack(bits)
                continue
        true[rows], gaps = _encode_chunk(inputs, chunk, n_bits, surprises)
        if gaps is not None:
            unknown = np.zeros_like(true) if unknown is None else unknown
            unknown[rows] = gaps
    surprises.warn()
    return Bits(true, n_bits, unknown)


def _shared_comparison(columns: Sequence[Column], matrix: Any) -> np.ufunc | None:
    """The comparison with 0 that gives every column its only bit, if there is one."""
    if any(column.has_gaps or column.part or column.kind == "category" for column in columns):
        return None
    nonzero = [column.kind == "nonzero" for column in columns]
    if all(nonzero):
        return np.not_equal
    if any(nonzero) and not (sparse.issparse(matrix) and matrix.data.min(initial=0) >= 0):
        return None
    return np.greater if all(column.thresholds in ((), (0,)) for column in columns) else None


def _only_bits(matrix: NDArray[Any], bits: NDArray[np.bool_]) -> bool:
    """In a single pass, since this is the usual case."""
    if matrix.dtype.kind == "f":
        return bool((matrix == bits).all())
    return matrix.dtype == bool or np.bitwise_or.reduce(matrix, axis=None) in (0, 1)


def _screen(columns: Sequence[Column], matrix: NDArray[Any], surprises: _Surprises) -> bool:
    """Note the flags that hold other values. False if there are gaps or infinities to handle."""
    if matrix.dtype.kind == "f" and not np.isfinite(matrix).all():
        return False
    for at in np.flatnonzero(_not_bits(matrix).any(axis=0)).tolist():
        if columns[at].kind in _TWO_VALUED:
            surprises.not_bits[columns[at].name] = None
    return True


def _not_bits(values: NDArray[Any]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = (values != 0) & (values != 1) & (values != np.uint8(_LIT_PIXEL))
    return found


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


def _gap_bits(parts: Sequence[Column]) -> list[int]:
    firsts = zip(parts, first_bits(parts)[:-1], strict=True)
    return [first + part.n_value_bits for part, first in firsts if part.has_gaps]


def _set_value_bits(
    bits: NDArray[np.bool_], parts: Sequence[Column], cells: Cells, surprises: _Surprises
) -> NDArray[np.bool_]:
    """Fill in the bits of one input column, and return which of its cells are empty."""
    if parts[0].kind == "word":
        text = as_text(cells)
        rows, words = word_places([part.part for part in parts], text)
        bits[rows, np.array(first_bits(parts)[:-1])[words]] = True
        return text.missing()
    values: Sequence[Cells] = date_parts(parts, cells) if parts[0].is_date else [cells]
    for part, first, own in zip(parts, first_bits(parts)[:-1], values, strict=True):
        bits[:, first : first + part.n_value_bits] = (
            _category_bits(part, own, surprises)
            if part.kind == "category"
            else _number_bits(part, own, surprises)
        )
    return values[0].missing()


def _number_bits(column: Column, cells: Cells, surprises: _Surprises) -> NDArray[np.bool_]:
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
    if column.kind in _TWO_VALUED and _not_bits(values[~cells.missing()]).any():
        surprises.not_bits[column.name] = None
    if column.thresholds in ((), (0,)):
        return values > 0
    # Compared in the narrower of two precisions: a float32 0.1 is not above 0.1 once widened.
    given = 8 * values.itemsize if values.dtype.kind == "f" else 64
    precision = np.dtype(f"float{min(given, column.precision)}")
    with np.errstate(over="ignore"):
        return values.astype(precision, copy=False) > np.array(column.thresholds, dtype=precision)


def _category_bits(column: Column, cells: Cells, surprises: _Surprises) -> NDArray[np.bool_]:
    if not isinstance(cells, Categories):
        cells = cells.as_categories()
    positions = {category: at for at, category in enumerate(column.categories)}
    in_use, codes = np.unique(cells.codes, return_inverse=True)
    levels = [cells.levels[code] if code >= 0 else None for code in in_use]
    new = [level for level in levels if level is not None and level not in positions]
    if new and not column.case_matters:
        known = matches(new, [name for name in positions if name is not None])
        levels = [level and known.get(level, level) for level in levels]
        new = [level for level in new if level not in known]
    if new and column.was_empty and not positions:
        surprises.filled[column.name] = None
    if new and not column.has_other_categories:
        surprises.categories.setdefault(column.title, {}).update(dict.fromkeys(new))
    other = positions.get(None, -1)
    bits = np.array([-1 if level is None else positions.get(level, other) for level in levels])
    return bits[codes, None] == np.arange(len(positions))
