"""Fitting one booleanizer on a table that is in parts, from counts alone.

The parts are asked twice: what kind of cells each column holds, and then for the counts that such a
column needs. So the texts of a column of free text never travel, only the counts of their words.
Very many categories are first counted by their digests, so that IDs never travel either.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.notation import Notation
from tsetlinkit._base.sites import Several, Sites
from tsetlinkit._booleanize import dates, fitting, words
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes, Numbers, as_categories
from tsetlinkit._booleanize.fitting import DEFAULT_LIMITS, Limits
from tsetlinkit._booleanize.given import Order, check_within, ordered_column
from tsetlinkit._booleanize.profiles import Profile, Reading, digests_of
from tsetlinkit._booleanize.table import Table
from tsetlinkit._booleanize.tallies import Commonest, Digests, Tally
from tsetlinkit._booleanize.thresholds import with_landmarks
from tsetlinkit._model.columns import Column

_PER_BIT = 16
"""How many quantiles, categories or words are kept for each that may get a bit."""
_LEAST_KEPT = 512
_STRAYS = 3
_MOST_NAMED = 1024
"""With more categories, only those that can get a bit travel by name."""
_DIGESTS = 1 << 18
"""Of a column, in one message."""
_MOST_PASSES = 32


def fit_shared(
    booleanizer: Booleanizer, sites: Sites[Table], defaults: Limits = DEFAULT_LIMITS
) -> Booleanizer:
    """Each site must have a row."""
    limits = booleanizer._limits(defaults)
    header, profiles = sites.total(_profiles)
    names = header.names or [f"x{at}" for at in range(header.width)]
    limits.given.check_columns(names, is_sparse=header.is_sparse)
    if header.is_sparse:
        columns = Column("", "nonzero").alike(names)
    else:
        counters = [
            _Counter.of(name, profile, limits, one_type=header.one_type)
            for name, profile in zip(names, profiles, strict=True)
        ]
        for at, (counter, profile) in enumerate(zip(counters, profiles, strict=True)):
            if counter.reading == "categories" and not counter.order:
                counters[at] = replace(counter, wanted=_worth_naming(sites, at, profile, limits))
        totals = sites.total(partial(_counts, counters))
        columns = []
        for counter, profile, total in zip(counters, profiles, totals, strict=True):
            notation = header.notations.get(counter.name)
            columns += fitting.noted(counter.columns(profile, total), notation)
    return booleanizer._adopt_fitted(tuple(columns), named=header.names is not None)


@dataclass(frozen=True)
class _Header:
    names: tuple[str, ...] | None
    width: int
    is_sparse: bool
    one_type: bool
    notations: Mapping[str, Notation]

    def __add__(self, other: "_Header") -> "_Header":
        if (self.names, self.width, self.is_sparse) != (other.names, other.width, other.is_sparse):
            raise InputError(
                "The partitions differ in their columns, or in being sparse. Give each the same "
                "columns in the same order."
            )
        return replace(self, one_type=self.one_type or other.one_type)


def _profiles(table: Table) -> Several:
    if table.has_images:
        raise InputError(
            "Images in partitions need a fitted booleanizer. Pass "
            "booleanizer=ImageBooleanizer().fit(sample), or reshape them to a table."
        )
    is_sparse, width = sparse.issparse(table.matrix), table.shape[1]
    header = _Header(table.names, width, is_sparse, table.one_type, table.notations)
    dense = range(0 if is_sparse else width)
    return Several([header, Several(Profile.of(table.name(at), table.column(at)) for at in dense)])


def _worth_naming(
    sites: Sites[Table], at: int, profile: Profile, limits: Limits
) -> NDArray[np.uint64] | None:
    """The digests of the commonest categories that repeat in the whole table. None for all.

    Each pass counts a slice of the digests that fills half a message, so its counts are exact.
    """
    if profile.n_texts <= _MOST_NAMED:
        return None
    n_passes = min(math.ceil(2 * profile.n_texts / _DIGESTS), _MOST_PASSES)
    best = Digests(np.zeros(0, np.uint64), np.zeros(0, np.intp), _kept(limits.max_categories))
    for turn in range(n_passes):
        best += sites.total(partial(_digests, at, turn, n_passes))
    # Those that tie for the last bit are all named, as the alphabet decides among them.
    return best.values[best.counts >= max(2, best.counts[: limits.max_categories][-1])]


def _digests(at: int, turn: int, n_passes: int, table: Table) -> Digests:
    texts = as_categories(table.column(at))
    digests, counts = digests_of(texts), texts.counts()
    own = (digests % n_passes == turn) & (counts > 0)
    return Digests.of(digests[own], counts[own], _DIGESTS)


def _counts(counters: list["_Counter"], table: Table) -> Several:
    return Several(counter.count(table.column(at)) for at, counter in enumerate(counters))


@dataclass(frozen=True)
class _Total:
    """Tallies that add up. A part without a filled cell has none: its type says nothing."""

    tallies: Several | None = None

    def __add__(self, other: "_Total") -> "_Total":
        if self.tallies is None or other.tallies is None:
            return other if self.tallies is None else self
        return _Total(self.tallies + other.tallies)


@dataclass(frozen=True)
class _Counter:
    """What to count in one column, and how that becomes its bits."""

    name: str
    reading: Reading
    limits: Limits
    zone: str = ""
    looks: str = ""
    """What most of the categories look like, if that is dates or numbers."""
    order: Order = ()
    wanted: NDArray[np.uint64] | None = None
    """The digests of the only categories to name."""

    @classmethod
    def of(cls, name: str, profile: Profile, limits: Limits, *, one_type: bool) -> "_Counter":
        if order := limits.given.orders.get(name) or profile.order(name):
            limits.given.check_kind(name, "categories")
            return cls(name, "categories", limits, order=order)
        reading = profile.reading(name, one_type=one_type, with_words=limits.max_words > 0)
        if reading in ("words", "categories"):
            limits.given.check_kind(name, "categories")
        if reading != "categories":
            return cls(name, reading, limits, profile.zone(name) if reading == "dates" else "")
        sketch, looks = profile.sketch, ""
        if profile.facts["declared"]:
            pass
        elif 2 * sketch["date"].sum() > np.count_nonzero(~sketch["blank"]):
            looks = "dates"
        elif fitting.look_like_numbers(len(sketch), int(sketch["text"].sum())):
            looks = "numbers"
        return cls(name, reading, limits, looks=looks)

    def count(self, cells: Cells) -> _Total:
        if self.order:
            check_within(self.name, self.order, as_categories(cells).counts_by_level())
        if self.order or cells.missing().all():
            return _Total()
        size = _kept(self.limits.n_thresholds)
        if self.reading == "dates":
            moments = dates.as_datetimes(cells, self.name)
            if moments.missing().all():
                return _Total()
            tallies = dates.date_tallies(self.name, moments, self.zone)
            return _Total(Several(tally.within(size) for tally in tallies))
        assert not isinstance(cells, Datetimes)
        if self.reading == "numbers":
            numbers = cells if isinstance(cells, Numbers) else cells.as_numbers()
            tally = Tally.of(numbers.values[~numbers.missing()])
            if self.limits.choose is with_landmarks:
                tally = tally.detailed()
            return _Total(Several([tally.within(size)]))
        texts = as_categories(cells)
        if self.reading == "words":
            counts = words.word_counts(texts)
            return _Total(Several([Commonest.of(counts, _kept(self.limits.max_words))]))
        strays = Commonest.of(dict.fromkeys(self._strays(texts), 1), _STRAYS)
        if self.wanted is not None:
            texts = texts[np.append(np.isin(digests_of(texts), self.wanted), False)[texts.codes]]
        size = max(2 * _MOST_NAMED, _kept(self.limits.max_categories))
        return _Total(Several([Commonest.of(texts.counts_by_level(), size), strays]))

    def columns(self, profile: Profile, total: _Total) -> list[Column]:
        name, limits, has_gaps, tallies = self.name, self.limits, profile.has_gaps, total.tallies
        if self.order:
            return [ordered_column(name, self.order, has_gaps=has_gaps)]
        if tallies is None:
            return [fitting.empty_column(name)]
        with_blanks = has_gaps or bool(profile.facts["blanks"])
        if self.reading == "dates":
            most, given = limits.n_thresholds, limits.given.cuts_of(name, "dates")
            return dates.date_columns(name, tallies, self.zone, most, given, has_gaps=with_blanks)
        if self.reading == "numbers":
            boolean = not profile.facts["not Booleans"]
            return [
                fitting.number_column(name, tallies[0], limits, boolean=boolean, has_gaps=has_gaps)
            ]
        counts = tallies[0].counts
        if self.reading == "words":
            columns = words.word_columns(name, counts, limits.max_words, has_gaps=with_blanks)
            return columns or [
                fitting.category_column(name, {}, limits, has_gaps=has_gaps, partial=True)
            ]
        if self.looks:
            fitting.warn_of_categories(name, self.looks, list(tallies[1].counts))
        lacks_some = sum(counts.values()) < profile.n_filled
        return [
            fitting.category_column(name, counts, limits, has_gaps=has_gaps, partial=lacks_some)
        ]

    def _strays(self, texts: Categories) -> list[str]:
        if self.looks == "dates":
            return dates.strays(texts, self.name)
        return texts.words() if self.looks else []


def _kept(n_bits: int) -> int:
    return max(_LEAST_KEPT, _PER_BIT * n_bits)
