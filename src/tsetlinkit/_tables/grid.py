"""The cells of a file before anything is known about headers or types."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from tsetlinkit._tables.cells import shown
from tsetlinkit._tables.packed_rows import PackedRows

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
