"""Turning rows into the bits that fitting chose, or into those of them that a model reads."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import AnyBits, Bits, RaggedArray, SparseBits, empty_words, pack
from tsetlinkit._booleanize.comparisons import Comparisons
from tsetlinkit._booleanize.inputs import WantedBits, set_value_bits, values_of
from tsetlinkit._booleanize.packed import PackedBits
from tsetlinkit._booleanize.ranges import Ranges, sample_of
from tsetlinkit._booleanize.surprises import TWO_VALUED, Surprises
from tsetlinkit._booleanize.table import Table, row_chunks, rows_per_chunk
from tsetlinkit._engines.native import packed_if_bits
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._model.missing_values import as_trained, on_filled_cells, renumbering


class Plan:
    """How to get the `wanted` bits of these columns, in rising order; by default, all."""

    def __init__(self, columns: tuple[Column, ...], wanted: NDArray[np.intp] | None = None) -> None:
        self.columns = columns
        self._given = wanted
        self._last_narrowed: tuple[Clauses, Plan, Clauses] | None = None
        self._last_filled: tuple[Clauses, Plan, Clauses] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.columns, self._given)

    def encode(self, table: Table) -> AnyBits:
        matrix, comparisons = table.matrix, self._comparisons
        if comparisons and comparisons.keeps_bits and matrix is not None:
            if isinstance(matrix, PackedBits):
                return matrix._bits
            if not isinstance(matrix, np.ndarray):
                return comparisons.of_sparse(matrix)
            if (words := packed_if_bits(matrix)) is not None:
                return Bits(words, table.shape[1])
        is_sparse = not isinstance(matrix, np.ndarray) and sparse.issparse(matrix)
        surprises = table.surprises or Surprises()
        bits: AnyBits
        if is_sparse and comparisons:
            bits = _of_sparse(comparisons, matrix)
        else:
            bits = (self._for_sparse if is_sparse else self)._in_chunks(table, surprises)
        if self._ranged and table.shape[0] >= self._ranges.fewest_rows:
            surprises.meet(self._ranges.met(self._sample(table), table.shape[0]))
        if table.surprises is None:
            surprises.warn()
        return bits

    def suited(self, voter: Clauses, table: Table) -> tuple["Plan", Clauses]:
        """As `narrowed`. A matrix without gaps is spared what only makes them neutral."""
        if not self._has_added_bits or not _is_filled_matrix(table.matrix):
            return self.narrowed(voter)
        last = self._last_filled
        if last is None or last[0] is not voter:
            columns, own = as_trained(self.columns), on_filled_cells(voter, self.columns)
            items = renumbering(self.columns, columns)[own.literals.items]
            if (items < 0).any():  # a clause asks that such a cell is not missing
                return self.narrowed(voter)
            own = replace(own, literals=RaggedArray(own.literals.starts, items))
            last = self._last_filled = voter, *Plan(columns).narrowed(own)
        return last[1:]

    def narrowed(self, voter: Clauses) -> tuple["Plan", Clauses]:
        """A plan for only the bits that the voter reads, and the voter on those."""
        if self._comparisons and self._comparisons.keeps_bits:
            return self, voter  # to pack every bit is quicker than to pick some
        last = self._last_narrowed
        if last is None or last[0] is not voter:
            negated, bits = np.divmod(voter.literals.items, len(self._wanted))
            read = np.bincount(bits, minlength=1) > 0
            read[0] |= not len(bits)  # rows must have a width
            items = (np.cumsum(read) - 1)[bits] + negated * np.count_nonzero(read)
            literals = RaggedArray(voter.literals.starts, items.astype(np.int32))
            plan = Plan(self.columns, self._wanted[np.flatnonzero(read)])
            last = self._last_narrowed = voter, plan, replace(voter, literals=literals)
        return last[1:]

    @cached_property
    def _has_added_bits(self) -> bool:
        return any(column.has_gaps > column.had_gaps for column in self.columns)

    @cached_property
    def _wanted(self) -> NDArray[np.intp]:
        return np.arange(first_bits(self.columns)[-1]) if self._given is None else self._given

    @cached_property
    def _comparisons(self) -> Comparisons | None:
        if any(one.part or one.kind == "category" or one.is_duration for one in self.columns):
            return None
        return Comparisons(self.columns, self._wanted)

    @cached_property
    def _ranged(self) -> dict[int, Column]:
        """By their position in X, the columns that know their range."""
        if not any(column.range for column in self.columns):
            return {}
        places = {name: at for at, name in enumerate(dict.fromkeys(c.name for c in self.columns))}
        return {places[column.name]: column for column in self.columns if column.range}

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(list(self._ranged.values()))

    def _sample(self, table: Table) -> NDArray[Any]:
        """Some rows of the columns that have a range."""
        rows = sample_of(table.shape[0])
        if table.matrix is None:
            own = (values_of([one], table.column(at)[rows])[0] for at, one in self._ranged.items())
            return np.column_stack(list(own))
        if sparse.issparse(table.matrix):
            return table.matrix[rows][:, list(self._ranged)].toarray()
        return np.asarray(table.matrix[rows])[:, list(self._ranged)]

    @cached_property
    def _for_sparse(self) -> "Plan":
        """There, non-zero is true in a column of bits."""
        columns = (replace(c, kind="nonzero") if c.kind in TWO_VALUED else c for c in self.columns)
        return Plan(tuple(columns), self._given)

    @cached_property
    def _inputs(self) -> list[list[WantedBits]]:
        firsts = first_bits(self.columns)
        places = np.searchsorted(self._wanted, firsts).tolist()
        inputs: dict[str, list[WantedBits]] = {}
        for at, column in enumerate(self.columns):
            own = self._wanted[places[at] : places[at + 1]] - firsts[at]
            positions = own[own < column.n_value_bits]
            part = WantedBits(column, positions, places[at], with_gap=len(positions) < len(own))
            inputs.setdefault(column.name, []).append(part)
        return list(inputs.values())

    def _in_chunks(self, table: Table, surprises: Surprises) -> Bits:
        n_rows, n_bits = table.shape[0], len(self._wanted)
        # Column by column, a bit takes a byte and not a float, and each chunk has its overhead.
        width = max(n_bits // 8 if table.matrix is None else n_bits, table.shape[1])
        if n_rows <= rows_per_chunk(width):
            return self._chunk(table.densified(), surprises)
        true, unknown = empty_words(n_rows, n_bits), None
        for rows in row_chunks(n_rows, width):
            bits = self._chunk(table.take(rows).densified(), surprises)
            true[rows] = bits.true
            if bits.unknown is not None:
                unknown = np.zeros_like(true) if unknown is None else unknown
                unknown[rows] = bits.unknown
        return Bits(true, n_bits, unknown)

    def _chunk(self, chunk: Table, surprises: Surprises) -> Bits:
        if self._comparisons and chunk.matrix is not None:
            bits = self._comparisons.of_dense(chunk.matrix, surprises)
            if bits is not None:
                return bits
        return self._column_by_column(chunk, surprises)

    def _column_by_column(self, chunk: Table, surprises: Surprises) -> Bits:
        true, unknown = np.zeros((len(self._wanted), chunk.shape[0]), dtype=bool), None
        for at, parts in enumerate(self._inputs):
            missing = set_value_bits(true, parts, chunk.column(at), surprises)
            if not missing.any():
                continue
            unknown = np.zeros_like(true) if unknown is None else unknown
            unknown[parts[0].first : parts[-1].values_end] = missing
            for part in parts:
                if part.with_gap:
                    true[part.values_end], unknown[part.values_end] = missing, False
            if not (first := parts[0].column).had_gaps:
                noted = surprises.neutral_gaps if first.gaps_are_new else surprises.gaps
                noted[first.name] = None
        return Bits(pack(true.T), len(true), None if unknown is None else pack(unknown.T))


def _of_sparse(comparisons: Comparisons, matrix: Any) -> AnyBits:
    width = 1 + comparisons.n_cuts + matrix.nnz // matrix.shape[0]
    chunks = (comparisons.of_sparse(matrix[rows]) for rows in row_chunks(matrix.shape[0], width))
    if not comparisons.are_lists:
        packed = [chunk.packed() for chunk in chunks]
        return Bits(np.concatenate([chunk.true for chunk in packed]), packed[0].n_bits)
    listed = list(chunks)
    lengths = np.concatenate([np.diff(chunk.ones.starts) for chunk in listed])
    items = np.concatenate([chunk.ones.items for chunk in listed])
    return SparseBits(RaggedArray.of(lengths, items), listed[0].n_bits)


def _is_filled_matrix(matrix: Any) -> bool:
    if isinstance(matrix, np.ndarray) and matrix.dtype.kind == "f":
        return not np.isnan(matrix.min(initial=0))
    return matrix is not None
