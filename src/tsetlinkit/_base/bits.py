"""Rows of bits: packed into 64-bit words, or as a ragged array of the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import check_memory

Words = NDArray[np.uint64]
Floats = NDArray[np.float64]


_FEWER_BITS = "Take fewer rows at a time, or lower n_thresholds, max_categories or max_words."


@dataclass(frozen=True)
class RaggedArray:
    """Lists of integers, end to end: list i is items[starts[i]:starts[i + 1]]."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]

    @classmethod
    def of(cls, lengths: ArrayLike, items: ArrayLike) -> Self:
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)], dtype=np.int64)
        return cls(starts, np.ascontiguousarray(items, dtype=np.int32))

    @classmethod
    def joined(cls, lists: Sequence[Sequence[int]]) -> Self:
        return cls.of(list(map(len, lists)), [item for items in lists for item in items])

    @classmethod
    def concatenated(cls, arrays: Sequence["RaggedArray"]) -> Self:
        lengths = np.concatenate([np.diff(one.starts) for one in arrays])
        return cls.of(lengths, np.concatenate([one.items for one in arrays]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.items[self.span(index)]

    def check(self, name: str, limit: int) -> None:
        """For arrays that came from outside. Each item must be from 0 to below `limit`."""
        starts, items = self.starts, self.items
        ends = starts[:1].tolist(), starts[-1:].tolist()
        if ends != ([0], [len(items)]) or (starts[1:] < starts[:-1]).any():
            raise InputError(f"The starts of the {name} must rise from 0 to their number.")
        if len(items) and not 0 <= items.min() <= items.max() < limit:
            raise InputError(f"The {name} must be from 0 to {limit - 1}.")

    def part(self, first: int, end: int) -> "RaggedArray":
        starts = self.starts[first : end + 1]
        return RaggedArray(starts - starts[0], self.items[starts[0] : starts[-1]])

    def span(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])

    def take(self, chosen: NDArray[np.integer[Any]] | slice) -> "RaggedArray":
        firsts = self.starts[:-1][chosen]
        lengths = self.starts[1:][chosen] - firsts
        shifts = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
        return RaggedArray.of(lengths, self.items[np.arange(len(shifts)) + shifts])

    def tuples(self) -> list[tuple[int, ...]]:
        """The inverse of `joined`."""
        items = self.items.tolist()
        return [tuple(items[first:end]) for first, end in pairwise(self.starts.tolist())]

    def incidence(self, width: int, dtype: type[np.integer[Any]]) -> sparse.csr_array:
        """(lists, width): how often each list has each item."""
        entries = np.ones(len(self.items), dtype), self.items, self.starts
        return sparse.csr_array(entries, shape=(len(self), width))

    def owners(self) -> NDArray[np.intp]:
        """For each item, the list that it is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))


def empty_words(n_rows: int, n_bits: int) -> Words:
    check_memory(n_rows * n_bits / 8, f"{n_rows:,} rows of {n_bits:,} bits", _FEWER_BITS)
    return np.zeros((n_rows, -(-n_bits // 64)), dtype=np.uint64)


def check_unpacked(n_rows: int, n_bits: int) -> None:
    """That these fit at a byte each."""
    check_memory(n_rows * n_bits, f"{n_rows:,} rows of {n_bits:,} unpacked bits", _FEWER_BITS)


def pack(matrix: NDArray[np.bool_]) -> Words:
    """Column i becomes bit i % 64 of word i // 64."""
    words = empty_words(*matrix.shape)
    if matrix.strides[0] < matrix.strides[1]:  # stored by column, where packbits is very slow
        packed = np.zeros_like(matrix[:, ::8], dtype=np.uint8)
        for bit in range(8):
            columns = matrix[:, bit::8].view(np.uint8)
            packed[:, : columns.shape[1]] |= columns * np.uint8(1 << bit)
    else:
        packed = np.packbits(matrix, axis=1, bitorder="little")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def unpack(words: Words, n_bits: int) -> NDArray[np.bool_]:
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_bits, bitorder="little").view(bool)


@dataclass(frozen=True)
class Bits:
    """The input of a machine.

    A bit taken from an empty cell is `unknown`: it is not true, and neither is its negation.
    So a rule's comparisons are all false on an empty cell, as they are in SQL.
    """

    true: Words
    n_bits: int
    unknown: Words | None = None

    @classmethod
    def of(cls, matrix: NDArray[Any]) -> Self:
        return cls(pack(matrix != 0), matrix.shape[1])

    def __len__(self) -> int:
        return len(self.true)

    def packed(self) -> Self:
        return self

    def take(self, rows: NDArray[np.integer[Any]] | slice) -> "Bits":
        unknown = None if self.unknown is None else np.ascontiguousarray(self.unknown[rows])
        return Bits(np.ascontiguousarray(self.true[rows]), self.n_bits, unknown)

    def arrays(self) -> list[NDArray[Any]]:
        return [self.true] if self.unknown is None else [self.true, self.unknown]

    def literals(self) -> NDArray[np.bool_]:
        """Per row, the bits and then their negations."""
        not_false = self.true if self.unknown is None else self.true | self.unknown
        return np.hstack([unpack(self.true, self.n_bits), ~unpack(not_false, self.n_bits)])


@dataclass(frozen=True)
class SparseBits:
    """Like `Bits`, for rows in which few bits are true and none is unknown."""

    ones: RaggedArray
    """Per row, its true bits, in rising order."""
    n_bits: int

    def __len__(self) -> int:
        return len(self.ones)

    def take(self, rows: NDArray[np.integer[Any]] | slice) -> "SparseBits":
        return SparseBits(self.ones.take(rows), self.n_bits)

    def arrays(self) -> list[NDArray[Any]]:
        return [self.ones.starts, self.ones.items]

    def literals(self) -> NDArray[np.bool_]:
        return self.packed().literals()

    def packed(self) -> Bits:
        """This takes a bit for every cell, so it is for a few rows at a time."""
        words, ones = empty_words(len(self), self.n_bits), self.ones.items.astype(np.uint64)
        np.bitwise_or.at(words, (self.ones.owners(), ones // 64), np.uint64(1) << ones % 64)
        return Bits(words, self.n_bits)


AnyBits = Bits | SparseBits
