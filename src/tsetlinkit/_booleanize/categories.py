"""Categories: which of them get a bit, and which bit a cell sets, however it is spelt."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._base.text import respellings
from tsetlinkit._booleanize.cells import Cells
from tsetlinkit._booleanize.column_kind import (
    ColumnCounts,
    ColumnKind,
    Columns,
    InputColumn,
    Limits,
    WantedBits,
    n_kept,
)
from tsetlinkit._booleanize.summaries import Order, TextCounts, common_order, commonest
from tsetlinkit._booleanize.unseen import UnseenValues
from tsetlinkit._model.columns import CALENDAR, Column
from tsetlinkit._tables.cells import MOST_CATEGORIES, tidy
from tsetlinkit._tables.column_types import Spellings

MANY_CATEGORIES = 64
"""Among more, one that occurs once is taken for an ID."""
MOST_NAMED = 1024
"""With more categories, only those that can get a bit leave a partition by name."""
_MOST_NOTED = 100_000
"""New categories of a column. Those of a table that is read in chunks might not fit in memory."""

_WITH_ZEROS = re.compile(r"(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00")


class CategoryKind(ColumnKind):
    """A bit `x = c` for each of the commonest categories, or for all that an order has."""

    holds = "categories"

    def count(self, source: InputColumn, cells: Cells, *, exactly: bool) -> list[Any]:
        texts = cells.as_categories()
        if source.order:
            _check_within(source.name, source.order, texts.counts_by_level())
            return []
        if source.wanted is not None:
            is_wanted = np.append(np.isin(texts.digests(), source.wanted), False)
            texts = texts[is_wanted[texts.codes]]
        size = max(2 * MOST_NAMED, n_kept(source.limits.max_categories))
        return [TextCounts.of(texts.counts_by_level(), None if exactly else size)]

    def columns(
        self, source: InputColumn, counts: ColumnCounts, spellings: Spellings
    ) -> list[Column]:
        name, limits, has_missing = source.name, source.limits, counts.has_missing
        limits.given.check_kind(name, "categories")
        if order := source.order:
            return [
                Column(name, "category", categories=order, has_missing=has_missing, ordered=True)
            ]
        texts = counts.values[0].counts
        lacks_some = sum(texts.values()) < counts.n_filled
        column = category_column(name, texts, limits, has_missing=has_missing, partial=lacks_some)
        if "categorical" in source.summary.stored or source.notation.is_text or lacks_some:
            return [column]
        return [_respelt(column, texts, limits, spellings)]

    def set_bits(
        self,
        bits: NDArray[np.bool_],
        parts: Sequence[WantedBits],
        cells: Cells,
        unseen: UnseenValues,
    ) -> NDArray[np.bool_]:
        (part,) = parts
        places = _places(part.column, cells, unseen)
        bits[part.first : part.values_end] = places == part.positions.astype(np.int32)[:, None]
        return cells.missing()

    def values(self, parts: Sequence[Column], cells: Cells) -> list[NDArray[Any]]:
        places = _places(parts[0], cells, UnseenValues())
        return [np.where(places < 0, np.nan, places)]

    def united(self, versions: Sequence[Columns], *, has_missing: bool) -> list[Column]:
        columns = [column for (column,) in versions]
        first, names = columns[0], {name for one in columns for name in one.named_categories}
        order = common_order([tuple(one.named_categories) for one in columns if one.ordered])
        ordered = set(order) == names
        by_name = sorted(names, key=CALENDAR[first.part].index if first.part else None)
        missing_words = {word for one in columns for word in one.missing_words} - names
        column = replace(
            first,
            categories=(*(order if ordered else by_name), None),
            has_missing=has_missing,
            ordered=ordered,
            has_other_categories=any(one.has_other_categories for one in columns),
            case_matters=any(one.case_matters for one in columns),
            missing_words=tuple(sorted(missing_words)),
        )
        if first.fill is None:
            return [column]
        fill = column.categories.index(first.categories[int(first.fill)])
        return [replace(column, fill=float(fill))]


def category_column(
    name: str,
    counts: Mapping[str, int],
    limits: Limits,
    *,
    has_missing: bool,
    partial: bool = False,
) -> Column:
    """Among many, no bit goes to an ID, which teaches nothing. `partial` counts lack some."""
    cut = partial or len(counts) > min(limits.max_categories, MANY_CATEGORIES)
    categories = tuple(sorted(commonest(counts, limits.max_categories, 2) if cut else counts))
    return Column(
        name,
        "category",
        categories=categories,
        has_missing=has_missing,
        has_other_categories=partial or len(categories) < len(counts),
        case_matters=bool(categories and matches(set(counts) - set(categories), categories)),
    )


def _respelt(
    column: Column, counts: Mapping[str, int], limits: Limits, spellings: Spellings
) -> Column:
    """With the categories that a file would give, if every cell then still finds its own."""
    if len(counts) > MOST_CATEGORIES:
        return column
    names, tidied, merged = {level: tidy(level) for level in counts}, Counter[str](), Counter[str]()
    for level, name in names.items():
        tidied[name] += counts[level]
    usual = spellings.commonest(column.name, tidied, tidied.total())
    renamed = {
        level: new for level, name in names.items() if (new := usual.get(name, name)) != level
    }
    if not renamed:
        return column
    for level, count in counts.items():
        merged[renamed.get(level, level)] += count
    tidy_column = category_column(column.name, merged, limits, has_missing=column.has_missing)
    if tidy_column.case_matters or matches(renamed, merged) != renamed:
        spellings.merged.pop(column.name, None)
        return column
    return tidy_column


def _check_within(name: str, order: Order, levels: Iterable[str]) -> None:
    outside = set(levels) - set(order)
    if outside := outside - set(matches(outside, order)):
        raise InputError(
            f"Column {name!r} holds {listed(sorted(outside), 3)}, which its order lacks: "
            f"{listed(order, 8)}. Give every value a place in the order, or leave its cells empty."
        )


def _places(column: Column, cells: Cells, unseen: UnseenValues) -> NDArray[np.int32]:
    """The bit that each cell sets, or -1."""
    texts = cells.as_categories()
    if len(texts.levels) > len(texts.codes):
        texts = texts.trimmed()
    positions = {category: at for at, category in enumerate(column.categories)}
    levels = texts.levels
    if new := [at for at, level in enumerate(levels) if level not in positions]:
        counts = texts.counts()
        known = _known_spellings(column, [levels[at] for at in new if counts[at]], unseen)
        levels = tuple(level and known.get(level, level) for level in levels)
    other = positions.get(None, -1)
    of_levels = np.array([*(positions.get(level, other) for level in levels), -1], dtype=np.int32)
    return of_levels.take(texts.codes)


def _known_spellings(column: Column, new: list[str], unseen: UnseenValues) -> dict[str, str]:
    """The new levels that are categories in another spelling. The others are noted."""
    known: dict[str, str] = {}
    if new and not column.case_matters:
        known = matches(new, column.named_categories)
        new = [level for level in new if level not in known]
    if new and column.was_empty and not column.categories:
        unseen.filled[column.name] = None
    if new and not column.has_other_categories:
        noted = unseen.categories.setdefault(column.title, {})
        noted.update(dict.fromkeys(new if len(noted) < _MOST_NOTED else ()))
    return known


def bits_set(column: Column, wide: Column) -> list[int]:
    """For each of the united categories, the bit that it sets in one of the columns, or -1."""
    positions = {category: at for at, category in enumerate(column.categories)}
    new = [name for name in wide.named_categories if name not in positions]
    respelt = {} if column.case_matters else matches(new, column.named_categories)
    names = (name and respelt.get(name, name) for name in wide.categories)
    return [positions.get(name, positions.get(None, -1)) for name in names]


def matches(levels: Collection[str], known: Collection[str]) -> dict[str, str]:
    """For each level that is one known category in another spelling, that category."""
    short: dict[str, list[str]] = {}
    for category in known:
        short.setdefault(without_zeros(category), []).append(category)
    alike = {level: short.get(without_zeros(level), []) for level in levels}
    found = {level: same[0] for level, same in alike.items() if len(same) == 1}
    return found | respellings(levels, known)


def without_zeros(level: str) -> str:
    """Libraries differ on writing 1 or 1.0, and a date with or without its midnight."""
    return found[1] or found[2] if (found := _WITH_ZEROS.fullmatch(level)) else level
