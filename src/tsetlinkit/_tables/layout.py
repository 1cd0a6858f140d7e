"""Where the table lies among the rows of a text or a sheet: titles, header, notes and totals."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import BOOLEANS, MISSING_IN_NUMBERS, tidy
from tsetlinkit._tables.grid import Grid, Row, filled, is_blank, quoted
from tsetlinkit._tables.numbers import parse_number
from tsetlinkit._tables.options import Options

SEPARATOR_CURE = 'separator=";" (--separator ";")'
_HEADER_CURE = "header=True (--header) or header=False (--no-header)"
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30


class Start(NamedTuple):
    line: int
    row: Row
    is_header: bool


def find_start(blocks: Iterable[Grid], options: Options) -> Start:
    grid, header, wanted = _head(blocks), options.header, options.wanted
    used = list(grid.used())
    if not used:
        raise InputError("it is empty.")
    used = used[_count_titles(grid, used, header, wanted) :]
    first = grid.rows[used[0]]
    if header is None:
        header = is_header(first, _sample(grid, used[1:]), wanted)
    if header is None:
        raise InputError(
            f"{grid.place(used[0])} ({quoted(first)}) may be column names or data. "
            f"Say which with {_HEADER_CURE}."
        )
    return Start(grid.lines[used[0]], first, header)


def _head(blocks: Iterable[Grid]) -> Grid:
    """Enough rows for one sample of titles and one below them. Runs of empty rows become one."""
    rows: list[Row] = []
    head, n_used = Grid(rows, []), 0
    for block in blocks:
        head.line_word = block.line_word
        for row, line in zip(block.rows, block.lines, strict=True):
            if not is_blank(row):
                n_used += 1
            elif not rows or is_blank(rows[-1]):
                continue
            rows.append(row)
            head.lines.append(line)
            if n_used > 2 * _SAMPLE_ROWS:
                return head
    return head


def _sample(grid: Grid, indices: list[int]) -> list[Row]:
    return [grid.rows[index] for index in indices[:_SAMPLE_ROWS]]


def _count_titles(grid: Grid, used: list[int], header: bool | None, wanted: Collection[str]) -> int:
    """How many rows that hold something stand above the table."""
    rows = _sample(grid, used)
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    length = max(lengths, key=lambda cells: (lengths[cells], cells), default=1)
    width = max(len(filled(row)) for row in rows if len(row) == length)
    if width == 1 or (names_wanted_columns(rows[0], wanted) and len(filled(rows[0])) > width / 2):
        return 0

    # Export details can be as wide as a narrow table, but an empty row sets them apart.
    for count in range(1, min(len(rows), _MOST_TITLE_ROWS)):
        if len(filled(rows[count - 1])) > 2 or starts_with_number(rows[count - 1]):
            break
        if used[count] > used[count - 1] + 1 and _follows_details(rows, count, wanted):
            return count

    count = 0
    while count < len(rows) - 1 and _is_title(rows[count], width, length):
        count += 1
    if count == 0 or used[count] > used[count - 1] + 1:
        return count
    if header and not starts_with_number(rows[count]):
        return count
    if header is False:
        # A row of full length with many gaps is data here.
        return next((index for index in range(count) if len(rows[index]) == length), count)
    if _is_plainly_header(rows, count, wanted) or rows[count - 1][0].startswith("#"):
        return count
    raise InputError(
        f"{grid.place(used[count - 1])} ({quoted(rows[count - 1])}) has fewer cells than the rows "
        f"below. If it is a title, say whether names follow with {_HEADER_CURE}; if not, "
        f"complete it or give another {SEPARATOR_CURE}."
    )


def starts_with_number(row: Row) -> bool:
    return parse_number(tidy(filled(row)[0])) is not None


def _is_plainly_header(rows: list[Row], index: int, wanted: Collection[str]) -> bool:
    row, below = rows[index], rows[index + 1 :]
    return names_wanted_columns(row, wanted) or (
        names_number_columns(row, below) and is_header(row, below, ()) is True
    )


def _follows_details(rows: list[Row], index: int, wanted: Collection[str]) -> bool:
    """Whether the rows above this one are details such as "Exported:, today"."""
    cells, above = filled(rows[index]), [filled(row) for row in rows[:index]]
    if len(cells) != 2:
        return len(cells) > 2 and max(map(len, above)) == 2 and not starts_with_number(rows[index])
    labelled = all(len(row) == 1 or row[0].endswith(":") for row in above)
    return labelled or _is_plainly_header(rows, index, wanted)


def _is_title(row: Row, width: int, length: int) -> bool:
    if row[0].startswith("#") and len(row) != length:
        return True
    heads_an_index = len(row) == length and len(filled(row[1:])) == length - 1
    return len(filled(row)) <= width / 2 and not heads_an_index and not starts_with_number(row)


_YEARS = frozenset(map(str, range(1900, 2100)))


def is_header(row: Row, below: list[Row], wanted: Collection[str]) -> bool | None:
    """True for names, False for data, None where the row could be either."""
    if names_wanted_columns(row, wanted):
        return True
    columns = _columns(row, below)
    values = [(cell, cells) for cell, cells in columns if _is_value(cell)]
    named_like_numbers = _count_up([cell for cell, _ in values]) or _are_years_over_others(values)
    if names_number_columns(row, below):
        return True if named_like_numbers or len(values) <= len(columns) / 2 else None
    if values:
        is_alone = any(_stands_alone(cell, cells) for cell, cells in columns if not _is_value(cell))
        return None if is_alone or (named_like_numbers and row not in below) else False
    # All is text. Names don't come again in their own columns, as categories do.
    others = [other for other in below if other != row]
    recurring = sum(cell in cells for cell, cells in _columns(row, others))
    if recurring > max(1, len(columns) / 2):
        return False
    if not columns and below:
        return False
    return None if recurring or row in below else True


def names_wanted_columns(row: Row, wanted: Collection[str]) -> bool:
    names = {tidy(cell).casefold() for cell in row}
    return bool(wanted) and all(tidy(name).casefold() in names for name in wanted)


def names_number_columns(row: Row, below: list[Row]) -> bool:
    """Whether a word in the row stands above a column of numbers or Booleans."""
    return any(
        not _is_value(cell) and sum(map(_is_value, cells)) > len(cells) / 2
        for cell, cells in _columns(row, below)
    )


def _columns(row: Row, below: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of the row with the cells under it, leaving out all that are missing."""
    return [
        (cell, _present([other[position] for other in below if position < len(other)]))
        for position, raw in enumerate(row)
        for cell in _present([raw])
    ]


def _present(cells: list[str]) -> list[str]:
    return [cell for cell in map(tidy, cells) if cell.lower() not in MISSING_IN_NUMBERS]


def _is_value(cell: str) -> bool:
    return cell.lower() in BOOLEANS or parse_number(cell) is not None


def _count_up(cells: list[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return len(cells) > 1 and cells == [str(position) for position in range(len(cells))]


def _are_years_over_others(columns: list[tuple[str, list[str]]]) -> bool:
    return bool(columns) and all(
        cell in _YEARS and cells and _YEARS.isdisjoint(cells) for cell, cells in columns
    )


def _stands_alone(cell: str, cells: list[str]) -> bool:
    """Whether a word heads a column of a few categories without being one of them."""
    return cell not in cells and 0 < len(set(cells)) <= len(cells) / 10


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


_LABEL = re.compile(
    r"(?:grand |sub)?total[es]?|sum(?:me|a|ma)?|gesamt(?:summe)?|totaal|razem|итого|合计|合計",
    re.IGNORECASE,
)


class Totals:
    """Sums the columns of a table, block after block, to judge its last row."""

    def __init__(self) -> None:
        self._n_rows = 0
        self._ending = Grid([], [])
        self._sums: defaultdict[str, _Sum] = defaultdict(_Sum)

    def add(self, block: Grid, arrays: Mapping[str, Any]) -> None:
        self._n_rows += len(block.rows)
        rows = [*self._ending.rows, *block.rows[-2:]][-2:]
        self._ending = replace(block, rows=rows, lines=block.lines[-1:])
        for name, array in arrays.items():
            if array.dtype.kind in "if":
                self._sums[name].add(array)

    def refuse(self, blocks: Iterable[Grid]) -> None:
        """Goes through the blocks again only if the last row has a label such as "Total"."""
        if self._n_rows < 3 or not filled(self._ending.rows[-1]):
            return
        before, (label, *rest) = map(filled, self._ending.rows)
        sums = [one for one in self._sums.values() if np.isfinite(one.last)]
        has_gaps = len(rest) + 1 < len(before)
        if _LABEL.fullmatch(label.rstrip(": ")):
            is_bare = has_gaps and bool(rest) and all(map(parse_number, rest))
            is_total = is_bare or any(one.ends_in_sum(2) for one in sums)
            rows = (row for block in blocks for row in block.rows)
            earlier = islice(rows, self._n_rows - 1)
            is_total = is_total and not any(label in filled(row) for row in earlier)
        else:
            # Without a label it takes more than the chance of one short column.
            enough = len(sums) > 1 or (len(sums) == 1 and has_gaps)
            is_total = enough and all(one.ends_in_sum(4) for one in sums)
        if is_total:
            place = self._ending.place(-1)
            raise InputError(f"{place} looks like a row of totals, not data. Remove it.")


@dataclass
class _Sum:
    """Of all the values before the last."""

    total: float = 0.0
    n_terms: int = 0
    last: float = 0.0

    def add(self, array: Any) -> None:
        terms = np.concatenate([[self.last], array[:-1]])
        terms = terms[np.isfinite(terms) & (terms != 0)]
        with np.errstate(all="ignore"):
            self.total += float(terms.sum())
        self.n_terms += len(terms)
        self.last = float(array[-1])

    def ends_in_sum(self, fewest_terms: int) -> bool:
        is_sum = abs(self.total - self.last) <= 1e-4 * abs(self.last)
        return self.n_terms >= fewest_terms and self.last != 0 and is_sum
