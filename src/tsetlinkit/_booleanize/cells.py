"""The cells of one column, from any library, as numbers, categories or datetimes.

Text that stands for numbers, dates, times or Booleans is read by the typer of files.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar
from zoneinfo import available_timezones

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._base.text import as_sentence
from tsetlinkit._model.columns import Column, Notation, duration_text, number_text
from tsetlinkit._tables.cells import FormCounts, Known, RawColumn, parsed
from tsetlinkit._tables.column_types import Typer, UnclearTypeError, converted
from tsetlinkit._tables.dates import zone_of

NO_ONE_ZONE = "?"
"""Stands for zones that differ, or for one without a name whose offset changes."""

_ZONE_FILE = re.compile(r"(?:.*zoneinfo/)?([A-Z][\w+/-]*)")
_BOOLEANS = (bool, np.bool_)
_NUMBERS = (Real, Decimal, np.bool_)

_known_zones = cache(available_timezones)

_HELD = {"number": "numbers", "boolean": "Booleans", "date": "dates", "duration": "times"}

_EXAMPLES = {"date": "2024-12-31", "duration": "12:30:00"}


@dataclass(frozen=True)
class Numbers:
    values: NDArray[Any]
    """NaN where missing."""
    boolean: bool = False
    is_duration: bool = False
    """Then they are seconds."""
    integers: NDArray[Any] | None = None
    """The same with all their digits, if a missing value made floats of integers."""

    def __getitem__(self, rows: Any) -> "Numbers":
        integers = None if self.integers is None else self.integers[rows]
        return Numbers(self.values[rows], self.boolean, self.is_duration, integers)

    @property
    def value_type(self) -> str:
        """As the typer names it."""
        return "duration" if self.is_duration else "boolean" if self.boolean else "number"

    def filled(self) -> NDArray[Any]:
        return (self.values if self.integers is None else self.integers)[~self.missing()]

    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    def as_categories(self) -> "Categories":
        codes, filled = np.full(len(self.values), -1), self.filled()
        exact = filled if filled.dtype.kind in "iu" else filled.astype(np.float64)
        codes[~self.missing()], levels = pd.factorize(exact)
        if self.is_duration:
            return _categories_of(codes, list(map(duration_text, levels)))
        return _categories_of(codes, levels.astype(bool) if self.boolean else levels)


@dataclass(frozen=True)
class Categories:
    codes: NDArray[np.intp]
    """Positions in `levels`, -1 where missing."""
    levels: tuple[str, ...]
    declared: bool = False
    """The column's type says so, whatever the text looks like."""
    order: tuple[str, ...] = ()
    """Of a type that has one: all its levels, lowest first."""
    stored_numbers: Collection[str] = ()
    """The levels that were numbers, in a column that also holds text."""
    memo: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)
    """What was worked out from the levels. All selections of rows share it."""
    value_type: ClassVar[str] = "text"

    def __getitem__(self, rows: Any) -> "Categories":
        return replace(self, codes=self.codes[rows])

    def missing(self) -> NDArray[np.bool_]:
        return self.codes < 0

    def as_categories(self) -> "Categories":
        return self

    def without(self, words: tuple[str, ...]) -> "Categories":
        """With these levels as missing values."""
        return self._without(words, words.__contains__) if words else self

    def without_blanks(self) -> "Categories":
        return self._without("blank", lambda level: not level.strip())

    def _without(self, key: Hashable, is_missing: Callable[[str], bool]) -> "Categories":
        if key not in self.memo:
            self.memo[key] = np.array([*map(is_missing, self.levels), True])
        return replace(self, codes=np.where(self.memo[key][self.codes], -1, self.codes))

    def trimmed(self) -> "Categories":
        """Without the levels that no cell holds."""
        in_use = np.unique(self.codes[self.codes >= 0])
        if len(in_use) == len(self.levels):
            return self
        codes = np.where(self.codes < 0, -1, np.searchsorted(in_use, self.codes))
        levels = tuple(self.levels[at] for at in in_use.tolist())
        return Categories(codes, levels, self.declared, self.order, self.stored_numbers)

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def counts_by_level(self) -> dict[str, int]:
        """Of the levels in use."""
        return {level: n for level, n in zip(self.levels, self.counts().tolist(), strict=True) if n}

    def digests(self) -> NDArray[np.uint64]:
        """A hash of each level."""
        return np.asarray(pd.util.hash_array(np.array(self.levels, dtype=object), categorize=False))

    def raw_column(self) -> RawColumn:
        """For the typer, with a row for each level."""
        rows = np.arange(len(self.levels))
        return RawColumn(list(self.levels), rows, self.counts(), None, self.stored_numbers)


@dataclass(frozen=True)
class Datetimes:
    values: NDArray[np.datetime64]
    """In microseconds, NaT where missing. In UTC if there is a zone."""
    zone: str = ""
    value_type: ClassVar[str] = "date"

    def __getitem__(self, rows: Any) -> "Datetimes":
        return Datetimes(self.values[rows], self.zone)

    def missing(self) -> NDArray[np.bool_]:
        return np.isnat(self.values)

    def on_clock(self, zone: str, name: str) -> NDArray[np.datetime64]:
        """What a clock in the zone of training shows."""
        if bool(zone) != bool(self.zone) and not self.missing().all():
            raise InputError(
                f"Column {name!r} had {'a' if zone else 'no'} time zone in training but now has "
                f"{'none' if zone else 'one'}. Write its times as in training, or convert them "
                f"with .dt.tz_localize({zone or None!r})."
            )
        if not zone:
            return self.values
        local = pd.DatetimeIndex(self.values, tz="UTC").tz_convert(zone).tz_localize(None)
        return local.to_numpy().astype("M8[us]")

    def as_categories(self) -> Categories:
        codes, levels = pd.factorize(self.values)
        texts = np.datetime_as_string(levels, unit="s")
        return _categories_of(codes, [text.removesuffix("T00:00:00") for text in texts])


Cells = Numbers | Categories | Datetimes


def _datetimes_of(dates: Sequence[Any], name: str) -> Datetimes:
    """From Python's or NumPy's dates, and None."""
    filled = [one for one in dates if one is not None]
    zones = {id(zone := getattr(one, "tzinfo", None)): zone for one in filled}.values()
    if all(zone is None for zone in zones):
        return Datetimes(np.array(dates, dtype="M8[us]"))
    if any(zone is None for zone in zones):
        raise InputError(
            f"Column {name!r} mixes times with and without a time zone. Give all a zone, or none."
        )
    utc = [one and one.astimezone(UTC).replace(tzinfo=None) for one in dates]
    names = set(map(_zone_name, zones))
    zone = names.pop() if len(names) == 1 else ""
    return Datetimes(
        np.array(utc, dtype="M8[us]"), zone or _one_offset({one.utcoffset() for one in filled})
    )


def _zone_name(zone: tzinfo | None) -> str:
    """Where zoneinfo, pytz or dateutil keeps it. Empty if it has none that a file can hold."""
    names = (getattr(zone, field, None) for field in ("key", "zone", "_filename"))
    match = _ZONE_FILE.fullmatch(next(filter(None, names), ""))
    return match[1] if match and match[1] in _known_zones() else ""


def _one_offset(offsets: Collection[timedelta]) -> str:
    return zone_of(min(offsets)) if len(offsets) == 1 else NO_ONE_ZONE


def _durations(values: Any) -> Numbers:
    return Numbers(np.asarray(values, "m8[us]") / np.timedelta64(1, "s"), is_duration=True)


def _since_midnight(value: Any) -> Any:
    if not isinstance(value, time):
        return value
    return datetime.combine(date.min, value, None) - datetime.min


def _categories_of(codes: NDArray[Any], levels: Any, *, declared: bool = False) -> Categories:
    """Levels are held as text, so that 1, 1.0 and "1" match whichever library read the file."""
    places: dict[str, int] = {}
    plain = levels.tolist() if isinstance(levels, pd.Index) else levels
    same = [places.setdefault(level_text(level), len(places)) for level in plain]
    if len(places) < len(same):
        codes = np.array([*same, -1])[codes]
    return Categories(codes.astype(np.intp, copy=False), tuple(places), declared)


def level_text(level: object) -> str:
    if type(level) is str:
        return level
    if isinstance(level, Real) and not isinstance(level, Integral):
        return number_text(float(level))
    return level.decode(errors="backslashreplace") if isinstance(level, bytes) else str(level)


def from_array(values: NDArray[Any], name: str) -> Cells:
    if values.dtype.kind in "biuf":
        return Numbers(values, boolean=values.dtype.kind == "b")
    if values.dtype.kind == "M":
        return Datetimes(values.astype("M8[us]"))
    if values.dtype.kind == "m":
        return _durations(values)
    if values.dtype.kind not in "OUST":
        raise _unsupported(name, values.dtype)
    values = values.astype(object, copy=False)
    if (texts := _if_all_text(values)) is not None:
        return texts
    missing = pd.isna(values)
    types = set(map(type, values[~missing]))
    if types and all(issubclass(kind, date | np.datetime64) for kind in types):
        return _datetimes_of(np.where(missing, np.array(None), values).tolist(), name)
    if types and all(issubclass(kind, time | timedelta | np.timedelta64) for kind in types):
        return _durations([*map(_since_midnight, np.where(missing, np.array(None), values))])
    for what, kinds in ("dates", date | np.datetime64), ("durations", timedelta | np.timedelta64):
        if any(issubclass(kind, kinds) for kind in types):
            raise InputError(
                f"Column {name!r} mixes {what} with other values. Convert it to {what}."
            )
    for strange in (kind for kind in types if not issubclass(kind, (*_NUMBERS, str, bytes))):
        raise TypeError(
            f"Column {name!r} holds a {strange.__name__}, but each cell of the argument must be a "
            "string, a Boolean or a number. Convert the column or leave it out."
        )
    if all(issubclass(kind, _NUMBERS) for kind in types):
        boolean = all(issubclass(kind, _BOOLEANS) for kind in types)
        floats = np.where(missing, np.nan, values).astype(np.float64)
        are_whole = not boolean and all(issubclass(kind, Integral) for kind in types)
        return Numbers(floats, boolean, integers=_if_long(floats, values) if are_whole else None)
    codes, levels = pd.factorize(values)
    numbers = {level_text(one) for one in levels if isinstance(one, _NUMBERS)}
    return replace(_categories_of(codes, levels), stored_numbers=numbers - {"True", "False"})


def _if_long(floats: NDArray[np.float64], integers: Iterable[Any]) -> NDArray[Any] | None:
    """As an array, if the floats may have lost digits."""
    if not (abs(floats) >= 2**53).any():
        return None
    exact = np.array(
        [
            0 if is_missing else int(one)
            for one, is_missing in zip(integers, np.isnan(floats), strict=True)
        ]
    )
    return exact if exact.dtype.kind in "iu" else None


def _if_all_text(values: NDArray[np.object_]) -> Categories | None:
    """The usual case, told from the distinct values and not from the type of every cell."""
    if not any(isinstance(value, str) for value in values[:100]):
        return None
    try:
        codes, levels = pd.factorize(values)
    except TypeError:  # such as a list in a cell
        return None
    return _categories_of(codes, levels) if set(map(type, levels)) == {str} else None


def from_pandas(series: pd.Series, name: str) -> Cells:
    if isinstance(series.dtype, pd.CategoricalDtype):
        found = _categories_of(series.array.codes, series.array.categories, declared=True)
        return replace(found, order=found.levels) if series.dtype.ordered else found
    if isinstance(series.dtype, pd.StringDtype):
        return _categories_of(*pd.factorize(series))
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    kind = series.dtype.kind
    if kind == "M":
        index = pd.DatetimeIndex(series)
        if index.tz is None:
            return Datetimes(index.to_numpy().astype("M8[us]"))
        utc = index.tz_convert(None)
        zone = _zone_name(index.tz) or _one_offset(
            (index.tz_localize(None) - utc).dropna().unique()
        )
        return Datetimes(utc.to_numpy().astype("M8[us]"), zone)
    if kind == "m":
        return _durations(pd.TimedeltaIndex(series))
    if kind == "c":
        raise _unsupported(name, series.dtype)
    if kind in "biuf" and not isinstance(series.dtype, np.dtype) and series.hasnans:
        dtype = series.dropna().to_numpy().dtype if kind == "f" else np.float64
        floats = series.to_numpy(dtype=dtype, na_value=np.nan)
        integers = _if_long(floats, series.array) if kind in "iu" else None
        return Numbers(floats, boolean=kind == "b", integers=integers)
    return from_array(series.to_numpy(), name)


def from_narwhals(series: nw.Series[Any], name: str) -> Cells:
    if series.dtype.is_integer() and series.null_count():
        floats = series.to_numpy().astype(np.float64)
        return Numbers(floats, integers=_if_long(floats, series.fill_null(0)))
    if series.dtype.is_integer() or series.dtype.is_float():
        return from_array(series.to_numpy(), name)
    if series.dtype in (nw.Date, nw.Datetime):
        zone = getattr(series.dtype, "time_zone", None) or ""
        return Datetimes(series.to_numpy().astype("M8[us]"), zone)
    values = np.fromiter(series.to_list(), dtype=object, count=len(series))
    if series.dtype in (nw.Categorical, nw.Enum):
        order = tuple(map(level_text, getattr(series.dtype, "categories", ())))
        return replace(_categories_of(*pd.factorize(values), declared=True), order=order)
    return from_array(values, name)


def _unsupported(name: str, dtype: object) -> InputError:
    cause = "Complex data not supported. " if "complex" in str(dtype) else ""
    return InputError(
        f"{cause}Column {name!r} has the type {dtype}. Turn it into numbers or text, "
        "or leave it out."
    )


def like_training(column: Column, cells: Cells) -> Cells:
    """The cells of an input column, as the type that it had in training."""
    return as_type(cells, column.name, column.value_type, column.notation)


def as_type(cells: Cells, name: str, value_type: str, notation: Notation) -> Cells:
    """The cells as one of the typer's types. For "text", only text is changed."""
    if value_type == "text":
        return cells.without(notation.missing_words) if isinstance(cells, Categories) else cells
    if {cells.value_type, value_type} <= {"number", "boolean"} or cells.value_type == value_type:
        return cells
    texts = cells.as_categories()
    if (key := (value_type, notation)) not in texts.memo:
        texts.memo[key] = _levels_as(texts, name, value_type, notation)
    is_stray, values = texts.memo[key]
    if is_stray.any() and len(strays := np.flatnonzero(is_stray & (texts.counts() > 0))):
        hint = "Correct these cells or leave them empty"
        if example := _EXAMPLES.get(value_type):
            hint = f"Convert it, or write them as {example}"
        raise InputError(
            f"Column {name!r} held {_HELD[value_type]} in training but now holds "
            f"{'' if example else 'text: '}"
            f"{listed((texts.levels[at] for at in strays), 3)}. {hint}."
        )
    # Without a missing value, integers keep all their digits.
    typed: Cells = (values[1] if texts.missing().any() else values[0])[texts.codes]
    return typed


def _levels_as(
    texts: Categories, name: str, kind: str, notation: Notation
) -> tuple[NDArray[np.bool_], tuple[Cells, Cells]]:
    """Which levels are of another kind; the values of all; and those with a last missing one.

    All levels settle the decimal mark and the order of a date, whichever rows are taken.
    """
    raw, known = texts.raw_column(), Known(kind, frozenset(notation.missing_words))
    raw.parsed = texts.memo.pop("parsed", {})  # by the column's summary
    if kind == "boolean" and any(cell.form.kind == "text" for cell in parsed(raw, known)):
        known = known._replace(declared="number")
    forms = (cell.form for cell in parsed(raw, known))
    is_stray = np.array(
        [one.kind == "text" and not (one.unit and one.unit == notation.unit) for one in forms],
        dtype=bool,
    )
    if is_stray.any():
        raw = replace(
            raw, values=np.where(is_stray, "", np.array(raw.values, object)).tolist(), parsed={}
        )
    raw.counts = np.maximum(raw.counts, 1)
    typer = Typer({name: FormCounts.of(raw, known)}, {name: known}, trained={name: notation})
    try:
        found = typer.type_of(name)
        trained = notation.date_order if kind == "date" else notation.decimal
        is_other = trained and trained not in found.notation
        # Else one stray cell would change what the others mean.
        if is_other and any(form.is_ambiguous for form in typer.summaries[name].counts):
            raise UnclearTypeError("", because="some are not written as they were then")
        array = converted(raw, known, found, {})
    except UnclearTypeError as error:
        raise InputError(
            f"Column {name!r} held {_HELD[kind]} in training. Now they are text, and "
            f"{error.because}. Convert it to {_HELD[kind]}."
        ) from None
    except InputError as error:
        raise InputError(as_sentence(str(error))) from None
    for note in typer.notes:
        warn(as_sentence(note), topic=f"notation of {name}")
    series = pd.Series(array)
    with_missing = series.convert_dtypes() if series.dtype == bool else series
    with_missing = with_missing.reindex(range(len(series) + 1))
    return is_stray, (from_pandas(series, name), from_pandas(with_missing, name))
