"""Rows of bits in few bytes: of a table, the number of the cell that each value falls in."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, Words, empty_words, pack
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._model.columns import Column, first_bits

_ROWS_IN_CACHE = 1 << 13


class Codes(Protocol):
    dtype: np.dtype[Any]
    width: int

    def of(self, bits: Bits) -> NDArray[Any]:
        """(rows, width)"""

    def bits(self, codes: NDArray[Any]) -> Bits: ...


def codes_for(booleanizer: Encoder) -> Codes:
    """Whichever is shorter. Columns of one bit, such as words, are best left as bits."""
    forms: list[Codes] = [_Words(booleanizer._n_bits)]
    if isinstance(booleanizer, Booleanizer):
        forms.append(_Cells(booleanizer._columns))
    return min(forms, key=lambda form: form.width * form.dtype.itemsize)


class _Words:
    """The true bits and then the unknown ones."""

    def __init__(self, n_bits: int) -> None:
        self._n_bits = n_bits
        self.dtype: np.dtype[Any] = np.dtype(np.uint64)
        self.width = 2 * empty_words(0, n_bits).shape[1]

    def of(self, bits: Bits) -> Words:
        return np.hstack([bits.true, 0 * bits.true if bits.unknown is None else bits.unknown])

    def bits(self, codes: Words) -> Bits:
        true, unknown = (part.copy() for part in np.hsplit(codes, 2))
        return Bits(true, self._n_bits, unknown if unknown.any() else None)


class _Cells:
    def __init__(self, columns: Sequence[Column]) -> None:
        *firsts, self._n_bits = first_bits(columns)
        self._columns = [
            _ColumnCells(column, first)
            for column, first in zip(columns, firsts, strict=True)
            if column.n_bits
        ]
        self.dtype: np.dtype[Any] = np.min_scalar_type(max(one.gap for one in self._columns))
        self.width = len(self._columns)

    def of(self, bits: Bits) -> NDArray[Any]:
        codes = np.empty((self.width, len(bits)), self.dtype)
        for first in range(0, len(bits), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            true = bits.true[rows].T.copy()
            unknown = None if bits.unknown is None else bits.unknown[rows].T.copy()
            for at, column in enumerate(self._columns):
                codes[at, rows] = column.cells(true, unknown)
        return codes.T

    def bits(self, codes: NDArray[Any]) -> Bits:
        true, unknown = (empty_words(len(codes), self._n_bits) for _ in range(2))
        for first in range(0, len(codes), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            by_word = np.zeros((2, *true[rows].shape[::-1]), dtype=np.uint64)
            for column, cells in zip(self._columns, codes[rows].T.copy(), strict=True):
                column.set_bits(by_word[0], by_word[1], cells)
            true[rows], unknown[rows] = by_word[0].T, by_word[1].T
        return Bits(true, self._n_bits, unknown if unknown.any() else None)


class _ColumnCells:
    """Cell k has its k-th bit as the highest true one; cell 0 has none, and the last is a gap.

    Words are (words, rows) here.
    """

    def __init__(self, column: Column, first_bit: int) -> None:
        n_values, self._is_category = column.n_value_bits, column.kind == "category"
        self._first_word, self._shift = divmod(first_bit, 64)
        self.gap, self._has_gap_bit = n_values + 1, column.has_gaps
        cell, bit = np.ogrid[: self.gap + 1, -self._shift : column.n_bits]
        is_value = (bit >= 0) & (bit < n_values)
        lit = is_value & (bit + 1 == cell if self._is_category else bit < cell)
        self._true = pack(np.where(cell == self.gap, bit == n_values, lit)).T.copy()
        self._values = pack(is_value)[0]

    def cells(self, true: Words, unknown: Words | None) -> NDArray[np.intp]:
        cells = np.zeros(true.shape[1], dtype=np.intp)
        for at, values in enumerate(self._values):
            own = true[self._first_word + at] & values
            if self._is_category:
                lit = np.flatnonzero(own)
                below = np.bitwise_count(own[lit] - np.uint64(1)).astype(np.intp)
                cells[lit] = below + 64 * at - self._shift + 1
            else:
                cells += np.bitwise_count(own)
        if self._has_gap_bit:
            cells[true[self._first_word + len(self._true) - 1] & self._true[-1, -1] > 0] = self.gap
        elif unknown is not None:
            cells[unknown[self._first_word] & self._values[0] > 0] = self.gap
        return cells

    def set_bits(self, true: Words, unknown: Words, cells: NDArray[Any]) -> None:
        gaps, places = np.flatnonzero(cells == self.gap), cells.astype(np.intp)
        for at, (words, values) in enumerate(zip(self._true, self._values, strict=True)):
            true[self._first_word + at] |= words.take(places)
            unknown[self._first_word + at, gaps] |= values
