"""The one typer, for files, frames and partitions.

`Typer` settles each column's type from its `FormCounts`, `Spellings` merges categories that differ
only in how they were typed, and `converted` then turns cells into arrays.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import check_memory
from tsetlinkit._base.text import folded, plain
from tsetlinkit._model.columns import DURATION, Notation
from tsetlinkit._tables.cells import (
    MISSING_IN_TEXT,
    MOST_CATEGORIES,
    VALUE_KINDS,
    Cell,
    CellForm,
    FormCounts,
    Known,
    RawColumn,
    parsed,
    shown,
)
from tsetlinkit._tables.dates import parse_date
from tsetlinkit._tables.numbers import parse_number, same_unit

_HINTS = {
    "number": 'decimal="." (--decimal .) or decimal="," (--decimal ,)',
    "date": 'dates="dmy", "mdy" or "ymd" (--dates dmy, mdy or ymd)',
    "duration": "all as hours:minutes:seconds",
}
_UNKNOWN = {
    "number": "their decimal mark",
    "date": "if day or month is first",
    "duration": "if they begin with hours or minutes",
}
_WORDS = {"dmy": "day", "mdy": "month", "ymd": "year"}
_PLURALS = {"number": "numbers", "date": "dates", "duration": "times", "boolean": "true or false"}

# With more distinct values than this, and few repeats, a column is prose and not categories.
_MANY_CATEGORIES = 100
# A spelling with this fraction of the commonest one's rows is no slip of the hand.
_COMMON = 0.1
_WORD = re.compile(r"[^\W\d_]{3}|^no$")
_LETTERS_AND_DIGITS = re.compile(r"\w*\d\w*")


class UnclearTypeError(InputError):
    """Most cells are numbers, dates or times, but the column cannot be read as such."""

    def __init__(self, message: str, looks: str = "", because: str = "") -> None:
        super().__init__(message)
        self.looks, self.because = looks, because


class ColumnType(NamedTuple):
    kind: str
    """"text", "boolean" or one of VALUE_KINDS."""
    notation: Notation = Notation()
    is_whole: bool = False
    """Integers or Booleans, of which none is missing."""
    zone: str = ""


@dataclass
class Typer:
    """Each summary stands for all rows. What one column leaves open, the others may settle."""

    summaries: Mapping[str, FormCounts]
    known: Mapping[str, Known] = field(default_factory=dict)
    given: Mapping[str, str | None] = field(default_factory=dict)
    """The decimal mark for "number" and the order for "date", if the user gave them."""
    trained: Mapping[str, Notation] = field(default_factory=dict)
    favours_point: bool = True
    """Whether the point in 1.234 is a decimal point, unless cells disagree."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        units = {name: notation.unit for name, notation in self.trained.items()}
        self.summaries = {
            name: one.with_measures(self._known(name), units.get(name))
            for name, one in self.summaries.items()
        }

    def type_of(self, name: str) -> ColumnType:
        summary, kind, known = self.summaries[name], self._kinds[name], self._known(name)
        if kind == "number" and not known.declared and self._are_dotted_codes(name):
            kind = "text"
        if kind == "text":
            return self.as_text(name)
        for form in summary.counts:
            if form.kind not in (kind, "missing"):
                raise self._stray(name, form)
        forms, is_full = summary.of_kind(kind), not summary.n_rows("missing")
        notation = Notation(missing_words=tuple(sorted(known.missing_words)))
        if kind == "boolean":
            return ColumnType(kind, notation, is_full)
        unit = self._unit(name, forms)
        if kind == "duration":
            for form in (form for form in forms if form.is_ambiguous):
                raise self._ambiguous(name, form)
            return ColumnType(kind, notation._replace(unit=DURATION))
        reading = self._reading(name, forms)
        if kind == "date":
            self._note_short_year(name, forms, reading or "dmy")
            return ColumnType(kind, notation._replace(date_order=reading), zone=unit)
        if name in self.trained:
            self._check_trained_unit(name, forms)
        is_whole = is_full and all((reading or ".") in form.whole for form in forms)
        return ColumnType(kind, notation._replace(unit=unit, decimal=reading), is_whole)

    def as_text(self, name: str) -> ColumnType:
        return ColumnType("text", Notation(missing_words=self._missing_in_text(name)))

    def _known(self, name: str) -> Known:
        return self.known.get(name, Known())

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {name: _kind(one, self._known(name)) for name, one in self.summaries.items()}

    @cached_property
    def _shown(self) -> dict[str, set[str]]:
        """For numbers and for dates: the readings that some column cannot do without."""
        found: dict[str, set[str]] = {"number": set(), "date": set()}
        for name, kind in self._kinds.items():
            forms = self.summaries[name].of_kind(kind)
            if kind in found and not _have_only_dots(forms):
                found[kind] |= {_needed_reading(forms)} - {""}
        return found

    @cached_property
    def _unlike_training(self) -> set[str]:
        """The kinds of which some column is not written as it was in training."""
        return {
            kind
            for name, kind in self._kinds.items()
            if (reading := self._trained_reading(name))
            and any(reading not in form.readings for form in self.summaries[name].of_kind(kind))
        }

    def _trained_reading(self, name: str) -> str:
        notation = self.trained.get(name, Notation())
        return {"number": notation.decimal, "date": notation.date_order}.get(self._kinds[name], "")

    def _reading(self, name: str, forms: Sequence[CellForm]) -> str:
        """The decimal mark or the order of a date. Empty if nothing shows it or depends on it."""
        kind = self._kinds[name]
        reading = (
            self.given.get(kind)
            or ("" if kind in self._unlike_training else self._trained_reading(name))
            or _needed_reading(forms)
            or ("".join(self._shown[kind]) if len(self._shown[kind]) == 1 else "")
        )
        for form in () if reading else (form for form in forms if form.is_ambiguous):
            if not form.usual or (kind == "number" and not self.favours_point):
                raise self._ambiguous(name, form)
            reading = form.usual
        if reading != (self._trained_reading(name) or reading) and not self.given.get(kind):
            self.notes += [
                f"{self._at(name, form)}, which was not read as in training, since other cells are "
                f"written another way. If that is wrong, correct those, or give {_HINTS[kind]}."
                for form in forms
                if form.is_ambiguous
            ][:1]
        used = reading or ("dmy" if kind == "date" else ".")
        for form in (form for form in forms if used not in form.readings):
            cause = f"but the decimal mark is {used!r}. Use one mark"
            if kind == "date":
                cause = f"which is no date with the {_WORDS[used]} first. Use one order"
            raise UnclearTypeError(
                f"{self._at(name, form)}, {cause} throughout, {_HINTS[kind]}, or give "
                f"{_text_hint(name)}.",
                _PLURALS[kind],
                "they are written in two ways",
            )
        return reading

    def _unit(self, name: str, forms: Sequence[CellForm]) -> str:
        """The one unit of numbers, or zone of dates."""
        kind, firsts = self._kinds[name], {form.unit: form for form in reversed(forms)}
        units = list(dict.fromkeys(form.unit for form in forms))
        if kind == "date" and "" not in units and len(units) > 1:
            if name not in self.trained:
                self.notes.append(in_utc(name))
            return "UTC"
        # A bare 5 among amounts is an amount, but among percentages it may be 5% or 500%.
        if kind == "number" and "%" not in units:
            units = [unit for unit in units if unit]
        for other in (unit for unit in units if not same_unit(unit, units[0])):
            hint, because = {
                "number": ("Use one unit throughout", "their units differ"),
                "date": ("Give all times a zone or none", "only some have a time zone"),
                "duration": ("Write all as hours:minutes:seconds", "only some have three parts"),
            }[kind]
            first = shown(self.summaries[name].examples[firsts[units[0]]][0])
            raise UnclearTypeError(
                f"{self._at(name, firsts[other])}, which also holds {first}. {hint}, or give "
                f"{_text_hint(name)}.",
                _PLURALS[kind],
                because,
            )
        return min(units, default="")

    def _check_trained_unit(self, name: str, forms: Sequence[CellForm]) -> None:
        trained = self.trained[name].unit
        for form in (form for form in forms if not same_unit(form.unit, trained)):
            if form.unit and trained:
                raise InputError(
                    f"{self._at(name, form)}, which was in {trained!r} in training. "
                    f"Convert the column to {trained!r}."
                )
            if form.unit == "%":
                self.notes.append(
                    f"{self._at(name, form)}, which had no % in training. It was divided by "
                    "100; if training held percentages as bare numbers, remove the sign."
                )
                return
            if trained == "%" and not form.is_fraction:
                raise InputError(
                    f"{self._at(name, form)}, which held percentages in training, so a bare "
                    "number may be a percentage or a fraction. Write it with %, as in 12%."
                )

    def _are_dotted_codes(self, name: str) -> bool:
        """Sections such as 1.1 and 1.10, or versions such as 2.101.300."""
        forms = self.summaries[name].of_kind("number")
        if _have_only_dots(forms):
            marks = {self.given.get("number")} - {None} or self._shown["number"]
            if not marks and self.favours_point:
                self.notes.append(
                    f"the dots in column {name!r} were taken to mark thousands. If it holds "
                    f"versions or addresses, give {_text_hint(name)}."
                )
            return marks == {"."}
        traits = {form.trait for form in forms} - {"dotted", "dots"}
        if is_code := traits == {"tenths", "ten"}:
            self.notes.append(
                f"column {name!r} has both one decimal and .10, as versions 3.9 and 3.10 do, so it "
                "was read as text. If they are numbers, give all as many decimals."
            )
        return is_code

    def _missing_in_text(self, name: str) -> tuple[str, ...]:
        summary, known = self.summaries[name], self._known(name)
        words = {form.unit for form in summary.of_kind("missing")}
        missing = {*(words & MISSING_IN_TEXT), *known.missing_words}
        others = {
            form: count
            for form, count in summary.counts.items()
            if form.kind != "missing" or form.unit not in (*missing, "NA")
        }
        n_regions = sum(count for form, count in others.items() if form.trait == "region")
        # Among such codes it is Namibia or North America.
        if "NA" in words - missing and others and 2 * n_regions <= sum(others.values()):
            missing.add("NA")
        return tuple(sorted(missing - {""}))

    def _note_short_year(self, name: str, forms: Sequence[CellForm], order: str) -> None:
        for form in [form for form in forms if form.trait == "short year"][:1]:
            note = f"in column {name!r}, years of two digits are taken as 1930 to 2029"
            if date := parse_date(self.summaries[name].examples[form][0], declared=True):
                note += f": {self._at(name, form)}, which was read as {date.read(order):%Y-%m-%d}"
            self.notes.append(f"{note}. If that is wrong, write all four or give {_HINTS['date']}.")

    def _stray(self, name: str, form: CellForm) -> UnclearTypeError:
        kind, text = self._kinds[name], self.summaries[name].examples[form][0]
        declared, word = self._known(name).declared, json.dumps(text, ensure_ascii=False)
        hint = "Write it as 2024-12-31 or empty" if kind == "date" else "Correct or empty"
        hint += " the cell"
        if form.kind == "text" and len(text) <= 40:
            hint += f", or give na_values=[{word}] (--na-values {word}) if it means no value"
        if not declared:
            hint += f", or read the column as text with {_text_hint(name)}"
        return UnclearTypeError(
            f"{self._at(name, form)}, which {'must hold' if declared else 'mostly holds'} "
            f"{_PLURALS[kind]}. {hint}.",
            _PLURALS[kind],
            f"it also holds {shown(text) if text else 'other values'}",
        )

    def _ambiguous(self, name: str, form: CellForm) -> UnclearTypeError:
        text = self.summaries[name].examples[form][0]
        meanings = [
            *(parse_number(text) or parse_number(text.split(" ")[0]) or ("hours", "minutes"))
        ][:2]
        if date := form.kind == "date" and parse_date(text, declared=True):
            meanings = [f"{moment:%Y-%m-%d}" for moment in date[:2]]
        return UnclearTypeError(
            f"{self._at(name, form)}, which may mean {' or '.join(map(str, meanings))}. "
            f"Give {_HINTS[form.kind]}.",
            _PLURALS[form.kind],
            f"nothing shows {_UNKNOWN[form.kind]}",
        )

    def _at(self, name: str, form: CellForm) -> str:
        text, place = self.summaries[name].examples[form]
        return f"{place} has {shown(text)} in column {name!r}"


@dataclass
class Spellings:
    """Merges categories that differ only by letter case or by how they were typed.

    It goes column after column, and keeps an example of each outcome for one note.
    """

    merged: dict[str, list[str]] = field(default_factory=dict)
    kept_apart: dict[str, list[str]] = field(default_factory=dict)

    def commonest(self, name: str, counts: Mapping[str, int], n_rows: int) -> dict[str, str]:
        """For each value that has other spellings, the commonest of them."""
        if len(counts) > min(max(_MANY_CATEGORIES, n_rows / 2), MOST_CATEGORIES):
            return {}
        # Ties do not go by the order of the rows, but to the shortest and then to "Yes" over "YES".
        by_count = sorted(
            counts, key=lambda text: (-counts[text], len(text), text[1:].isupper(), text)
        )
        groups = _groups(by_count, folded)
        by_case = [group for group in groups if len(set(map(plain, group))) > 1]
        # One word in two cases shows that the whole column was typed carelessly.
        if all(map(_are_codes, by_case)):
            for first, *others in by_case:
                rival = next(other for other in others if plain(other) != plain(first))
                if counts[rival] >= _COMMON * counts[first]:
                    self.kept_apart[name] = [first, rival]
                    groups = _groups(by_count, plain)
                    break
        if groups:
            self.merged[name] = groups[0][:2]
        return {value: group[0] for group in groups for value in group}

    def notes(self, *, of_file: bool) -> list[str]:
        sentences = []
        if self.merged:
            name, which, (first, second) = _example(self.merged)
            verbatim = f'types={{{json.dumps(name, ensure_ascii=False)}: "verbatim"}}'
            sentences.append(
                f"values in {which} that differ only by case or typography were merged, such as "
                f"{second} into {first}. To keep them apart, give "
                f"{verbatim if of_file else 'the column a categorical type'} or rename one."
            )
        if self.kept_apart and of_file:
            _, which, (first, second) = _example(self.kept_apart)
            sentences.append(
                f"{'C' if sentences else 'c'}odes in {which} differ only by case, such as {first} "
                f"and {second}. They stay different; if they are one, spell them alike."
            )
        return [" ".join(sentences)] if sentences else []


def in_utc(name: str) -> str:
    return (
        f"the times in column {name!r} have no one zone with a name, so their hours and days are "
        "those of UTC. For local ones, convert them to one zone or write them without any."
    )


def converted(
    column: RawColumn, known: Known, column_type: ColumnType, respelt: Mapping[str, str]
) -> Any:
    """Its rows as an array."""
    kind, notation, is_whole, zone = column_type
    cells = parsed(column, known)
    if kind == "text":
        missing = {"", *notation.missing_words}
        texts = [
            None if form.kind == "missing" and text in missing else respelt.get(text, text)
            for text, form, _ in cells
        ]
        # Packed formats store a text once, however many rows have it.
        size = np.array(list(map(len, column.values))) @ column.counts
        check_memory(size, "the text of a column", "Leave it out with columns=[...].")
        return pd.array(texts, dtype="string").take(column.codes)
    if kind == "number":
        return _numbers(column, cells, notation.decimal or ".", is_whole)
    values = [cell.value for cell in cells]
    if kind == "boolean":
        return (np.array(values) if is_whole else pd.array(values, "boolean"))[column.codes]
    if kind == "duration":
        return np.array(values, dtype="m8[us]")[column.codes]
    moments = [date and date.read(notation.date_order or "dmy") for date in values]
    if not zone:
        return np.array(moments, "M8[us]")[column.codes]
    clocks = np.array([one and one.replace(tzinfo=None) for one in moments], "M8[us]")
    offsets = np.array([one.utcoffset() if one else timedelta() for one in moments], "m8[us]")
    return pd.DatetimeIndex((clocks - offsets)[column.codes], tz="UTC").tz_convert(zone).array


def _numbers(column: RawColumn, cells: Sequence[Cell], mark: str, is_whole: bool) -> Any:
    if (floats := column.floats) is None:
        plain = [cell.value.plain(mark) if cell.value else "nan" for cell in cells]
        return np.array(list(map(int if is_whole else float, plain)))[column.codes]
    # The other mark can only stand before the last three digits.
    grouped = np.array([{".": ",", ",": "."}[mark] in value for value in column.values])
    if grouped.any():
        floats = floats.copy()
        floats[grouped[column.codes]] = np.rint(floats[grouped[column.codes]] * 1000)
    return floats.astype(np.int64) if is_whole else floats


def _kind(summary: FormCounts, known: Known) -> str:
    if known.declared:
        return known.declared if known.declared in _PLURALS else "text"
    n_filled = summary.counts.total() - summary.n_rows("missing")
    if not n_filled:
        words = {*MISSING_IN_TEXT, "NA", *known.missing_words}
        return "number" if all(form.unit in words for form in summary.counts) else "text"
    if summary.n_rows("boolean") == n_filled:
        return "boolean"
    kind = max(VALUE_KINDS, key=summary.n_rows)
    traits = {form.trait for form in summary.of_kind(kind)}
    if 2 * summary.n_rows(kind) <= n_filled or "padded" in traits or traits == {"season"}:
        return "text"
    # Such as 1, 2, 3 and "more". So few values lose nothing as categories.
    n_words = summary.n_rows("text")
    if n_words >= max(3, n_filled / 50) and all(form.is_digit for form in summary.of_kind(kind)):
        return "text"
    # Read as numbers, they would lose digits.
    is_full = summary.n_rows(kind) == summary.counts.total()
    is_lossy = "huge" in traits or ("long" in traits and not is_full)
    return "text" if is_lossy and traits <= {"digits", "long", "huge"} else kind


def _have_only_dots(forms: Sequence[CellForm]) -> bool:
    return {form.trait for form in forms} == {"dots"}


def _needed_reading(forms: Sequence[CellForm]) -> str:
    """That of the first value that can be read in only one way."""
    ways = ({*form.readings} - {"ymd"} for form in forms)
    return next((own.pop() for own in ways if len(own) == 1), "")


def _text_hint(name: str) -> str:
    quoted = json.dumps(name, ensure_ascii=False)
    return f'types={{{quoted}: "text"}} (--text {name if name.isidentifier() else quoted})'


def _groups(values: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return [group for group in groups.values() if len(group) > 1]


def _are_codes(spellings: list[str]) -> bool:
    """Such as mW and MW, x7Kq and X7kq, or AaBb and aaBB."""
    key = folded(spellings[0])
    usual = (key, key.upper(), key.title(), key.capitalize())
    irregular = sum(plain(spelling) not in usual for spelling in spellings)
    return not _WORD.search(key) or bool(_LETTERS_AND_DIGITS.fullmatch(key)) or irregular > 1


def _example(found: dict[str, list[str]]) -> tuple[str, str, list[str]]:
    name, pair = next(iter(found.items()))
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    return name, f"column {name!r}{more}", list(map(shown, pair))
