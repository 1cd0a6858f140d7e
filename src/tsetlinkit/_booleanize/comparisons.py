"""The bits of a matrix of numbers, by one comparison instead of one for each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import Bits, RaggedArray, SparseBits, pack
from tsetlinkit._booleanize.matrices import above, as_cuts, exceeds, precision_of
from tsetlinkit._booleanize.surprises import TWO_VALUED, Surprises, not_bits
from tsetlinkit._model.columns import Column, first_bits

_Group = tuple[NDArray[np.intp], NDArray[Any]]
"""Places in the output that share a precision, and their cuts."""

_FEW_COLUMNS = 1024


class Comparisons:
    """For columns that are all numbers or bits. It gives what `inputs` gives column by column."""

    def __init__(self, columns: Sequence[Column], wanted: NDArray[np.intp]) -> None:
        self._columns = columns
        firsts = np.array(first_bits(columns))
        self._sources = np.searchsorted(firsts, wanted, side="right") - 1
        kinds = np.array([column.kind for column in columns])
        self._two_valued = np.flatnonzero(np.isin(kinds, TWO_VALUED))
        self._never_empty = np.array([not column.had_gaps for column in columns])
        has_gap_bit = np.array([column.has_gaps for column in columns])
        self._gaps = has_gap_bit[self._sources] & (wanted == firsts[self._sources + 1] - 1)
        self._nonzero = np.flatnonzero((kinds[self._sources] == "nonzero") & ~self._gaps)
        self._thresholds, self._precisions = np.zeros(firsts[-1]), np.full(firsts[-1], 64)
        for at in np.flatnonzero(kinds == "number").tolist():
            if not (column := columns[at]).asks_sign:
                own = slice(firsts[at], firsts[at] + len(column.thresholds))
                self._thresholds[own], self._precisions[own] = column.thresholds, column.precision
        self._thresholds, self._precisions = self._thresholds[wanted], self._precisions[wanted]
        self._thresholds[self._gaps] = np.inf
        self._one_each = np.array_equal(self._sources, np.arange(len(columns)))
        self.keeps_bits = (
            self._one_each and not self._thresholds.any() and bool((self._precisions == 64).all())
        )
        """Whether each column gives one bit, which for a 0 or a 1 is that value."""
        self._counts_negatives = kinds != "number"
        self.are_lists = self.keeps_bits or np.count_nonzero(kinds != "number") > _FEW_COLUMNS
        """Whether the bits of a sparse matrix take less room as lists than packed."""
        self.n_cuts = int(np.count_nonzero(kinds[self._sources] == "number"))
        self._groups: dict[np.dtype[Any], list[_Group]] = {}

    def of_dense(self, matrix: NDArray[Any], surprises: Surprises) -> Bits | None:
        """None if there is an infinity or an unexpected gap, which `inputs` will report."""
        has_gaps = matrix.dtype.kind == "f" and np.count_nonzero(np.isfinite(matrix)) < matrix.size
        if has_gaps and (np.isinf(matrix) | (np.isnan(matrix) & self._never_empty)).any():
            return None
        if len(self._two_valued):
            self._note_other_values(matrix, surprises)
        values = matrix if self._one_each else _gathered(matrix, self._sources)
        true = self._compared(values)
        if len(self._nonzero):
            true[:, self._nonzero] |= _gathered(values < 0, self._nonzero)
        if not has_gaps:
            return Bits(pack(true), true.shape[1])
        missing = np.isnan(values)
        true |= missing & self._gaps
        return Bits(pack(true), true.shape[1], pack(missing & ~self._gaps))

    def of_sparse(self, matrix: Any) -> SparseBits:
        """Of a canonical CSR matrix. In a column of bits, non-zero is true."""
        if not self.keeps_bits:
            return self._of_mixed(matrix)
        starts, items, true = matrix.indptr, matrix.indices, matrix.data > 0
        if not true.all():
            true |= (matrix.data < 0) & self._counts_negatives[items]
            starts = starts - np.searchsorted(np.flatnonzero(~true), starts)
            items = items[true]
        return SparseBits(RaggedArray.of(np.diff(starts), items), matrix.shape[1])

    def _of_mixed(self, matrix: Any) -> SparseBits:
        """Only the columns of numbers are made dense."""
        is_bit = self._counts_negatives[self._sources] & ~self._gaps
        present, cut = np.flatnonzero(is_bit), np.flatnonzero(~is_bit)
        numbers, sources = np.unique(self._sources[cut], return_inverse=True)
        values, true = (
            matrix[:, numbers].toarray()[:, sources],
            np.empty((matrix.shape[0], len(cut)), bool),
        )
        for precision in np.unique(self._precisions[cut]).tolist():
            own = self._precisions[cut] == precision
            true[:, own] = exceeds(values[:, own], self._thresholds[cut][own], precision)
        found = sparse.csr_array((len(true), len(is_bit)), dtype=bool)
        for places, part in (
            (present, matrix[:, self._sources[present]] != 0),
            (cut, sparse.csr_array(true)),
        ):
            found += sparse.csr_array((part.data, places[part.indices], part.indptr), found.shape)
        found.sort_indices()
        return SparseBits(RaggedArray.of(np.diff(found.indptr), found.indices), len(is_bit))

    def _note_other_values(self, matrix: NDArray[Any], surprises: Surprises) -> None:
        every = len(self._two_valued) == matrix.shape[1]
        flags = matrix if every else _gathered(matrix, self._two_valued)
        if np.count_nonzero(flags) > np.count_nonzero(flags == 1):
            places = self._two_valued[not_bits(flags).any(axis=0)].tolist()
            surprises.not_bits.update(dict.fromkeys(self._columns[at].name for at in places))

    def _compared(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        if (groups := self._groups.get(values.dtype)) is None:
            groups = self._groups[values.dtype] = self._grouped(values.dtype)
        if len(groups) == 1:
            return above(values, groups[0][1])
        true = np.empty(values.shape, dtype=bool)
        for places, cuts in groups:
            true[:, places] = above(_gathered(values, places), cuts)
        return true

    def _grouped(self, dtype: np.dtype[Any]) -> list[_Group]:
        precisions = np.minimum(self._precisions, precision_of(dtype))
        groups = {int(one): np.flatnonzero(precisions == one) for one in np.unique(precisions)}
        return [(at, as_cuts(self._thresholds[at], one, dtype)) for one, at in groups.items()]


def _gathered(matrix: NDArray[Any], places: NDArray[np.intp]) -> NDArray[Any]:
    """These columns. `take` is the quickest way, but would copy any other order to C's first."""
    return matrix.take(places, axis=1) if matrix.flags.c_contiguous else matrix[:, places]
