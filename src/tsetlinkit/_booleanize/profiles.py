"""What kind of cells a column holds, told without naming any. Profiles of parts add up.

An order of categories belongs to the type, so it is named.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._base.text import as_sentence
from tsetlinkit._booleanize import words
from tsetlinkit._booleanize.cells import NO_ONE_ZONE, Categories, Cells, Datetimes, order_of
from tsetlinkit._booleanize.given import Order, common_order
from tsetlinkit._booleanize.texts import raw_column
from tsetlinkit._model.columns import DURATION, Notation
from tsetlinkit._tables.cells import (
    MARKS,
    MISSING_IN_NUMBERS,
    VALUE_KINDS,
    CellForm,
    FormCounts,
    Known,
    RawColumn,
    parsed,
    tidy,
)
from tsetlinkit._tables.column_types import ColumnType, Typer, UnclearTypeError, in_utc
from tsetlinkit._tables.dates import ORDERS

_SKETCH = 512
_TRAITS = np.dtype([("hash", "u8"), ("pieces", "u1")])
_MOST_PIECES = 255
_MANY_NUMBERS = 10
"""Fewer distinct ones lose nothing as categories."""
_STORED = {
    "boolean": CellForm("boolean"),
    "number": CellForm("number", readings=MARKS),
    "duration": CellForm("duration", DURATION),
    "date": CellForm("date", readings=ORDERS),
}


@dataclass(frozen=True)
class Profile:
    n_filled: int
    has_gaps: bool
    stored: frozenset[str] = frozenset()
    """The types in which the parts hold it. A part without a filled cell has no say."""
    summary: FormCounts = field(default_factory=FormCounts)
    words: Counter[str] = field(default_factory=Counter)
    """The texts that may stand for a missing value, exactly as they are written."""
    sketch: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, _TRAITS))
    """Of the distinct texts with the lowest hashes, which are a fair sample of all."""
    orders: frozenset[Order] = frozenset()

    @classmethod
    def of(cls, cells: Cells, notation: Notation | None) -> Self:
        n_filled = int(np.count_nonzero(~(missing := cells.missing())))
        has_gaps, orders = n_filled < len(missing), frozenset([order_of(cells)]) - {()}
        if not n_filled:
            return cls(0, has_gaps=True, orders=orders)
        if not isinstance(cells, Categories):
            if isinstance(cells, Datetimes):
                form = _STORED["date"]._replace(unit=cells.zone)
            else:
                kind = "duration" if cells.is_duration else "boolean" if cells.boolean else "number"
                form = _STORED[kind]
            summary = FormCounts(Counter({form: n_filled}), {form: ("", "")})
            return cls(n_filled, has_gaps, frozenset([form.kind]), summary)
        hashes = digests_of(cells := cells.trimmed())
        lowest = np.argsort(hashes, kind="stable")[:_SKETCH]
        pieces = (min(words.n_pieces(cells.levels[at]), _MOST_PIECES) for at in lowest)
        sketch = np.array([*zip(hashes[lowest], pieces, strict=True)], dtype=_TRAITS)
        stored, summary, found = (
            {"categorical" if cells.declared else "text"},
            FormCounts(),
            Counter[str](),
        )
        if not cells.declared and not (notation and notation.is_text):
            summary = FormCounts.of(raw := _telling(cells, lowest), Known()).anonymous()
            for level, count, cell in zip(
                raw.values, raw.counts, parsed(raw, Known()), strict=True
            ):
                if cell.form.kind == "missing":
                    found[level] = int(count)
            stored |= {"number"} if cells.stored_numbers else set()
        return cls(n_filled, has_gaps, frozenset(stored), summary, found, sketch, orders)

    def __add__(self, other: "Profile") -> "Profile":
        both = np.concatenate([self.sketch, other.sketch])
        return Profile(
            self.n_filled + other.n_filled,
            self.has_gaps or other.has_gaps,
            self.stored | other.stored,
            self.summary + other.summary,
            self.words + other.words,
            both[np.unique(both["hash"], return_index=True)[1][:_SKETCH]],
            self.orders | other.orders,
        )

    @property
    def n_texts(self) -> float:
        """Distinct ones. Exact up to the size of the sketch, and then good to about 5%."""
        if len(self.sketch) < _SKETCH:
            return len(self.sketch)
        return (_SKETCH - 1) * 2.0**64 / float(self.sketch["hash"][-1])

    def is_free_text(self, n_filled: int) -> bool:
        is_varied = "categorical" not in self.stored and words.seldom_repeat(self.n_texts, n_filled)
        return is_varied and words.are_wordy(self.sketch["pieces"].tolist())

    def order(self, name: str) -> Order:
        """That of the column's type, if it has one."""
        if self.orders and not common_order(self.orders):
            raise InputError(
                f"The partitions differ in the order of the categories of {name!r}. Give all one "
                "categorical type, or pass the order as Booleanizer(ordered=...)."
            )
        return common_order(self.orders)


def column_types(profiles: Mapping[str, Profile], *, one_type: bool) -> dict[str, ColumnType]:
    """As the columns would be read if their parts were joined, and saved in a file.

    With `one_type` they are those of an array, where numbers beside text have become text.
    """
    typer = Typer(
        {
            name: replace(profile.summary, n_texts=profile.n_texts)
            for name, profile in profiles.items()
            if "text" in profile.stored
            and "categorical" not in profile.stored
            and profile.summary.counts
        }
    )
    types = {}
    for name, profile in profiles.items():
        types[name] = (
            _of_text(name, profile, typer, one_type)
            if name in typer.summaries
            else _as_stored(name, profile)
        )
        for kind in {"date", "duration"} & profile.stored - {types[name].kind}:
            raise InputError(
                f"Column {name!r} mixes {kind}s with other values. Convert it to {kind}s."
            )
    for note in typer.notes:
        warn(as_sentence(note))
    return types


def _as_stored(name: str, profile: Profile) -> ColumnType:
    if profile.stored == {"date"}:
        zones = {form.unit for form in profile.summary.counts}
        if "" in zones and len(zones) > 1:
            raise InputError(
                f"Column {name!r} has a time zone in some partitions only. Give all one, or none."
            )
        if len(zones) > 1 or NO_ONE_ZONE in zones:
            warn(as_sentence(in_utc(name)))
            zones = {"UTC"}
        return ColumnType("date", zone=zones.pop())
    if profile.stored == {"duration"}:
        return ColumnType("duration", Notation(DURATION))
    if profile.stored == {"boolean"}:
        return ColumnType("boolean")
    return ColumnType("number" if profile.stored <= {"number", "boolean"} else "text")


def _of_text(name: str, profile: Profile, typer: Typer, one_type: bool) -> ColumnType:
    """Where a file would be refused, the frame's own type stands: text, with a warning."""
    summary, is_many = typer.summaries[name], profile.n_texts > _MANY_NUMBERS
    try:
        found = typer.type_of(name)
    except UnclearTypeError as error:
        is_most = summary.n_rows(*VALUE_KINDS) > 4 * summary.n_rows("text")
        if error.looks == "dates" or (is_many and is_most):
            _warn_of_categories(name, error.looks, error.because)
        found = typer.as_text(name)
    # Any library would have parsed bare digits, so somebody made them text: they are codes.
    are_digits = {form.trait for form in summary.forms("number")} <= {"digits", "long"}
    is_meant = profile.stored == {"text"} and not one_type and not any(profile.words)
    if found.kind == "number" and are_digits and is_meant and summary.forms("number"):
        if is_many:
            _warn_of_categories(name, "numbers", "they are stored as text")
        found = typer.as_text(name)
    if found.kind != "text":
        return found
    missing = {"", *found.notation.missing_words}
    spellings = sorted(word for word in profile.words if tidy(word) in missing)
    return ColumnType("text", Notation(missing_words=tuple(spellings)))


def _warn_of_categories(name: str, looks: str, because: str) -> None:
    warn(
        f"Column {name!r} looks like {looks} but is read as categories, because {because}. "
        f"Convert it to {looks}, or give it a categorical type if that is meant."
    )


def digests_of(cells: Categories) -> NDArray[np.uint64]:
    """Of each level."""
    return np.asarray(pd.util.hash_array(np.array(cells.levels, dtype=object), categorize=False))


def _telling(cells: Categories, sample: NDArray[np.intp]) -> RawColumn:
    """All levels. But if a sample shows prose or IDs, only that and the words for missing."""
    if len(cells.levels) > len(sample):
        few = Categories(np.arange(len(sample)), tuple(cells.levels[at] for at in sample))
        if 2 * sum(one.form == CellForm("text") for one in parsed(raw_column(few), Known())) > len(
            sample
        ):
            is_kept = np.array(
                [*(level.strip().lower() in MISSING_IN_NUMBERS for level in cells.levels), False]
            )
            is_kept[sample] = True
            cells = cells[is_kept[cells.codes]].trimmed()
    return raw_column(cells)
