"""Deciding, from the training rows, which bits each column gets."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._base.partitions import LocalPartitions, Partitions, Sums
from tsetlinkit._base.text import as_sentence
from tsetlinkit._booleanize import dates, words
from tsetlinkit._booleanize.cells import (
    Categories,
    Cells,
    Datetimes,
    Numbers,
    as_categories,
    matches,
)
from tsetlinkit._booleanize.given import Given, Order, check_within, ordered_column
from tsetlinkit._booleanize.matrices import precision_of
from tsetlinkit._booleanize.packed import PackedBits
from tsetlinkit._booleanize.profiles import Profile, column_types, digests_of
from tsetlinkit._booleanize.ranges import range_of
from tsetlinkit._booleanize.sparse_columns import numeric_places, tallies_of, without_short_counts
from tsetlinkit._booleanize.table import Table, row_chunks
from tsetlinkit._booleanize.tallies import Commonest, Tally, commonest
from tsetlinkit._booleanize.texts import like_training
from tsetlinkit._booleanize.thresholds import choose_thresholds, with_landmarks
from tsetlinkit._engines.native import packed_if_bits
from tsetlinkit._model.columns import DURATION, MOMENT, Column, Kind, Notation
from tsetlinkit._tables.categories import Spellings
from tsetlinkit._tables.cells import MOST_CATEGORIES, tidy
from tsetlinkit._tables.column_types import ColumnType

_MANY_CATEGORIES = 64
"""Among more, one that occurs once is taken for an ID."""
_PER_BIT = 16
"""How many quantiles, categories or words of a part are kept for each that may get a bit."""
_LEAST_KEPT = 512
MOST_NAMED = 1024
"""With more categories, only those that can get a bit leave a part by name."""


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
    if sparse.issparse(table.matrix):
        return sparse_columns(LocalPartitions[Table]([table]), table.shape[1], limits, exactly=True)
    if not limits.given and (kind := _kind_of_all(table)):
        return tuple(Column("", kind).alike(map(table.name, width)))
    shortcuts = _two_valued(table.matrix) if isinstance(table.matrix, np.ndarray) else {}
    cells = {table.name(at): shortcuts.get(at) or table.column(at) for at in width}
    profiles = {name: Profile.of(own, table.notations.get(name)) for name, own in cells.items()}
    fitters = fitters_for(profiles, table.notations, limits, one_type=table.one_type)
    return columns_from(fitters, (one.count(cells[one.name], exactly=True) for one in fitters))


def sparse_columns(
    sites: Partitions[Table], width: int, limits: Limits, *, exactly: bool = False
) -> tuple[Column, ...]:
    """Numbers get thresholds, and all other columns a presence bit."""
    places = numeric_places(sites, limits.given)
    tallies = sites.total(partial(_sparse_tallies, places, limits, exactly))
    columns = Column("", "nonzero").alike(f"x{at}" for at in range(width))
    by_place = dict(zip(places, tallies, strict=True))
    for at, tally in without_short_counts(by_place, limits.given).items():
        columns[at] = number_column(f"x{at}", tally, limits, boolean=False, has_gaps=False)
    return tuple(columns)


def _sparse_tallies(places: list[int], limits: Limits, exactly: bool, table: Table) -> Sums:
    tallies = tallies_of(table.matrix, places)
    return Sums(tallies if exactly else (_to_send(one, limits) for one in tallies))


def _to_send(tally: Tally, limits: Limits) -> Tally:
    """A part's numbers within a size, with the details that the thresholds need."""
    detailed = tally.detailed() if limits.choose is with_landmarks else tally
    return detailed.within(kept(limits.n_thresholds))


def fitters_for(
    profiles: Mapping[str, Profile],
    notations: Mapping[str, Notation],
    limits: Limits,
    *,
    one_type: bool,
) -> list["Fitter"]:
    given = limits.given.orders
    orders = {name: given.get(name) or profile.order(name) for name, profile in profiles.items()}
    unordered = {name: profile for name, profile in profiles.items() if not orders[name]}
    types, fitters = column_types(unordered, one_type=one_type), []
    for name, profile in profiles.items():
        kind, found, _, zone = types.get(name, ColumnType("text"))
        notation = notations.get(name, found)
        if found != Notation():  # the text of a typed file was left to us
            words = tuple(sorted({*notation.missing_words, *found.missing_words}))
            notation = found._replace(missing_words=words, table_width=notation.table_width)
        elif notation.unit == DURATION:  # it has been converted since it was read
            notation = notation._replace(unit="")
        fitters.append(Fitter(name, profile, limits, kind, notation, zone, orders[name]))
    return fitters


def columns_from(fitters: Sequence["Fitter"], counts: Iterable["Counts"]) -> tuple[Column, ...]:
    spellings = Spellings()
    pairs = zip(fitters, counts, strict=True)
    columns = [column for one, own in pairs for column in one.columns(own, spellings)]
    for note in spellings.notes(of_file=False):
        warn(as_sentence(note))
    return tuple(columns)


@dataclass(frozen=True)
class Counts:
    """Tallies that add up. A part without a filled cell has none: its type says nothing."""

    n_filled: int = 0
    has_gaps: bool = False
    tallies: Sums | None = None

    def __add__(self, other: "Counts") -> "Counts":
        tallies = (
            self.tallies + other.tallies
            if self.tallies and other.tallies
            else self.tallies or other.tallies
        )
        return Counts(self.n_filled + other.n_filled, self.has_gaps or other.has_gaps, tallies)


@dataclass(frozen=True)
class Fitter:
    """What to count in one column, and how that becomes its bits."""

    name: str
    profile: Profile
    limits: Limits
    kind: str
    notation: Notation
    zone: str
    order: Order
    wanted: NDArray[np.uint64] | None = None
    """The digests of the only categories to name."""

    @property
    def is_free_text(self) -> bool:
        may_be = self.kind == "text" and not self.order and self.limits.max_words > 0
        n_words = sum(self.profile.words[word] for word in self.notation.missing_words)
        return may_be and self.profile.is_free_text(self.profile.n_filled - n_words)

    def typed(self, cells: Cells) -> Cells:
        kinds: dict[str, Kind] = {"text": "category", "boolean": "boolean"}
        column = Column(
            self.name, kinds.get(self.kind, "number"), part=MOMENT * (self.kind == "date")
        )
        cells = like_training(self._noted(column), cells)
        return words.as_text(cells) if self.is_free_text else cells

    def count(self, cells: Cells, *, exactly: bool = False) -> Counts:
        """Unless `exactly`, the tallies stay within a size."""
        missing = (cells := self.typed(cells)).missing()
        n_filled, limits = int(np.count_nonzero(~missing)), self.limits
        if self.order:
            check_within(self.name, self.order, as_categories(cells).counts_by_level())
        if self.order or not n_filled:
            return Counts(n_filled, bool(missing.any()))
        tallies: list[Any]
        if self.kind == "text":
            tallies = [self._commonest(as_categories(cells), exactly=exactly)]
        elif isinstance(cells, Datetimes):
            size = None if exactly else kept(limits.n_thresholds)
            tallies = [one.within(size) for one in dates.date_tallies(self.name, cells, self.zone)]
        else:
            assert isinstance(cells, Numbers)
            tally = Tally.of(cells.filled())
            tallies = [tally if exactly else _to_send(tally, limits)]
        return Counts(n_filled, n_filled < len(missing), Sums(tallies))

    def _commonest(self, texts: Categories, *, exactly: bool) -> Commonest:
        if self.wanted is not None:
            is_wanted = np.append(np.isin(digests_of(texts), self.wanted), False)
            texts = texts[is_wanted[texts.codes]]
        if self.is_free_text:
            counts, size = words.word_counts(texts), kept(self.limits.max_words)
        else:
            counts = texts.counts_by_level()
            size = max(2 * MOST_NAMED, kept(self.limits.max_categories))
        return Commonest(counts, len(counts)) if exactly else Commonest.of(counts, size)

    def columns(self, counts: Counts, spellings: Spellings) -> list[Column]:
        return list(map(self._noted, self._columns(counts, spellings)))

    def _noted(self, column: Column) -> Column:
        if self.notation == Notation():
            return column
        fields = self.notation._asdict()
        del fields["is_text"]
        return replace(column, **fields)

    def _columns(self, counts: Counts, spellings: Spellings) -> list[Column]:
        name, limits, has_gaps, tallies = self.name, self.limits, counts.has_gaps, counts.tallies
        if self.kind == "text" and (tallies or self.order):
            limits.given.check_kind(name, "categories")
        if self.order:
            return [ordered_column(name, self.order, has_gaps=has_gaps)]
        if tallies is None:
            return [
                Column(name, "category", has_gaps=True, has_other_categories=True, was_empty=True)
            ]
        if self.kind == "date":
            most, given = limits.n_thresholds, limits.given.cuts_of(name, "dates")
            return dates.date_columns(name, tallies, self.zone, most, given, has_gaps=has_gaps)
        if self.kind == "duration":
            cuts = limits.given.cuts_of(name, "times") or choose_thresholds(
                tallies[0], limits.n_thresholds, dates.roundest_duration
            )
            return [Column(name, "number", cuts, has_gaps=has_gaps)]
        if self.kind != "text":
            boolean = self.kind == "boolean"
            return [number_column(name, tallies[0], limits, boolean=boolean, has_gaps=has_gaps)]
        texts = tallies[0].counts
        if self.is_free_text:
            columns = words.word_columns(name, texts, limits.max_words, has_gaps=has_gaps)
            return columns or [category_column(name, {}, limits, has_gaps=has_gaps, partial=True)]
        lacks_some = sum(texts.values()) < counts.n_filled
        column = category_column(name, texts, limits, has_gaps=has_gaps, partial=lacks_some)
        if "categorical" in self.profile.stored or self.notation.is_text or lacks_some:
            return [column]
        return [_respelt(column, texts, limits, spellings)]


def kept(n_bits: int) -> int:
    return max(_LEAST_KEPT, _PER_BIT * n_bits)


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
    tidy_column = category_column(column.name, merged, limits, has_gaps=column.has_gaps)
    if tidy_column.case_matters or matches(renamed, merged) != renamed:
        spellings.merged.pop(column.name, None)
        return column
    return tidy_column


def _kind_of_all(table: Table) -> Kind | None:
    """If every column is a bit as it stands."""
    matrix = table.matrix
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


def number_column(
    name: str, tally: Tally, limits: Limits, *, boolean: bool, has_gaps: bool
) -> Column:
    values = tally.values
    check_finite(name, values)
    given = limits.given.cuts_of(name, "numbers")
    if not given and _are_long_codes(values):
        counts = dict(zip(map(str, values.tolist()), tally.counts.tolist(), strict=True))
        return category_column(name, counts, limits, has_gaps=has_gaps)
    if not given and ((values == 0) | (values == 1)).all():
        return Column(name, "boolean" if boolean else "flag", has_gaps=has_gaps)
    thresholds = given or limits.choose(tally, limits.n_thresholds)
    precision, seen = precision_of(values.dtype), range_of(tally)
    return Column(name, "number", thresholds, has_gaps=has_gaps, precision=precision, range=seen)


def _are_long_codes(values: NDArray[Any]) -> bool:
    """Integers that differ only in digits which no threshold can hold."""
    if values.dtype.kind not in "iu" or max(-int(values[0]), int(values[-1])) < 2**53:
        return False
    n_lost = len(values) - len(np.unique(values.astype(np.float64)))
    return n_lost > (len(values) / 2 if len(values) > _MANY_CATEGORIES else 0)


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
