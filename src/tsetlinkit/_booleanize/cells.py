"""The cells of one column, from any library, as numbers, categories or datetimes."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any
from zoneinfo import available_timezones

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import respellings
from tsetlinkit._model.columns import duration_text, number_text
from tsetlinkit._tables.dates import zone_of

NO_ONE_ZONE = "?"
"""Stands for zones that differ, or for one without a name whose offset changes."""

_ZONE_FILE = re.compile(r"(?:.*zoneinfo/)?([A-Z][\w+/-]*)")
_WITH_ZEROS = re.compile(r"(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00")
_BOOLEANS = (bool, np.bool_)
_NUMBERS = (Real, Decimal, np.bool_)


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

    def filled(self) -> NDArray[Any]:
        return (self.values if self.integers is None else self.integers)[~self.missing()]

    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    def as_categories(self) -> "Categories":
        codes, filled = np.full(len(self.values), -1), self.filled()
        exact = filled if filled.dtype.kind in "iu" else filled.astype(np.float64)
        codes[~self.missing()], levels = pd.factorize(exact)
        if self.is_duration:
            return categories_of(codes, list(map(duration_text, levels)))
        return categories_of(codes, levels.astype(bool) if self.boolean else levels)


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

    def __getitem__(self, rows: Any) -> "Categories":
        return replace(self, codes=self.codes[rows])

    def missing(self) -> NDArray[np.bool_]:
        return self.codes < 0

    def without_blanks(self) -> "Categories":
        if "blank" not in self.memo:
            self.memo["blank"] = np.array([*(not level.strip() for level in self.levels), True])
        return replace(self, codes=np.where(self.memo["blank"][self.codes], -1, self.codes))

    def trimmed(self) -> "Categories":
        """Without the levels that no cell holds."""
        in_use = np.unique(self.codes[self.codes >= 0])
        codes = np.where(self.codes < 0, -1, np.searchsorted(in_use, self.codes))
        levels = tuple(self.levels[at] for at in in_use.tolist())
        return Categories(codes, levels, self.declared, self.order, self.stored_numbers)

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def counts_by_level(self) -> dict[str, int]:
        """Of the levels in use."""
        return {level: n for level, n in zip(self.levels, self.counts().tolist(), strict=True) if n}


@dataclass(frozen=True)
class Datetimes:
    values: NDArray[np.datetime64]
    """In microseconds, NaT where missing. In UTC if there is a zone."""
    zone: str = ""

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
        return categories_of(codes, [text.removesuffix("T00:00:00") for text in texts])


Cells = Numbers | Categories | Datetimes


def as_categories(cells: Cells) -> Categories:
    return cells if isinstance(cells, Categories) else cells.as_categories()


def order_of(cells: Cells) -> tuple[str, ...]:
    return cells.order if isinstance(cells, Categories) else ()


def datetimes_of(dates: Sequence[Any], name: str) -> Datetimes:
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


_known_zones = cache(available_timezones)


def _one_offset(offsets: Collection[timedelta]) -> str:
    return zone_of(min(offsets)) if len(offsets) == 1 else NO_ONE_ZONE


def _durations(values: Any) -> Numbers:
    return Numbers(np.asarray(values, "m8[us]") / np.timedelta64(1, "s"), is_duration=True)


def _since_midnight(value: Any) -> Any:
    if not isinstance(value, time):
        return value
    return datetime.combine(date.min, value, None) - datetime.min


def categories_of(codes: NDArray[Any], levels: Any, *, declared: bool = False) -> Categories:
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
        return datetimes_of(np.where(missing, np.array(None), values).tolist(), name)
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
    return replace(categories_of(codes, levels), stored_numbers=numbers - {"True", "False"})


def _if_long(floats: NDArray[np.float64], integers: Iterable[Any]) -> NDArray[Any] | None:
    """As an array, if the floats may have lost digits."""
    if not (abs(floats) >= 2**53).any():
        return None
    exact = np.array(
        [0 if gap else int(one) for one, gap in zip(integers, np.isnan(floats), strict=True)]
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
    return categories_of(codes, levels) if set(map(type, levels)) == {str} else None


def from_pandas(series: pd.Series, name: str) -> Cells:
    if isinstance(series.dtype, pd.CategoricalDtype):
        found = categories_of(series.array.codes, series.array.categories, declared=True)
        return replace(found, order=found.levels) if series.dtype.ordered else found
    if isinstance(series.dtype, pd.StringDtype):
        return categories_of(*pd.factorize(series))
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
        return replace(categories_of(*pd.factorize(values), declared=True), order=order)
    return from_array(values, name)


def _unsupported(name: str, dtype: object) -> InputError:
    cause = "Complex data not supported. " if "complex" in str(dtype) else ""
    return InputError(
        f"{cause}Column {name!r} has the type {dtype}. Turn it into numbers or text, "
        "or leave it out."
    )
