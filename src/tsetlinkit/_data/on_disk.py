"""The rows of a scan, encoded once to a temporary file and read from there many times.

The file is a row of blocks, and each is shuffled as it is written. So any stretch of a block is a
random sample of it, and a stretch from every block is one of the whole table, however it is sorted.
"""

import errno
import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.bits import AnyBits, Bits, Floats, Words, empty_words, pack
from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._data.batches import Batch, BitRows, Records, WeightGroups
from tsetlinkit._engines.schedule import Epoch, Purpose
from tsetlinkit._files.checkpoint import digest
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._model.task import Task

_BLOCK_ROWS = 1 << 16
_BLOCK_BITS = 1 << 27
_HELD_OUT_BLOCKS = 2
"""Held-out rows stay in memory, so they are at most as many as this many blocks hold."""
_ROWS_IN_CACHE = 1 << 13


@dataclass(frozen=True)
class FileRows:
    """`BitRows` in a file. Its groups are the task's strata."""

    file: "RecordFile"
    codes: "Codes"
    task: Task
    block_rows: int
    present: NDArray[np.intp]
    """The groups that have rows, in the order of first sight, which fixes that of sums."""
    counts: NDArray[np.int64]
    """The rows of each group."""
    totals: Floats
    """Their summed weights, as stored."""
    factors: Floats
    """For each group, the weight in a batch of a row that is stored with 1."""
    y_of: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray
    held_fraction: float = 0.0
    """The start of each block, which is not among these rows."""

    def __len__(self) -> int:
        return int(self.counts[self.factors > 0].sum())

    @property
    def most_held_out(self) -> int:
        return _HELD_OUT_BLOCKS * self.block_rows

    def batches(self, epoch: Epoch, *, shuffle: bool) -> Iterator[tuple[Epoch, Batch]]:
        parts = self._mixed(epoch.key(Purpose.SUBSET)) if shuffle else self._in_order()
        for number, batch in enumerate(filter(len, map(self._adapted, parts))):
            yield replace(epoch, batch=number), batch

    def at_most(self, n_rows: int, seed: int) -> Batch:
        # Fractions are rounded down, which must not leave many small classes without a row.
        rates = np.maximum(n_rows / len(self), 1.5 / np.maximum(self.counts, 1)).clip(max=1)
        return self._adapted(self.drawn(rates * (self.factors > 0))).at_most(n_rows, seed)

    def typical_bits(self, seed: int) -> AnyBits:
        return self.at_most(self.block_rows, seed).bits

    def hold_out(self, task: Task, fraction: float, seed: int) -> tuple[BitRows, Batch]:
        most = self.most_held_out / len(self.file)
        rest = replace(self, held_fraction=min(fraction, most))
        spans = [(a, b) for (a, _), (b, _) in zip(self._blocks(), rest._blocks(), strict=True)]
        held_out = self._decoded(self.file.read(spans))
        counts = self.counts - np.bincount(task.strata(held_out.y), None, len(self.counts))
        return replace(rest, counts=counts), self._adapted(held_out)

    def weight_groups(self) -> WeightGroups:
        present = self.present
        return WeightGroups(
            present, self.totals[present] / self.counts[present], self.counts[present]
        )

    def adapted(self, weights: Floats, y_of: Callable[[NDArray[Any]], NDArray[Any]]) -> BitRows:
        """A table of one block is then held in memory, and trains as if it were read whole."""
        groups, factors = self.weight_groups(), np.zeros(len(self.counts))
        factors[groups.y] = weights / groups.weights
        rows = replace(self, factors=factors, y_of=y_of)
        return rows._adapted(next(rows._in_order())) if len(self.file) <= self.block_rows else rows

    def digest(self) -> str:
        stored = hashlib.sha256()
        for span in self._blocks():
            stored.update(self.file.read([span]).view(np.uint8).data)
        return digest(stored.hexdigest(), self.factors)

    def parts(self, most_rows: int) -> Iterator[Batch]:
        """All rows as they are stored, a part at a time."""
        for start, stop in self._blocks():
            for first in range(start, stop, most_rows):
                yield self._decoded(self.file.read([(first, min(first + most_rows, stop))]))

    def drawn(self, rates: Floats) -> Batch:
        """This fraction of the rows of each group, rounded down, as they are stored."""
        taken, seen = [], np.zeros(len(rates), dtype=np.int64)
        for span in self._blocks():
            records = self.file.read([span])
            groups = self.task.strata(records["y"])
            counts, order = np.bincount(groups, None, len(rates)), np.argsort(groups, kind="stable")
            ranks = np.empty(len(groups), dtype=np.int64)
            ranks[order] = np.arange(len(groups)) + np.repeat(
                seen - counts.cumsum() + counts, counts
            )
            taken.append(records[np.floor((ranks + 1) * rates[groups]) > ranks * rates[groups]])
            seen += counts
        return self._decoded(np.concatenate(taken))

    def _in_order(self) -> Iterator[Batch]:
        """As in the table."""
        for start, stop in self._blocks():
            first = start - start % self.block_rows
            order = _shuffle(first, stop - first)[start - first :]
            yield self._decoded(self.file.read([(start, stop)]).take(np.argsort(order)))

    def _mixed(self, key: stream.Keys) -> Iterator[Batch]:
        """All rows, in parts of about a block that each take a stretch of every block."""
        starts, stops = np.array(self._blocks()).T
        sizes, n_parts = stops - starts, len(starts)
        turns = stream.derive(key, np.arange(n_parts)) % sizes.astype(np.uint64)
        for at in range(n_parts):
            low, high = (turns.astype(np.int64) + sizes * end // n_parts for end in (at, at + 1))
            # A stretch may run over the end of its block, and goes on at the start.
            spans = [
                span
                for back in (0, sizes)
                for span in zip(
                    *((starts + np.clip(end - back, 0, sizes)).tolist() for end in (low, high)),
                    strict=True,
                )
                if span[0] < span[1]
            ]
            if spans:
                yield self._decoded(self.file.read(spans))

    def _blocks(self) -> list[tuple[int, int]]:
        starts = range(0, len(self.file), self.block_rows)
        stops = [*starts[1:], len(self.file)]
        return [
            (start + int(self.held_fraction * (stop - start)), stop)
            for start, stop in zip(starts, stops, strict=True)
        ]

    def _decoded(self, records: Records) -> Batch:
        y = records["y"].astype(np.float64 if self.task.is_regression else np.intp)
        weights = records["weight"].prod(axis=1)  # of one number, or of none
        return Batch(self.codes.bits(records["codes"]), y, weights)

    def _adapted(self, stored: Batch) -> Batch:
        return stored.adapted(stored.weights * self.factors[self.task.strata(stored.y)], self.y_of)


def block_rows_for(n_bits: int) -> int:
    return max(1, min(_BLOCK_ROWS, _BLOCK_BITS // n_bits))


@contextmanager
def record_file(
    chunks: Iterable[Records], block_rows: int, *, shuffle: bool
) -> Iterator["RecordFile"]:
    """The file has no name, so it cannot be left behind."""
    with tempfile.TemporaryFile(prefix="tsetlin-", buffering=0) as handle:
        file = RecordFile(handle)
        for block in _in_blocks(chunks, block_rows):
            file.append(block.take(_shuffle(len(file), len(block))) if shuffle else block)
        yield file


def _in_blocks(chunks: Iterable[Records], size: int) -> Iterator[Records]:
    """So that the model does not depend on how the reader cut the table."""
    waiting: list[Records] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(map(len, waiting)) >= size:
            joined = np.concatenate(waiting)
            *whole, rest = np.split(joined, range(size, len(joined) + 1, size))
            yield from whole
            waiting = [rest]
    if sum(map(len, waiting)):
        yield np.concatenate(waiting)


def _shuffle(first_row: int, n_rows: int) -> NDArray[np.intp]:
    return stream.permutation(stream.derive(0, first_row), n_rows)


class RecordFile:
    """It is read and not mapped, because mapped pages count as the memory of the process."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._length = file, 0

    def __len__(self) -> int:
        return self._length

    def append(self, records: Records) -> None:
        self.dtype, rest = records.dtype, records.view(np.uint8).data
        try:
            self._file.seek(self._length * self.dtype.itemsize)
            while len(rest):
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(
                f"There is no room in {tempfile.gettempdir()} for the coded rows, which take "
                f"{self.dtype.itemsize} bytes each; {self._length:,} were written. Free some "
                "space, or set TMPDIR to a folder on a larger disk."
            ) from error
        self._length += len(records)

    def read(self, spans: list[tuple[int, int]]) -> Records:
        """The records from each start to each stop, one span after another."""
        size, parts = self.dtype.itemsize, []
        for start, stop in spans:
            self._file.seek(start * size)
            parts.append(self._file.read((stop - start) * size))
        return np.frombuffer(b"".join(parts), self.dtype, sum(b - a for a, b in spans))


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
        self.dtype: np.dtype[Any] = np.min_scalar_type(max(one.missing for one in self._columns))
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
    """Cell k has its k-th bit as the highest true one. Cell 0 has none, and the last is missing.

    Words are (words, rows) here.
    """

    def __init__(self, column: Column, first_bit: int) -> None:
        n_values, self._is_category = column.n_value_bits, column.kind == "category"
        self._first_word, self._shift = divmod(first_bit, 64)
        self.missing, self._has_missing_bit = n_values + 1, column.has_missing
        cell, bit = np.ogrid[: self.missing + 1, -self._shift : column.n_bits]
        is_value = (bit >= 0) & (bit < n_values)
        lit = is_value & (bit + 1 == cell if self._is_category else bit < cell)
        lit[-1, is_value[0]] = column.filled_bits
        self._true = pack(lit | ((cell == self.missing) & (bit == n_values))).T.copy()
        self._values = pack(is_value)[0]
        self._unknown = self._values if column.fill is None else 0 * self._values
        self._missing_bit = pack(bit == n_values)[0, -1]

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
        if self._has_missing_bit:
            last_word = true[self._first_word + len(self._true) - 1]
            cells[last_word & self._missing_bit > 0] = self.missing
        elif unknown is not None:
            cells[unknown[self._first_word] & self._values[0] > 0] = self.missing
        return cells

    def set_bits(self, true: Words, unknown: Words, cells: NDArray[Any]) -> None:
        missing, places = np.flatnonzero(cells == self.missing), cells.astype(np.intp)
        for at, (words, values) in enumerate(zip(self._true, self._unknown, strict=True)):
            true[self._first_word + at] |= words.take(places)
            unknown[self._first_word + at, missing] |= values
