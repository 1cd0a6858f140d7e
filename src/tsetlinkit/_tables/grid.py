"""The cells of a file before anything is known about headers or types."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._tables.cells import shown

# Tuples, because the garbage collector would go through lists again and again.
Row = tuple[str, ...]
_LINE_END, _QUOTE = b'\n"'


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
