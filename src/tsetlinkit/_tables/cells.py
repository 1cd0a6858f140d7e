"""Cells as text: tidying them, telling what each looks like, and counting that in a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from functools import cache
from itertools import repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._tables.dates import ORDERS, Date, iso_date, parse_date, parse_duration, zone_of
from tsetlinkit._tables.numbers import Number, parse_number

# No category goes by these names, so they mean missing even among text.
MISSING_IN_TEXT = frozenset(
    {"", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
)
# Among numbers or Booleans these can mean nothing else, in any letter case.
MISSING_IN_NUMBERS = frozenset(
    {word.lower() for word in MISSING_IN_TEXT}
    | {"na", "nat", "n.a.", "none", "nil", "missing", ".", "-", "--", "\u2013", "\u2014"}
)
BOOLEANS = {"true": True, "false": False}

MOST_CATEGORIES = 20_000
"""More distinct texts are prose, however often they repeat: a scan has to hold them all."""

_INVISIBLE = str.maketrans(
    {
        "\N{NO-BREAK SPACE}": " ",
        "\N{NARROW NO-BREAK SPACE}": " ",
        "\N{THIN SPACE}": " ",
        "\N{ZERO WIDTH SPACE}": None,
        "\N{ZERO WIDTH NO-BREAK SPACE}": None,
    }
)

VALUE_KINDS = "number", "date", "duration"
MARKS = ".", ","
MEASURE = "measure"
"""The trait of a text such as 74 bhp. It is a number if the whole column is in that unit."""

_MANY_MEASURES = 10
_DECLARED_BOOLEANS = BOOLEANS | {"1": True, "0": False}
_MAY_BE_VALUE = re.compile(r"(?=.{1,400}$)(?:\D{0,30}\d|[+-]?[iI][nN][fF])")
_INTEGER = re.compile(r"[+-]?[0-9]+")
_TRAIT = re.compile(
    r"(?P<padded>0[0-9]+)|(?P<digits>[+-]?[0-9]+)|(?P<dots>[0-9]+(?:\.[0-9]+){2,})"
    r"|(?P<tenths>[0-9]+\.[0-9])|(?P<ten>[0-9]+\.10)|(?P<dotted>[0-9]+\.[1-9][0-9]+)"
)
_MEASURE = re.compile(r"([-+]?[0-9][0-9.,]*+)(?: |(?=[^\W\d]{2}))([^\W\d]\S{0,11})")
_PLURAL = re.compile(r"(?<=[a-z]{2})s$")
_REGION_CODE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM")


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()


def as_text(value: object) -> str:
    """A value that a workbook or a parquet file stores with its type, as a CSV file has it."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        is_date = value.tzinfo is None and value.time() == time()
        return value.date().isoformat() if is_date else value.isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    return str(value)


def shown(cell: str) -> str:
    """A cell in quotes, short enough for a message of one line."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


@dataclass
class RawColumn:
    """Held as its distinct values, so that each is examined once."""

    values: list[str]
    """In order of first appearance, as they were written."""
    codes: NDArray[np.intp]
    """For each row, its index into `values`."""
    counts: NDArray[np.intp]
    place_of_row: Callable[[int], str] | None = None
    stored_numbers: Collection[str] = ()
    """The values that were stored as numbers. No decimal mark applies to them."""
    floats: NDArray[np.float64] | None = None
    """Of plain numbers: that of each row. `values` then holds just one example of each form."""
    parsed: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cells: Any, place_of_row: Callable[[int], str], stored_numbers: Collection[str] = ()
    ) -> Self:
        codes, values = pd.factorize(np.asarray(cells, dtype=object))
        return cls(values.tolist(), codes, np.bincount(codes), place_of_row, stored_numbers)


def first_rows(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where each code first appears, if they are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


class CellForm(NamedTuple):
    """All that the typer asks of a cell."""

    kind: Literal["missing", "boolean", "number", "date", "duration", "text"]
    unit: str = ""
    """Of a number its unit, of a date its zone, of a duration its parts; or the missing word."""
    trait: str = ""
    readings: tuple[str, ...] = ()
    """The decimal marks, or the orders of day and month, under which it can be read."""
    is_ambiguous: bool = False
    usual: str = ""
    """The reading to take if nothing shows another."""
    whole: tuple[str, ...] = ()
    """The marks under which it is an integer of 64 bits."""
    is_fraction: bool = False
    """Zero, or a percentage as a workbook stores it."""
    is_digit: bool = False


_TEXT, _REGION = CellForm("text"), CellForm("text", trait="region")


class Known(NamedTuple):
    """What is known of a column before its cells are seen."""

    declared: str | None = None
    missing_words: Collection[str] = ()
    categories: Collection[str] = ()
    """A model's categories are taken as they stand, even if padded or spelt as if missing."""


class Cell(NamedTuple):
    text: str
    form: CellForm
    value: Any = None


@dataclass(frozen=True)
class FormCounts:
    """What the cells of a column look like. It adds up over blocks and partitions."""

    counts: Counter[CellForm] = field(default_factory=Counter)
    """Of rows, in order of first appearance."""
    examples: dict[CellForm, tuple[str, str]] = field(default_factory=dict)
    """The first cell of each form, and its place."""
    texts: Counter[str] | None = field(default_factory=Counter)
    """The rows of each value that is no number or date. None if there are too many."""
    n_texts: float = 0
    """At least so many of those values differ."""

    @classmethod
    def of(cls, column: RawColumn, known: Known) -> Self:
        counts: Counter[CellForm] = Counter()
        texts: Counter[str] = Counter()
        examples, place = {}, column.place_of_row
        cells, rows, units = parsed(column, known), first_rows(column.codes), set()
        for at, count in enumerate(column.counts.tolist()):
            text, form, _ = cells[at]
            if form.trait == MEASURE:  # each word after a house number would be a further form
                units.add(form.unit)
                form = form if len(units) == 1 else _TEXT
            if form not in examples:
                examples[form] = text, place(int(rows[at])) if place else "a row"
            counts[form] += count
            if form.kind not in VALUE_KINDS and len(texts) <= MOST_CATEGORIES:
                texts[text] += count
        return cls(counts, examples, texts if len(texts) <= MOST_CATEGORIES else None, len(texts))

    def __add__(self, other: "FormCounts") -> "FormCounts":
        texts = None if self.texts is None or other.texts is None else self.texts + other.texts
        n_texts = max(self.n_texts, other.n_texts, len(texts or ()))
        texts = None if n_texts > MOST_CATEGORIES else texts
        return FormCounts(
            self.counts + other.counts, other.examples | self.examples, texts, n_texts
        )

    def with_measures(self, known: Known, trained_unit: str | None) -> "FormCounts":
        """With its measures as numbers, if many values share one unit or training had it."""
        texts = self.of_kind("text")
        units = {form.unit if form.trait == MEASURE else None for form in texts}
        is_many = self.n_texts > _MANY_MEASURES and not self.n_rows(*VALUE_KINDS)
        if trained_unit is None and (is_many or known.declared == "number") and texts:
            trained_unit = texts[0].unit
        if units != {trained_unit or ""}:
            return self
        new = {one: one._replace(kind="number") if one in texts else one for one in self.counts}
        counts = Counter({new[form]: count for form, count in self.counts.items()})
        return FormCounts(counts, {new[form]: one for form, one in self.examples.items()})

    def of_kind(self, kind: str) -> list[CellForm]:
        return [form for form in self.counts if form.kind == kind]

    def n_rows(self, *kinds: str) -> int:
        return sum(count for form, count in self.counts.items() if form.kind in kinds)

    def anonymous(self) -> "FormCounts":
        """It names no cell, but for a stray word among numbers or dates."""
        has_strays = self.n_rows(*VALUE_KINDS) > self.n_rows("text")
        examples = {
            form: example if has_strays and form.kind == "text" else ("", "")
            for form, example in self.examples.items()
        }
        return replace(self, examples=examples, texts=None)


def parsed(column: RawColumn, known: Known) -> list[Cell]:
    """Each of its values."""
    if known not in column.parsed:
        stored = column.stored_numbers
        # A cell that was found to be of the declared type reads no differently now.
        can_reuse = known.declared in VALUE_KINDS and not known.categories
        earlier = (can_reuse and column.parsed.get(Known())) or repeat(None)
        column.parsed[known] = [
            cell
            if cell and cell.form.kind == known.declared and cell.text not in known.missing_words
            else _cell(text, known, text in stored)
            for text, cell in zip(column.values, earlier, strict=False)
        ]
    cells: list[Cell] = column.parsed[known]
    return cells


def _cell(text: str, known: Known, is_stored: bool) -> Cell:
    declared = known.declared
    if text in known.categories or (declared == "raw" and text):
        return Cell(text, _TEXT)
    text = tidy(text)
    if declared in (None, "date") and (moment := iso_date(text)):  # the usual one, quickly
        return Cell(text, _iso_form(moment.utcoffset()), Date(moment, moment, moment))
    if (word := text.lower()) in MISSING_IN_NUMBERS or text in known.missing_words:
        return Cell(text, CellForm("missing", text))
    booleans = _DECLARED_BOOLEANS if declared == "boolean" else () if declared else BOOLEANS
    if word in booleans:
        return Cell(text, CellForm("boolean"), _DECLARED_BOOLEANS[word])
    if declared in (None, *VALUE_KINDS) and _MAY_BE_VALUE.match(text):
        number = Number(text, text) if is_stored else parse_number(text)
        if declared in (None, "number") and number:
            return Cell(text, _number_form(text, number, is_stored), number)
        if declared in (None, "date") and (date := parse_date(text, declared=bool(declared))):
            readings = tuple(order for order in ORDERS if date.read(order))
            zone = zone_of(date.read(readings[0]).utcoffset())  # type: ignore[union-attr]
            trait = "short year" if date.short_year else "season" * date.may_be_season
            is_ambiguous = bool(date.dmy and date.mdy and date.dmy != date.mdy)
            # Where dates are written with dots, the day comes first.
            form = CellForm("date", zone, trait, readings, is_ambiguous, "dmy" * date.dotted)
            return Cell(text, form, date)
        if declared in (None, "duration") and (duration := parse_duration(text)):
            span, is_short = duration
            is_ambiguous = is_short and span > timedelta(days=1)
            form = CellForm("duration", "h:m" if is_short else "h:m:s", is_ambiguous=is_ambiguous)
            return Cell(text, form, span)
        if (match := _MEASURE.fullmatch(text)) and (number := parse_number(match[1])):
            form = _number_form(match[1], number, is_stored=False)
            unit = _PLURAL.sub("", match[2])
            return Cell(text, form._replace(kind="text", unit=unit, trait=MEASURE), number)
    return Cell(text, _REGION if len(text) < 6 and _REGION_CODE.fullmatch(text) else _TEXT)


@cache
def _iso_form(offset: timedelta | None) -> CellForm:
    return CellForm("date", zone_of(offset), readings=ORDERS)


def _number_form(text: str, number: Number, is_stored: bool) -> CellForm:
    match = _TRAIT.fullmatch(text)
    trait = (match and match.lastgroup) or ""
    if trait == "digits" and not _fits(text, 2**53):
        trait = "long" if _fits(text, 2**63 - 1) else "huge"
    elif is_stored and trait != "digits":
        trait = ""
    plain = {mark: own for mark, own in zip(MARKS, number, strict=False) if own}
    whole = (m for m, own in plain.items() if _INTEGER.fullmatch(own) and _fits(own, 2**63 - 1))
    return CellForm(
        "number",
        number.unit,
        trait,
        tuple(plain),
        len(set(plain.values())) > 1,
        "" if "," in text and number.unit not in ("$", "£") else ".",
        tuple(whole),
        abs(float(number.with_point or number.with_comma or 0)) <= is_stored,
        len(text) == 1,
    )


def _fits(integer: str, limit: int) -> bool:
    return len(integer) < 16 or (len(integer) < 25 and abs(int(integer)) <= limit)
