"""Deciding, from the training rows, which bits each column gets."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._base.notation import Notation
from tsetlinkit._booleanize import dates, words
from tsetlinkit._booleanize.cells import (
    Categories,
    Cells,
    Datetimes,
    Numbers,
    as_categories,
    matches,
    order_of,
)
from tsetlinkit._booleanize.given import Given, check_within, ordered_column
from tsetlinkit._booleanize.matrices import precision_of
from tsetlinkit._booleanize.packed import PackedBits
from tsetlinkit._booleanize.table import Table, row_chunks
from tsetlinkit._booleanize.tallies import Tally, commonest
from tsetlinkit._booleanize.thresholds import choose_thresholds
from tsetlinkit._engines.packing import packed_if_bits
from tsetlinkit._model.columns import Column, Kind

_MANY_NUMBERS = 10
_MANY_CATEGORIES = 64
"""Among more, one that occurs once is taken for an ID."""
_MEASURE = re.compile(r"[-+]?\d[\d.,]*+ ?([^\d\s]\S{0,11})")


class Limits(NamedTuple):
    n_thresholds: int
    max_categories: int
    max_words: int
    choose: Callable[[Tally, int], tuple[float, ...]] = choose_thresholds
    """The thresholds of a column of numbers, from its tally and `n_thresholds`."""
    given: Given = Given()


DEFAULT_LIMITS = Limits(n_thresholds=16, max_categories=64, max_words=1000)


def fit_columns(table: Table, limits: Limits) -> tuple[Column, ...]:
    width = range(table.shape[1])
    limits.given.check_columns(map(table.name, width), is_sparse=sparse.issparse(table.matrix))
    if not limits.given and (kind := _kind_of_all(table)):
        return tuple(Column("", kind).alike(map(table.name, width)))
    shortcuts = _two_valued(table.matrix) if isinstance(table.matrix, np.ndarray) else {}
    columns: list[Column] = []
    for at in width:
        name, cells = table.name(at), shortcuts.get(at) or table.column(at)
        if table.one_type and isinstance(cells, Categories) and not cells.words():
            cells = cells.as_numbers()
        columns += noted(_fit(name, cells, limits), table.notations.get(name))
    return tuple(columns)


def noted(columns: list[Column], notation: Notation | None) -> list[Column]:
    fields = (notation or Notation())._asdict()
    del fields["is_text"]
    return [replace(column, **fields) for column in columns] if notation else columns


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
    if order := limits.given.orders.get(name) or order_of(cells):
        limits.given.check_kind(name, "categories")
        check_within(name, order, as_categories(cells).counts_by_level())
        return [ordered_column(name, order, has_gaps=bool(missing.any()))]
    if missing.all():
        return [empty_column(name)]
    if isinstance(cells, Datetimes):
        return _fit_date(name, cells, limits)
    if isinstance(cells, Categories):
        return _fit_text(name, cells, limits)
    tally, has_gaps = Tally.of(cells.values[~missing]), bool(missing.any())
    return [number_column(name, tally, limits, boolean=cells.boolean, has_gaps=has_gaps)]


def empty_column(name: str) -> Column:
    return Column(name, "category", has_gaps=True, has_other_categories=True, was_empty=True)


def number_column(
    name: str, tally: Tally, limits: Limits, *, boolean: bool, has_gaps: bool
) -> Column:
    values = tally.values
    check_finite(name, values)
    given = limits.given.cuts_of(name, "numbers")
    if not given and ((values == 0) | (values == 1)).all():
        return Column(name, "boolean" if boolean else "flag", has_gaps=has_gaps)
    thresholds = given or limits.choose(tally, limits.n_thresholds)
    precision = precision_of(values.dtype)
    return Column(name, "number", thresholds, has_gaps=has_gaps, precision=precision)


def _fit_date(name: str, moments: Datetimes, limits: Limits) -> list[Column]:
    zone, has_gaps = moments.zone, bool(moments.missing().any())
    tallies, given = dates.date_tallies(name, moments, zone), limits.given.cuts_of(name, "dates")
    return dates.date_columns(name, tallies, zone, limits.n_thresholds, given, has_gaps=has_gaps)


def _fit_text(name: str, cells: Categories, limits: Limits) -> list[Column]:
    if not cells.declared and dates.looks_like_dates(cells):
        if not (strays := dates.strays(cells, name)):
            return _fit_date(name, dates.as_datetimes(cells, name), limits)
        warn_of_categories(name, "dates", strays)
    limits.given.check_kind(name, "categories")
    if limits.max_words and words.is_free_text(cells):
        counts, has_gaps = words.word_counts(cells), bool(words.as_text(cells).missing().any())
        if columns := words.word_columns(name, counts, limits.max_words, has_gaps=has_gaps):
            return columns
    counts = cells.counts_by_level()
    if not cells.declared and look_like_numbers(len(counts), len(texts := cells.words())):
        warn_of_categories(name, "numbers", texts)
    elif not cells.declared and (unit := _common_unit(counts)):
        warn_of_categories(name, "numbers", [unit])
    return [category_column(name, counts, limits, has_gaps=bool(cells.missing().any()))]


def category_column(
    name: str, counts: Mapping[str, int], limits: Limits, *, has_gaps: bool, partial: bool = False
) -> Column:
    """Among many, no bit goes to an ID, which teaches nothing. `partial` counts lack some."""
    cut = partial or len(counts) > min(limits.max_categories, _MANY_CATEGORIES)
    categories = tuple(sorted(commonest(counts, limits.max_categories, 2) if cut else counts))
    return Column(
        name,
        "category",
        categories=categories,
        has_gaps=has_gaps,
        has_other_categories=partial or len(categories) < len(counts),
        case_matters=bool(categories and matches(set(counts) - set(categories), categories)),
    )


def _common_unit(levels: Collection[str]) -> str | None:
    """If many levels are each a number and the same word."""
    if len(levels) <= _MANY_NUMBERS:
        return None
    found = takewhile(bool, map(_MEASURE.fullmatch, levels))
    units = [measure[1] for measure in found if measure]
    return units[0] if len(units) == len(levels) and len(set(units)) == 1 else None


def look_like_numbers(n_levels: int, n_texts: int) -> bool:
    return n_levels - n_texts > max(_MANY_NUMBERS, 4 * n_texts)


def warn_of_categories(name: str, looks: str, strays: Sequence[str]) -> None:
    cause = f"it also holds {listed(strays, 3)}" if strays else "they are stored as text"
    warn(
        f"Column {name!r} looks like {looks} but is read as categories, because {cause}. "
        f"Convert it to {looks}, or give it a categorical type if that is meant."
    )
