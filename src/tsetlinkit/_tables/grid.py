"""The cells of a text or a sheet as rows, and the fast ways from those to columns."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._tables.cells import (
    MISSING_IN_NUMBERS,
    MISSING_IN_TEXT,
    RawColumn,
    first_rows,
    shown,
)
from tsetlinkit._tables.numbers import parse_number
from tsetlinkit._tables.options import Selected

# Tuples, because the garbage collector would go through lists again and again.
Row = tuple[str, ...]
_LINE_END, _QUOTE = b'\n"'

_MISSING_KEYS = {
    word.encode(): -1 - index
    for index, word in enumerate(sorted(MISSING_IN_TEXT | MISSING_IN_NUMBERS | {"NA", "None"}))
}
_HAS_ARROW = find_spec("pyarrow") is not None
_PROBE_BYTES = 1024
_MOST_EXACT_DIGITS = 15


@dataclass(eq=False)
class PackedRows(Sequence[Row]):
    """Regular rows, kept as bytes so that no cell becomes a Python object unless it must."""

    content: bytes
    separator: str
    starts: NDArray[np.intp]  # of each row
    ends: NDArray[np.intp]  # of each cell, by row

    @classmethod
    def of(cls, text: str, separator: str) -> Self | None:
        """None unless all lines have one number of cells, and quotes only wrap plain cells."""
        if not separator.isascii():
            return None
        content = text.encode()
        characters = np.frombuffer(content, np.uint8)
        is_line_end = characters == _LINE_END
        ends = np.flatnonzero(is_line_end | (characters == ord(separator)))
        width, extra = divmod(len(ends), int(np.count_nonzero(is_line_end)))
        if width < 2 or extra or not is_line_end[ends[width - 1 :: width]].all():
            return None
        if '"' in text:
            starts = np.concatenate([[0], ends[:-1] + 1])
            wrapped = (characters[starts] == _QUOTE) & (characters[ends - 1] == _QUOTE)
            wrapped &= ends - starts > 1
            if 2 * np.count_nonzero(wrapped) != content.count(b'"'):
                return None
            content, ends = content.replace(b'"', b""), ends - 2 * np.cumsum(wrapped)
        by_row = ends.reshape(-1, width)
        return cls(content, separator, np.concatenate([[0], by_row[:-1, -1] + 1]), by_row)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, at: Any) -> Any:
        """A row for a number; packed rows for a slice or an array."""
        if not isinstance(at, int):
            return replace(self, starts=self.starts[at], ends=self.ends[at])
        line = self.content[self.starts[at] : self.ends[at, -1]]
        return tuple(line.decode().split(self.separator))

    def __contains__(self, row: Any) -> bool:
        line = self.separator.join(row).encode() + b"\n"
        return self.content.find(line, self.starts[0]) >= 0 and row in iter(self)

    def column(self, position: int) -> bytes:
        """Its cells, each ended by a line break."""
        starts = self.ends[:, position - 1] + 1 if position else self.starts
        lengths = self.ends[:, position] + 1 - starts
        ends = np.cumsum(lengths)
        sources = np.repeat(starts - (ends - lengths), lengths)
        sources += np.arange(len(sources))
        gathered = np.frombuffer(self.content, np.uint8).take(sources)
        gathered[ends - 1] = _LINE_END
        return gathered.tobytes()


@dataclass
class Grid:
    rows: Sequence[Row]
    # Where each row starts in the file, counted from 1, and what the file calls such a place.
    lines: Sequence[int]
    line_word: str = "line"
    # By column, the cells that a workbook stores as numbers: no decimal mark applies to them.
    stored_numbers: dict[int, set[str]] = field(default_factory=dict)
    # The format makes the point in a number like 1.234 a decimal point, unless cells disagree.
    favours_point: bool = False

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def lengths(self) -> set[int]:
        return set(map(len, self.rows[:1] if isinstance(self.rows, PackedRows) else self.rows))

    def used(self) -> Sequence[int]:
        """The rows that hold something."""
        rows = self.rows
        every = range(len(rows))
        unsure: Sequence[int] = every
        if isinstance(rows, PackedRows):  # most rows begin with something to see
            first = np.frombuffer(rows.content, np.uint8)[rows.starts]
            is_unsure = (first <= ord(" ")) | (first > ord("~")) | (first == ord(rows.separator))
            unsure = np.flatnonzero(is_unsure).tolist()
        blank = {at for at in unsure if is_blank(rows[at])}
        return [at for at in every if at not in blank] if blank else every

    def without_blanks(self) -> Self:
        if len(indices := self.used()) == len(self.rows):
            return self
        rows = self.rows
        rows = rows[list(indices)] if isinstance(rows, PackedRows) else [rows[at] for at in indices]
        return replace(self, rows=rows, lines=[self.lines[at] for at in indices])

    def between(self, first_line: int, end_line: int | None) -> Self:
        end = None if end_line is None else bisect_left(self.lines, end_line)
        part = slice(bisect_left(self.lines, first_line), end)
        return replace(self, rows=self.rows[part], lines=self.lines[part])


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def filled(row: Row) -> list[str]:
    """The cells of a row that hold something."""
    return [cell for cell in map(str.strip, row) if cell]


def quoted(row: Row) -> str:
    return shown(", ".join(filled(row)))


def raw_columns(body: Grid, selected: Sequence[Selected]) -> dict[str, RawColumn]:
    """Of rows that all have one length."""
    rows, block = body.rows, {}
    cells = list(zip(*rows, strict=True)) if selected and not isinstance(rows, PackedRows) else []
    for name, at, declared in selected:
        lines = "\n".join([*cells[at], ""]).encode() if cells else cast(PackedRows, rows).column(at)
        stored, column = body.stored_numbers.get(at, ()), None
        # A cell with a line break of its own is no plain number.
        if declared in (None, "number") and not stored and lines.count(b"\n") == len(rows):
            bare = re.sub(rb"\n +", b"\n", lines.lstrip(b" ")) if b" " in lines else lines
            column = plain_numbers(bare, body.place)
        if column is None:
            texts = cells[at] if cells else lines.decode().split("\n")[:-1]
            column = RawColumn.of(texts, body.place, stored)
        block[name] = column
    return block


def plain_numbers(content: bytes, place_of_row: Callable[[int], str]) -> RawColumn | None:
    """The fast way through a column of numbers as programs write them. None for any other.

    Each cell ends with a line break. The one mark that the cells use is taken as the decimal mark.
    They are sorted into groups that each have one `CellForm`. The typer then sees only the first
    cell of each group, and still decides everything.
    """
    if not _is_worth_trying(content):
        return None
    characters = np.frombuffer(content, np.uint8)
    starts, ends = _bounds(characters)
    floats, keys = np.full(len(ends), np.nan), np.zeros(len(ends), np.int64)
    # No word for a missing value ends with a digit.
    odd = np.flatnonzero(characters[ends - 1] - ord("0") > 9)
    spans = zip(starts[odd].tolist(), ends[odd].tolist(), strict=True)
    keys[odd] = [_MISSING_KEYS.get(content[start:end], 0) for start, end in spans]
    is_missing = keys < 0
    if is_missing.all():
        return None
    if is_missing.any():
        kept = characters[np.repeat(~is_missing, ends + 1 - starts)]
        parsed = _parse(kept.tobytes(), *_bounds(kept))
    else:
        parsed = _parse(content, starts, ends)
    if parsed is None:
        return None
    floats[~is_missing], keys[~is_missing] = parsed
    forms = pd.factorize(keys)[0]
    examples = [content[starts[row] : ends[row]] for row in first_rows(forms).tolist()]
    if not all(example in _MISSING_KEYS or parse_number(example.decode()) for example in examples):
        return None
    values = [example.decode() for example in examples]
    return RawColumn(values, forms, np.bincount(forms), place_of_row, floats=floats)


def _is_worth_trying(content: bytes) -> bool:
    """Not for words, and not for flags, whose few distinct values are quicker to examine."""
    cells = content[:_PROBE_BYTES].split(b"\n")[:-1]
    distinct = set(cells) - _MISSING_KEYS.keys()
    is_flags = len(cells) > _PROBE_BYTES / 4 and len(distinct) <= 10
    return not is_flags and not b"".join(distinct).translate(None, b"0123456789+-.,eE")


def _bounds(characters: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    ends = np.flatnonzero(characters == ord("\n"))
    return np.concatenate([[0], ends[:-1] + 1]), ends


def _parse(
    content: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.int64]] | None:
    """The value of each cell, and a number that stands for its form."""
    has_comma = b"," in content
    if content.translate(None, b"0123456789+-\n" + (b"," if has_comma else b".eE")):
        return None
    content = content.replace(b",", b".")
    try:
        floats = to_floats(content, ends)
    except ValueError:
        return None

    characters = np.frombuffer(content, np.uint8)
    first = characters[starts]
    starts = starts + (is_signed := (first == ord("-")) | (first == ord("+")))
    whole_ends = marks = np.flatnonzero(characters == ord("."))
    if len(marks) < len(ends):
        whole_ends = ends.copy()
        whole_ends[np.searchsorted(ends, marks)] = marks
    has_exponent = np.zeros(len(ends), bool)
    has_exponent[np.searchsorted(ends, np.flatnonzero(characters > ord("9")))] = True
    n_whole, n_decimals = whole_ends - starts, ends - whole_ends - 1
    zero_first = characters[starts] == ord("0")
    # Such integers may be codes, which are text.
    odd = (n_whole > _MOST_EXACT_DIGITS) | (zero_first & (n_whole > 1))
    if (odd & (n_decimals < 0) & ~has_exponent).any():
        return None
    tenths = characters.take(whole_ends + 1, mode="clip")
    keys = np.zeros(len(ends), np.int32)
    of_whole = n_whole == 0, n_whole == 1, n_whole > 3, zero_first, is_signed
    padded = (tenths == ord("0")) & (n_decimals > 1)
    is_ten = (tenths == ord("1")) & (n_decimals == 2) & (characters[ends - 1] == ord("0"))
    of_decimals = n_decimals < 0, n_decimals == 0, n_decimals == 1, n_decimals == 3, padded, is_ten
    for trait in (*of_whole, *of_decimals, has_exponent, floats == 0):
        keys = 2 * keys + trait
    return floats, keys.astype(np.int64)


def to_floats(content: bytes, ends: NDArray[np.intp]) -> NDArray[np.float64]:
    """Arrow rounds as Python does, several times as fast. What it refuses, Python judges."""
    if _HAS_ARROW:
        with suppress(ValueError, ImportError):
            arrow = import_module("pyarrow")
            offsets = np.concatenate([[0], ends - np.arange(len(ends))]).astype(np.int64)
            buffers = map(arrow.py_buffer, (offsets, content.replace(b"\n", b"")))
            texts = arrow.LargeStringArray.from_buffers(len(ends), *buffers)
            return np.asarray(texts.cast(arrow.float64()))
    return np.fromiter(map(float, content.split(b"\n")), np.float64, len(ends))
