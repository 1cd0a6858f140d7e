"""The extent of a table below its start: empty, ragged and repeated rows, and notes under it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import tidy
from tsetlinkit._tables.grid import Grid, Row, filled, is_blank, quoted
from tsetlinkit._tables.layout.start import SEPARATOR_CURE, Start, starts_with_number


class Extent:
    """Measured in one pass over the blocks of a file. It then cuts the data rows from any block."""

    def __init__(self, start: Start, blocks: Iterable[Grid]) -> None:
        self._start = start
        names = start.row if start.is_header else None
        tally = _Tally(start)
        for block in blocks:
            tally.add(block.between(start.line + start.is_header, None))

        # In a single column an empty line is a missing value, and needs its prediction.
        self._is_one_column = max([_reach(start.row), *tally.reaches.values()]) <= 1
        self._end = None
        lengths = tally.lengths
        if self._is_one_column and len(start.row) == 1:
            lengths = tally.all_lengths
        elif self._is_one_column:
            lengths, self._end = tally.all_lengths - tally.trailing, tally.last_line + 1
        elif tally.note:
            raise InputError(
                f"{tally.note} looks like a note under the table. "
                "Remove it or, if it is data, the empty row above it."
            )
        if not lengths:
            raise InputError(
                f"there are no rows under the column names ({quoted(start.row)}). "
                "If those are data, give header=False (--no-header)."
            )
        self.n_rows = lengths.total()
        self._first_line = tally.first_line
        self._usual = lengths.most_common(1)[0][0]
        self.width = max(1, self._usual if names is None else len(names))
        self._needed = tally.reaches[self._usual] if names is None else _reach(names)
        self.header = None if names is None else tuple(map(tidy, _resized(names, self.width)))
        self.empty_columns = tally.unfilled
        """Those without a name or a value; if there is no header, only those at the end."""
        if names is None:
            self.empty_columns = set(range(max(tally.reaches.values()), self.width))

    def body(self, block: Grid) -> Grid:
        """The data rows, all of one length."""
        start = self._start
        block = block.between(start.line + start.is_header, self._end)
        if not self._is_one_column:
            block = block.take(block.used())
        if start.is_header and len(filled(start.row)) > 1 and block.rows:
            if start.row in block.rows:
                place = block.place(block.rows.index(start.row))
                raise InputError(f"{place} repeats the column names. Remove it.")
            cells = filled(block.rows[0]) if block.lines[0] == self._first_line else []
            if len(cells) > 1 and set("".join(cells)) <= set("-=:"):
                raise InputError(
                    f"{block.place(0)} holds only dashes, as a row of units does. Remove it."
                )
        if set(block.lengths()) <= {self.width}:
            return block
        return replace(block, rows=[self._evened(block, at) for at in range(len(block.rows))])

    def _evened(self, block: Grid, index: int) -> Row:
        """Rows may differ in length only by trailing separators."""
        row, width = block.rows[index], self.width
        # One longer row among many is a cell split in two, even if its last cell is empty.
        too_long = len(row) > width and (len(row) != self._usual or not is_blank(row[width:]))
        if too_long or 0 < len(row) < self._needed:
            others = "the header has" if self._start.is_header else "the other rows have"
            raise InputError(
                f"{block.place(index)} ({quoted(row)}) has {len(row)} "
                f"{'cell' if len(row) == 1 else 'cells'}, but {others} {width}. Correct the line, "
                f"put quotes around cells that hold the separator, or give another "
                f"{SEPARATOR_CURE}."
            )
        return _resized(row, width)


class _Tally:
    """What an extent needs to know of all the rows under the header."""

    def __init__(self, start: Start) -> None:
        # Rows by their length: the filled ones, all, and the empty ones since the last filled.
        self.lengths: Counter[int] = Counter()
        self.all_lengths: Counter[int] = Counter()
        self.trailing: Counter[int] = Counter()
        # By length, how far the filled cells reach.
        self.reaches: Counter[int] = Counter()
        names = start.row if start.is_header else ()
        self.unfilled = {position for position, name in enumerate(names) if not tidy(name)}
        self.first_line = self.last_line = 0
        self.note = ""

    def add(self, block: Grid) -> None:
        self.all_lengths += block.lengths()
        if used := block.used():
            filled_rows = block.take(used)
            rows, lengths = filled_rows.rows, filled_rows.lengths()
            self._look_for_note(block, used)
            self.lengths += lengths
            short = {length for length in lengths if self.reaches[length] < length}
            for row in rows if short else ():
                self.reaches[len(row)] = max(self.reaches[len(row)], _reach(row))
                if self.reaches[len(row)] == len(row):
                    short.discard(len(row))
                if not short:
                    break
            self.unfilled = {
                at for at in self.unfilled if all(is_blank(row[at : at + 1]) for row in rows)
            }
            self.first_line = self.first_line or block.lines[used[0]]
            self.last_line = block.lines[used[-1]]
            self.trailing.clear()
        self.trailing.update(map(len, block.rows[used[-1] + 1 if used else 0 :]))

    def _look_for_note(self, block: Grid, used: Sequence[int]) -> None:
        """Lone cells at the end, set apart by an empty row, are a note rather than data."""
        for position in reversed(range(len(used))):
            index, row = used[position], block.rows[used[position]]
            if len(filled(row)) > 1 or starts_with_number(row):
                self.note = ""
                return
            if position:
                is_apart = index > used[position - 1] + 1
            else:
                is_apart = bool(self.lengths and (index or self.trailing))
            if is_apart:
                self.note = f"{block.place(index)} ({quoted(row)})"
                return


def _reach(row: Row) -> int:
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def _resized(row: Row, width: int) -> Row:
    return row[:width] + ("",) * (width - len(row))
