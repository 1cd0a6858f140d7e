"""Deciding, from the training rows, which bits each column gets."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._booleanize import dates, words
from tsetlinkit._booleanize.cells import Categories, Cells, Moments, Numbers, matches
from tsetlinkit._booleanize.matrices import precision_of
from tsetlinkit._booleanize.packed import PackedBits
from tsetlinkit._booleanize.table import Table, row_chunks
from tsetlinkit._booleanize.thresholds import choose_thresholds
from tsetlinkit._engines.packing import packed_if_bits
from tsetlinkit._model.columns import Column, Kind

_MANY_NUMBERS = 10


class Limits(NamedTuple):
    n_thresholds: int
    max_categories: int
    max_words: int


def fit_columns(table: Table, limits: Limits) -> tuple[Column, ...]:
    width = range(table.shape[1])
    if kind := _kind_of_all(table):
        return tuple(Column("", kind).alike(map(table.name, width)))
    shortcuts = {} if table.matrix is None else _two_valued(table.matrix)
    columns: list[Column] = []
    for at in width:
        name, cells = table.name(at), shortcuts.get(at) or table.column(at)
        if table.one_type and isinstance(cells, Categories) and not cells.words():
            cells = cells.as_numbers()
        parts = _fit(name, cells, limits)
        if notation := table.notations.get(name):
            parts = [replace(part, **notation._asdict()) for part in parts]
        columns += parts
    return tuple(columns)


def _kind_of_all(table: Table) -> Kind | None:
    """If every column is a bit as it stands."""
    matrix = table.matrix
    if sparse.issparse(matrix):
        return "nonzero"
    if isinstance(matrix, PackedBits):
        return "flag"
    if matrix is None or table.notations or packed_if_bits(matrix) is None:
        return None
    return "boolean" if matrix.dtype == bool else "flag"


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


def _fit(name: str, cells: Cells, limits: Limits) -> list[Column]:
    missing = cells.missing()
    if missing.all():
        return [Column(name, "category", has_gaps=True, has_other_categories=True, was_empty=True)]
    if isinstance(cells, Moments):
        return dates.fit_date(name, cells, limits.n_thresholds)
    if isinstance(cells, Categories):
        return _fit_text(name, cells, limits)
    values, has_gaps = cells.values[~missing], bool(missing.any())
    check_finite(name, values)
    if ((values == 0) | (values == 1)).all():
        return [Column(name, "boolean" if cells.boolean else "flag", has_gaps=has_gaps)]
    thresholds = choose_thresholds(values, limits.n_thresholds)
    precision = precision_of(values.dtype)
    return [Column(name, "number", thresholds, has_gaps=has_gaps, precision=precision)]


def _fit_text(name: str, cells: Categories, limits: Limits) -> list[Column]:
    if not cells.declared and dates.looks_like_dates(cells):
        if not (strays := dates.strays(cells, name)):
            return dates.fit_date(name, dates.as_moments(cells, name), limits.n_thresholds)
        _warn_of_categories(name, "dates", f"it also holds {listed(strays, 3)}")
    is_text = limits.max_words and words.is_free_text(cells)
    if is_text and (columns := words.fit_words(name, cells, limits.max_words)):
        return columns
    _warn_if_numeric(name, cells)
    categories, cut = _commonest(cells, limits.max_categories)
    others = {cells.levels[at] for at in np.flatnonzero(cells.counts())} - set(categories)
    column = Column(
        name,
        "category",
        categories=categories,
        has_gaps=bool(cells.missing().any()),
        has_other_categories=cut,
        case_matters=bool(categories and matches(others, categories)),
    )
    return [column]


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
    texts = cells.words()
    if np.count_nonzero(cells.counts()) - len(texts) > max(_MANY_NUMBERS, 4 * len(texts)):
        cause = f"it also holds {listed(texts, 3)}" if texts else "they are stored as text"
        _warn_of_categories(name, "numbers", cause)


def _warn_of_categories(name: str, looks: str, cause: str) -> None:
    warnings.warn(
        f"Column {name!r} looks like {looks} but is read as categories, because {cause}. "
        f"Convert it to {looks}, or give it a categorical type if that is meant.",
        DataWarning,
        stacklevel=2,
    )
