"""The cells of a file before anything is known about headers or types."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._tables.cells import shown

_LINE_END, _QUOTE = b'\n"'


class PackedRows(Sequence[tuple[str, ...]]):
    def __init__(
        self, content: bytes, separator: str, starts: NDArray[np.intp], ends: NDArray[np.intp]
    ) -> None:
        """Where each row starts in the UTF-8 content, and where each of its cells ends."""
        self._content, self._separator, self._starts, self._ends = content, separator, starts, ends
        self.width: int = ends.shape[1]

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
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        """A row for a number; packed rows for a slice or a list."""
        if isinstance(index, int):
            return self._row(self._starts[index], self._ends[index, -1])
        return PackedRows(self._content, self._separator, self._starts[index], self._ends[index])

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return map(self._row, self._starts.tolist(), self._ends[:, -1].tolist())

    def __contains__(self, row: Any) -> bool:
        length = len(self._separator.join(row).encode())
        alike = np.flatnonzero(self._ends[:, -1] - self._starts == length)
        alike = alike[self._first_bytes()[alike] == ((row[0] + self._separator).encode()[0])]
        return any(other == row for other in self[alike])

    def maybe_blank(self) -> list[int]:
        """All other rows begin with something to see."""
        first = self._first_bytes()
        unsure = (first <= ord(" ")) | (first > ord("~")) | (first == ord(self._separator))
        return list(np.flatnonzero(unsure).tolist())

    def column(self, position: int) -> bytes:
        """Its cells, each ended by a line break."""
        starts = self._ends[:, position - 1] + 1 if position else self._starts
        lengths = self._ends[:, position] + 1 - starts
        ends = np.cumsum(lengths)
        sources = np.repeat(starts - (ends - lengths), lengths)
        sources += np.arange(len(sources))
        gathered = np.frombuffer(self._content, np.uint8).take(sources)
        gathered[ends - 1] = _LINE_END
        return gathered.tobytes()

    def _first_bytes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._content, np.uint8)[self._starts]

    def _row(self, start: int, end: int) -> tuple[str, ...]:
        return tuple(self._content[start:end].decode().split(self._separator))


# Tuples, because the garbage collector would go through lists again and again.
Row = tuple[str, ...]


@dataclass
class Grid:
    rows: Sequence[Row]
    # Where each row starts in the file, counted from 1, and what the file calls such a place.
    lines: list[int]
    line_word: str = "line"
    # By column, the cells that a workbook stores as numbers: no decimal mark applies to them.
    stored_numbers: dict[int, set[str]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def lengths(self) -> Counter[int]:
        """The number of rows by their number of cells."""
        if isinstance(self.rows, PackedRows) and self.rows:
            return Counter({self.rows.width: len(self.rows)})
        return Counter(map(len, self.rows))

    def used(self) -> Sequence[int]:
        """The rows that hold something."""
        rows, every = self.rows, range(len(self.rows))
        unsure = rows.maybe_blank() if isinstance(rows, PackedRows) else every
        blank = {at for at in unsure if is_blank(rows[at])}
        return [at for at in every if at not in blank] if blank else every

    def take(self, indices: Sequence[int]) -> Self:
        """The indices ascend."""
        if len(indices) == len(self.rows):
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


def joined(blocks: Iterable[Grid]) -> Grid:
    rows: list[Row] = []
    lines: list[int] = []
    for block in blocks:
        rows += block.rows
        lines += block.lines
    return Grid(rows, lines)
