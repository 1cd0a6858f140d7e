"""What the cells of a column look like, in a summary that adds up over blocks and partitions."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from tsetlinkit._tables.categories import MOST_CATEGORIES
from tsetlinkit._tables.cells import BOOLEANS, MISSING_IN_NUMBERS, RawColumn, first_rows, tidy
from tsetlinkit._tables.dates import ORDERS, Date, iso_date, parse_date, parse_duration, zone_of
from tsetlinkit._tables.numbers import Number, parse_number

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


class Form(NamedTuple):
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


_TEXT, _REGION = Form("text"), Form("text", trait="region")


class Known(NamedTuple):
    """What is known of a column before its cells are seen."""

    declared: str | None = None
    missing_words: Collection[str] = ()
    categories: Collection[str] = ()
    """A model's categories are taken as they stand, even if padded or spelt like a gap."""


class Cell(NamedTuple):
    text: str
    form: Form
    value: Any = None


@dataclass(frozen=True)
class Summary:
    counts: Counter[Form] = field(default_factory=Counter)
    """Of rows, in order of first appearance."""
    examples: dict[Form, tuple[str, str]] = field(default_factory=dict)
    """The first cell of each form, and its place."""
    texts: Counter[str] | None = field(default_factory=Counter)
    """The rows of each value that is no number or date. None if there are too many."""
    n_texts: float = 0
    """At least so many of those values differ."""

    @classmethod
    def of(cls, column: RawColumn, known: Known) -> Self:
        counts: Counter[Form] = Counter()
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

    def __add__(self, other: "Summary") -> "Summary":
        texts = None if self.texts is None or other.texts is None else self.texts + other.texts
        n_texts = max(self.n_texts, other.n_texts, len(texts or ()))
        texts = None if n_texts > MOST_CATEGORIES else texts
        return Summary(self.counts + other.counts, other.examples | self.examples, texts, n_texts)

    def with_measures(self, known: Known, trained_unit: str | None) -> "Summary":
        """With its measures as numbers, if many values share one unit or training had it."""
        texts = self.forms("text")
        units = {form.unit if form.trait == MEASURE else None for form in texts}
        is_many = self.n_texts > _MANY_MEASURES and not self.n_rows(*VALUE_KINDS)
        if trained_unit is None and (is_many or known.declared == "number") and texts:
            trained_unit = texts[0].unit
        if units != {trained_unit or ""}:
            return self
        new = {one: one._replace(kind="number") if one in texts else one for one in self.counts}
        counts = Counter({new[form]: count for form, count in self.counts.items()})
        return Summary(counts, {new[form]: one for form, one in self.examples.items()})

    def forms(self, kind: str) -> list[Form]:
        return [form for form in self.counts if form.kind == kind]

    def n_rows(self, *kinds: str) -> int:
        return sum(count for form, count in self.counts.items() if form.kind in kinds)

    def anonymous(self) -> "Summary":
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
        column.parsed[known] = [_cell(text, known, text in stored) for text in column.values]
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
        return Cell(text, Form("missing", text))
    truths = _DECLARED_BOOLEANS if declared == "boolean" else () if declared else BOOLEANS
    if word in truths:
        return Cell(text, Form("boolean"), _DECLARED_BOOLEANS[word])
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
            form = Form("date", zone, trait, readings, is_ambiguous, "dmy" * date.dotted)
            return Cell(text, form, date)
        if declared in (None, "duration") and (duration := parse_duration(text)):
            span, is_short = duration
            is_ambiguous = is_short and span > timedelta(days=1)
            form = Form("duration", "h:m" if is_short else "h:m:s", is_ambiguous=is_ambiguous)
            return Cell(text, form, span)
        if (match := _MEASURE.fullmatch(text)) and (number := parse_number(match[1])):
            form = _number_form(match[1], number, is_stored=False)
            unit = _PLURAL.sub("", match[2])
            return Cell(text, form._replace(kind="text", unit=unit, trait=MEASURE), number)
    return Cell(text, _REGION if len(text) < 6 and _REGION_CODE.fullmatch(text) else _TEXT)


@cache
def _iso_form(offset: timedelta | None) -> Form:
    return Form("date", zone_of(offset), readings=ORDERS)


def _number_form(text: str, number: Number, is_stored: bool) -> Form:
    match = _TRAIT.fullmatch(text)
    trait = (match and match.lastgroup) or ""
    if trait == "digits" and not _fits(text, 2**53):
        trait = "long" if _fits(text, 2**63 - 1) else "huge"
    elif is_stored and trait != "digits":
        trait = ""
    plain = {mark: own for mark, own in zip(MARKS, number, strict=False) if own}
    whole = (m for m, own in plain.items() if _INTEGER.fullmatch(own) and _fits(own, 2**63 - 1))
    return Form(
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
