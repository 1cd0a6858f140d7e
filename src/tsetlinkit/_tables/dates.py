"""Dates, times of day and durations as people write them."""

import re
from datetime import datetime, time, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4])
}
_LAST_SHORT_YEAR = 2029  # as in spreadsheets

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?[0-5]\d)?))?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<next>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        r"(?P<year>\d{4})[-/ ](?P<month>[a-z]{3,9})[-/ ](?P<day>\d\d?)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    )
]
_PERIODS = [
    re.compile(period, re.IGNORECASE | re.ASCII)
    for period in (
        r"(?P<year>(?:1[89]|2[01])\d\d)(?:[-/](?P<month>\d\d)|[- ]?Q(?P<quarter>[1-4]))",
        r"(?:(?P<month>\d\d|[a-z]{3,9})|Q(?P<quarter>[1-4]))[-/ ](?P<year>(?:1[89]|2[01])\d\d)",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII)
_DURATION = re.compile(
    r"(?:(?P<days>-?\d{1,6}) days?,?(?: \+?|$))?"
    r"(?:(?P<sign>-?)(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d))?(?:[.,](?P<fraction>\d+))?(?: ?(?P<half>[ap])\.?m\.?)?)?",
    re.IGNORECASE | re.ASCII,
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")


class Date(NamedTuple):
    """A cell read in each of ORDERS, or None where the order does not fit."""

    dmy: datetime | None
    mdy: datetime | None
    ymd: datetime | None
    dotted: bool = False
    short_year: bool = False
    may_be_season: bool = False
    """Such as 2011-12."""

    def read(self, order: str) -> datetime | None:
        return self[:3][ORDERS.index(order)]


# The same days come again in every chunk of a scan.
@lru_cache(maxsize=1 << 14)
def parse_date(cell: str, *, declared: bool) -> Date | None:
    """The readings of a tidy cell, or None if it is no date."""
    if moment := iso_date(cell):
        return Date(moment, moment, moment)
    if declared and (compact := _COMPACT.fullmatch(cell)):
        cell = "-".join(compact.groups())
    match = next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)
    if match is None:
        return _period(cell)
    parts = match.groupdict()
    try:
        clock = _time(parts)
    except ValueError:
        return None
    year, short = parts["year"], len(parts["year"]) == 2
    if "first" not in parts:
        month = _MONTHS.get(parts["month"].lower(), parts["month"])
        only = _moment(year, month, parts["day"], clock)
        return Date(only, only, only, short_year=short) if only else None
    first, second, mark = parts["first"], parts["next"], parts["mark"]
    if short and mark != "/" and len(first + second) < 4 and not declared:
        return None  # 1.2.10 is a version
    dmy, mdy = _moment(year, second, first, clock), _moment(year, first, second, clock)
    ymd = _moment(first, second, year, clock) if short and len(first) == 2 else None
    return Date(dmy, mdy, ymd, mark == ".", short) if dmy or mdy or ymd else None


def iso_date(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _ISO.fullmatch(text) else None
    except ValueError:
        return None


def parse_duration(cell: str) -> tuple[timedelta, bool] | None:
    """A time of day counts from midnight. Beside it, whether it has two parts, as 12:30 does."""
    if not cell or not (match := _DURATION.fullmatch(cell)):
        return None
    days, hour, minute, second = (
        int(match[part] or 0) for part in ("days", "hour", "minute", "second")
    )
    if match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    elif match["fraction"] and not match["second"]:
        hour, minute, second = 0, hour, minute
    fraction = float("0." + (match["fraction"] or "0"))
    clock = timedelta(hours=hour, minutes=minute, seconds=second + fraction)
    is_short = not any(match[part] for part in ("days", "second", "fraction", "half"))
    return timedelta(days) + (-clock if match["sign"] else clock), is_short


def zone_of(offset: timedelta | None) -> str:
    """Its name, such as +09:00. Empty for a time without a zone."""
    return "" if offset is None else str(timezone(offset)).removeprefix("UTC") or "UTC"


def _period(cell: str) -> Date | None:
    """The first day of a month or a quarter."""
    if not (match := _PERIODS[0].fullmatch(cell) or _PERIODS[1].fullmatch(cell)):
        return None
    year, month = match["year"], match["month"] or str(3 * int(match["quarter"]) - 2)
    start = _moment(year, _MONTHS.get(month.lower(), month), "1", time())
    is_season = cell[5:] == str(int(year) + 1)[2:]
    return Date(start, start, start, may_be_season=is_season) if start else None


def _time(parts: dict[str, str]) -> time:
    if not parts["hour"]:
        return time()
    hour, zone = int(parts["hour"]), None
    if parts["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    if offset := parts["zone"]:
        digits = "0000" if offset.isalpha() else offset[1:].replace(":", "").ljust(4, "0")
        ahead = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
        zone = timezone(-ahead if offset[0] == "-" else ahead)
    microsecond = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(parts["minute"]), int(parts["second"] or 0), microsecond, zone)


def _moment(year: str, month: str, day: str, clock: time) -> datetime | None:
    full = int(year) if len(year) == 4 else _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - int(year)) % 100
    try:
        return datetime.combine(datetime(full, int(month), int(day)), clock)
    except (ValueError, OverflowError):
        return None
