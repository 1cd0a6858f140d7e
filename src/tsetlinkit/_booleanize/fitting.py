"""Deciding, from the training rows, which bits each column gets."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._booleanize.cells import Categories, Cells, Numbers
from tsetlinkit._booleanize.table import Table, row_chunks
from tsetlinkit._booleanize.thresholds import choose_thresholds
from tsetlinkit._model.columns import Column

_MANY_NUMBERS = 10


def fit_columns(table: Table, n_thresholds: int, max_categories: int) -> tuple[Column, ...]:
    width = range(table.shape[1])
    if sparse.issparse(table.matrix):
        return tuple(Column(table.name(at), "nonzero") for at in width)
    shortcuts = {} if table.matrix is None else _two_valued(table.matrix)
    return tuple(
        _fit(table.name(at), shortcuts.get(at) or table.column(at), n_thresholds, max_categories)
        for at in width
    )


def check_finite(name: str, values: NDArray[Any]) -> None:
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError(
            f"Column {name!r} holds infinity. Replace it with a large number, or NaN for missing."
        )


def _two_valued(matrix: NDArray[Any]) -> dict[int, Numbers]:
    """The two values of each column that has no third, found without a sort per column."""
    ends = np.stack([matrix.min(axis=0), matrix.max(axis=0)])
    only_ends = np.ones(matrix.shape[1], dtype=bool)
    for rows in row_chunks(*matrix.shape):
        only_ends &= ((matrix[rows] == ends[0]) | (matrix[rows] == ends[1])).all(axis=0)
    boolean = matrix.dtype == bool
    return {int(at): Numbers(ends[:, at], boolean) for at in np.flatnonzero(only_ends)}


def _fit(name: str, cells: Cells, n_thresholds: int, max_categories: int) -> Column:
    missing = cells.missing()
    if missing.all():
        return Column(name, "category", has_gaps=True, has_other_categories=True)
    has_gaps = bool(missing.any())
    if isinstance(cells, Categories):
        _warn_if_numeric(name, cells)
        categories, cut = _commonest(cells, max_categories)
        return Column(name, "category", (), categories, has_gaps, has_other_categories=cut)
    values = cells.values[~missing]
    check_finite(name, values)
    if ((values == 0) | (values == 1)).all():
        return Column(name, "boolean" if cells.boolean else "flag", has_gaps=has_gaps)
    return Column(name, "number", choose_thresholds(values, n_thresholds), has_gaps=has_gaps)


def _commonest(cells: Categories, limit: int) -> tuple[tuple[str, ...], bool]:
    """The categories that get a bit, and whether any were left out."""
    counts = {level: n for level, n in zip(cells.levels, cells.counts(), strict=True) if n}
    if len(counts) <= limit:
        return tuple(sorted(counts)), False
    repeated = (level for level in counts if counts[level] > 1)  # an ID teaches nothing
    return tuple(sorted(sorted(repeated, key=lambda level: (-counts[level], level))[:limit])), True


def _warn_if_numeric(name: str, cells: Categories) -> None:
    if cells.declared:
        return
    words = cells.words()
    if np.count_nonzero(cells.counts()) - len(words) > max(_MANY_NUMBERS, 4 * len(words)):
        cause = f"it also holds {listed(words, 3)}" if words else "they are stored as text"
        warnings.warn(
            f"Column {name!r} looks like numbers but is read as categories, because {cause}. "
            "Convert it to numbers, or give it a categorical type if that is meant.",
            DataWarning,
            stacklevel=2,
        )
