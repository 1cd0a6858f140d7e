"""Where the table lies among the rows of a text or a sheet: titles, header, notes and totals."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice, pairwise, takewhile, zip_longest
from typing import NamedTuple

import numpy as np

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._tables.cells import BOOLEANS, MISSING_IN_NUMBERS, FormCounts, RawColumn, tidy
from tsetlinkit._tables.grid import Grid, Row, filled, is_blank, quoted, raw_columns
from tsetlinkit._tables.numbers import parse_number
from tsetlinkit._tables.options import Options, Selected, select
from tsetlinkit._tables.source import BYTES_PER_CELL, check_fits_whole
from tsetlinkit._tables.typed_chunks import Block, TableFile

_SEPARATOR_HINT = 'separator=";" (--separator ";")'
_HEADER_HINT = "header=True (--header) or header=False (--no-header)"
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_YEARS = frozenset(map(str, range(1900, 2100)))
_TOTAL = re.compile(
    r"(?:grand |sub)?total[es]?|sum(?:me|a|ma)?|gesamt(?:summe)?|totaal|razem|итого|合计|合計",
    re.IGNORECASE,
)


class Start(NamedTuple):
    """The header, of which this is the last line, or else the first row of data."""

    line: int
    row: Row
    is_header: bool
    length: int  # the usual number of cells in the first rows of data
    has_row_names: bool = False


def find_start(
    blocks: Iterable[Grid], options: Options, row_names: bool, merged: Mapping[int, Row]
) -> Start:
    """`row_names` allows those of R. `merged` has the rows with cells merged sideways, filled."""
    every = (
        (*own, one.line_word) for one in blocks for own in zip(one.rows, one.lines, strict=True)
    )
    pairs = pairwise(chain([((), 0, "")], every))
    used = ((*own, is_blank(above[0])) for above, own in pairs if not is_blank(own[0]))
    # Enough for one sample of titles and one below them. `apart`: an empty row stands above.
    if not (head := list(islice(used, 2 * _SAMPLE_ROWS))):
        raise InputError("it is empty.")
    rows, lines, (word, *_), apart = map(list, zip(*head, strict=True))
    header, wanted = options.header, options.wanted
    at, is_sure = _count_titles(rows[:_SAMPLE_ROWS], apart, header, wanted)
    row, below = rows[at], rows[at + 1 :][:_SAMPLE_ROWS]
    length = Counter(map(len, [*below, row])).most_common(1)[0][0]
    for upper in (at - 1, at) if header is not False else ():
        if 0 <= upper < len(rows) - 2 and not apart[upper + 1]:
            names = _joined_names(rows[upper:], merged.get(lines[upper]), is_title=upper < at)
            if names and (_has_names(names, wanted) or not _has_names(row, wanted)):
                return Start(lines[upper + 1], names, True, length)
    if not is_sure:
        raise InputError(
            f"{word} {lines[at - 1]} ({quoted(rows[at - 1])}) has fewer cells than the rows "
            f"below. If it is a title, say whether names follow with {_HEADER_HINT}; if not, "
            f"complete it or give another {_SEPARATOR_HINT}."
        )
    if row_names and header is not False and _lacks_row_name(row, below):
        return Start(lines[at], ("", *row), True, length, has_row_names=True)
    if (header := _is_header(row, below, wanted) if header is None else header) is None:
        raise InputError(
            f"{word} {lines[at]} ({quoted(row)}) may be column names or data. "
            f"Say which with {_HEADER_HINT}."
        )
    return Start(lines[at], row, header, length)


def _count_titles(
    rows: list[Row], apart: list[bool], header: bool | None, wanted: Collection[str]
) -> tuple[int, bool]:
    """How many rows stand above the table, and whether the last is sure not to belong to it."""
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    length = max(lengths, key=lambda cells: (lengths[cells], cells), default=1)
    width = max(len(filled(row)) for row in rows if len(row) == length)
    if width == 1 or (_has_names(rows[0], wanted) and len(filled(rows[0])) > width / 2):
        return 0, True

    # Export details can be as wide as a narrow table, but an empty row sets them apart.
    for count in range(1, min(len(rows), _MOST_TITLE_ROWS)):
        if len(filled(rows[count - 1])) > 2 or _starts_with_number(rows[count - 1]):
            break
        if apart[count] and _follows_details(rows, count, wanted):
            return count, True

    count = 0
    while count < len(rows) - 1 and _is_title(rows[count], width, length):
        count += 1
    if count == 0 or apart[count] or (header and not _starts_with_number(rows[count])):
        return count, True
    if header is False:
        # A row of full length with many empty cells is data here.
        return next((index for index in range(count) if len(rows[index]) == length), count), True
    return count, _begins_table(rows[count:], wanted) or rows[count - 1][0].startswith("#")


def _joined_names(rows: list[Row], spread: Row | None, *, is_title: bool) -> Row | None:
    """If the first row names groups of columns, and the second the columns in each."""
    upper, lower = (tuple(map(tidy, row)) for row in rows[:2])
    if len(upper) != len(lower) or any(map(_is_value, {*upper, *lower} - _YEARS)):
        return None
    # A title stays one if the names under it will do alone.
    has_empty_cells = any(group and not name for group, name in zip(upper, lower, strict=True))
    if (
        is_title
        and len({*filled(lower)}) == len(filled(lower))
        and not (spread and has_empty_cells)
    ):
        return None
    n_years = sum(name in _YEARS for name in lower) * _YEARS.isdisjoint(rows[2])
    if spread is None and n_years + _count_number_names(lower, rows[2:]) < 2:
        return None
    groups: Iterable[str] = map(tidy, spread) if spread else accumulate(upper, lambda a, b: b or a)
    pairs = list(zip(groups, lower, upper, strict=True))
    names = tuple(f"{group} {name}".strip() if name else own for group, name, own in pairs)
    sizes = Counter(group for group, name, _ in pairs if group and name)
    is_grouped = len(filled(upper)) > 1 and max(sizes.values(), default=0) > 1
    return names if is_grouped and len({*filled(names)}) == len(filled(names)) else None


def _lacks_row_name(row: Row, below: list[Row]) -> bool:
    """R's write.table begins each row with a name of its own, and the header with none."""
    if set(map(len, below)) != {len(row) + 1} or not any(other[-1].strip() for other in below):
        return False
    are_named = len({other[0] for other in below}) == len(below) and not _begins_table(below, ())
    return are_named and _is_header(("", *row), below, ()) is True


def _starts_with_number(row: Row) -> bool:
    return parse_number(tidy(filled(row)[0])) is not None


def _begins_table(rows: list[Row], wanted: Collection[str]) -> bool:
    """Whether the first row plainly is a header."""
    is_above_numbers = _count_number_names(row := rows[0], rows[1:]) > 0
    return _has_names(row, wanted) or (is_above_numbers and _is_header(row, rows[1:], ()) is True)


def _follows_details(rows: list[Row], index: int, wanted: Collection[str]) -> bool:
    """Whether the rows above this one are details such as "Exported:, today"."""
    cells, above = filled(rows[index]), [filled(row) for row in rows[:index]]
    if len(cells) != 2:
        return len(cells) > 2 and max(map(len, above)) == 2 and not _starts_with_number(rows[index])
    labelled = all(len(row) == 1 or row[0].endswith(":") for row in above)
    return labelled or _begins_table(rows[index:], wanted)


def _is_title(row: Row, width: int, length: int) -> bool:
    if row[0].startswith("#") and len(row) != length:
        return True
    heads_an_index = len(row) == length and len(filled(row[1:])) == length - 1
    return len(filled(row)) <= width / 2 and not heads_an_index and not _starts_with_number(row)


def _is_header(row: Row, below: list[Row], wanted: Collection[str]) -> bool | None:
    """True for names, False for data, None where the row could be either."""
    if _has_names(row, wanted):
        return True
    columns = _columns(row, below)
    values = [(cell, cells) for cell, cells in columns if _is_value(cell)]
    # Names can be numbers: those that pandas gives to columns without any, or years.
    count_up = len(values) > 1 and all(cell == str(at) for at, (cell, _) in enumerate(values))
    are_years = all(cell in _YEARS and cells and _YEARS.isdisjoint(cells) for cell, cells in values)
    if _count_number_names(row, below):
        return True if count_up or are_years or len(values) <= len(columns) / 2 else None
    if values:
        # A word may head a column of a few categories without being one of them.
        words = ((cell, cells) for cell, cells in columns if not _is_value(cell))
        heads = any(cell not in own and 0 < len({*own}) <= len(own) / 10 for cell, own in words)
        return None if heads or ((count_up or are_years) and row not in below) else False
    # All is text. Names don't come again in their own columns, as categories do.
    others = [other for other in below if other != row]
    recurring = sum(cell in cells for cell, cells in _columns(row, others))
    if recurring > max(1, len(columns) / 2) or (not columns and below):
        return False
    return None if recurring or row in below else True


def _has_names(row: Row, wanted: Collection[str]) -> bool:
    names = {tidy(cell).casefold() for cell in row}
    return bool(wanted) and all(tidy(name).casefold() in names for name in wanted)


def _count_number_names(row: Row, below: list[Row]) -> int:
    """How many words in the row stand above a column of numbers or Booleans."""
    return sum(
        not _is_value(cell) and sum(map(_is_value, cells)) > len(cells) / 2
        for cell, cells in _columns(row, below)
    )


def _columns(row: Row, below: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of the row with the cells under it, leaving out all that are missing."""
    columns = islice(zip_longest(row, *below, fillvalue=""), len(row))
    tidied = ([*map(tidy, column)] for column in columns if _is_present(tidy(column[0])))
    return [(cell, [*filter(_is_present, cells)]) for cell, *cells in tidied]


def _is_present(cell: str) -> bool:
    return cell.lower() not in MISSING_IN_NUMBERS


def _is_value(cell: str) -> bool:
    return cell.lower() in BOOLEANS or parse_number(cell) is not None


class Extent:
    """Measured in one pass over the blocks of a file. It then gives their data rows."""

    allows_short_rows = False

    def __init__(
        self, start: Start, blocks: Iterable[Grid], again: Callable[[], Iterable[Grid]]
    ) -> None:
        self._start, self._blocks, self._first_line, self._note = start, again, 0, ""
        self.header = tuple(map(tidy, start.row)) if start.is_header else None
        self.width = len(start.row) if start.is_header else start.length
        self.summaries: dict[Hashable, FormCounts] = {}
        self.ending = Grid([], [])  # the last two rows that hold something, and the last's line
        self._empty = {at for at in range(self.width) if not (self.header and self.header[at])}
        n_all = n_used = self._n_to_last = 0
        for block in blocks:
            block = block.between(start.line + start.is_header, None)
            if used := block.used():
                self._add(block, used, n_all)
            n_all, n_used = n_all + len(block.rows), n_used + len(used)
        self._reach = 1 + max({*range(self.width)} - self._empty, default=0)
        # In a single column an empty line is a missing value, and needs its prediction.
        self.n_rows, self._end = n_used if self._reach > 1 else n_all, None
        if self._reach == 1 and self.width > 1 and n_used:
            self.n_rows, self._end = self._n_to_last, self.ending.lines[-1] + 1
        if self._note and self._reach > 1:
            raise InputError(
                f"{self._note} looks like a note under the table. "
                "Remove it or, if it is data, the empty row above it."
            )
        if not self.n_rows:
            raise InputError(
                f"there are no rows under the column names ({quoted(start.row)}). "
                "If those are data, give header=False (--no-header)."
            )

    def _add(self, block: Grid, used: Sequence[int], n_above: int) -> None:
        for row in takewhile(lambda _: self._empty, block.rows):
            self._empty -= {at for at in self._empty if at < len(row) and row[at].strip()}
        # Lone cells at the end, set apart by an empty row, are a note rather than data.
        self._first_line = self._first_line or block.lines[used[0]]
        for at in reversed(used):
            is_data = len(filled(row := block.rows[at])) > 1 or _starts_with_number(row)
            is_apart = is_blank(block.rows[at - 1]) if at else n_above > self._n_to_last
            if is_data or (is_apart and block.lines[at] > self._first_line):
                self._note = "" if is_data else f"{block.place(at)} ({quoted(row)})"
                break
        rows = [*self.ending.rows, *(block.rows[at] for at in used[-2:])][-2:]
        self.ending = replace(block, rows=rows, lines=[block.lines[used[-1]]])
        self._n_to_last = n_above + used[-1] + 1

    def names(self, wanted: Collection[str]) -> dict[int, str]:
        """By position, without row names and the empty columns that stray separators leave."""
        given = self.header or ("",) * self.width
        names = {at: name or f"x{at}" for at, name in enumerate(given)}
        if self.header:
            unused = {at for at in self._empty if names[at] not in wanted}
        else:
            last = max((at for at in names if names[at] in wanted), default=0)
            unused = {*range(max(last + 1, self._reach), self.width)}
        taken = set(given)
        for at, name in names.items():
            while not given[at] and name in taken:
                name = names[at] = name + "_"
        first = self._start.has_row_names
        return {at: name for at, name in names.items() if at >= first and at not in unused}

    def bodies(self) -> Iterator[Grid]:
        """The data rows, all of one length."""
        first = self._start.line + self._start.is_header
        for whole in self._blocks():
            block = whole.between(first, self._end)
            if (block := block.without_blanks() if self._reach > 1 else block).rows:
                yield self._checked(block)

    def _checked(self, block: Grid) -> Grid:
        start = self._start
        if start.is_header and len(filled(start.row)) > 1:
            if start.row in block.rows:
                place = block.place(block.rows.index(start.row))
                raise InputError(f"{place} repeats the column names. Remove it.")
            cells = filled(block.rows[0]) if block.lines[0] == self._first_line else []
            if len(cells) > 1 and set("".join(cells)) <= set("-=:"):
                raise InputError(
                    f"{block.place(0)} holds only dashes, as a row of units does. Remove it."
                )
        if block.lengths() <= {self.width}:
            return block
        return replace(block, rows=[self._evened(block, at) for at in range(len(block.rows))])

    def _evened(self, block: Grid, index: int) -> Row:
        """Rows may differ in length only by trailing separators."""
        row, width, start = block.rows[index], self.width, self._start
        # One longer row among many is a cell split in two, even if its last cell is empty.
        too_long = len(row) > width and (len(row) != start.length or not is_blank(row[width:]))
        if too_long or (0 < len(row) < self._reach and not self.allows_short_rows):
            others = "the header has" if start.is_header else "the other rows have"
            raise InputError(
                f"{block.place(index)} ({quoted(row)}) has {len(row)} "
                f"{'cell' if len(row) == 1 else 'cells'}, but {others} {width}. Correct the line, "
                f"put quotes around cells that hold the separator, or give another "
                f"{_SEPARATOR_HINT}."
                + " If the rows begin with row names, add a name for those."
                * (start.is_header and len(row) == start.length == width + 1)
            )
        return row[:width] + ("",) * (width - len(row))


class GridTable(TableFile):
    """The selected columns of a text or a sheet."""

    def __init__(self, extent: Extent, options: Options, notes: list[str]) -> None:
        self._extent, self._is_whole = extent, options.is_whole
        self.n_rows, self.summaries = extent.n_rows, extent.summaries
        self.favours_point = extent.ending.favours_point
        self._kept: list[Block] = []
        extent.allows_short_rows = options.allows_short_rows
        names = extent.names(options.wanted)
        if extent.header is None:
            names = options.training.placed(names, options.wanted, notes)
        self.headerless_width = len(names) if extent.header is None else 0
        self.selected = select(names, options)
        check_fits_whole(options.is_whole * BYTES_PER_CELL * self.n_rows * len(self.selected))
        header = extent.header if options.columns is None else None
        if unnamed := [name for name, at, _ in self.selected if header and not header[at]]:
            notes.append(
                f"columns without a name were named {listed(unnamed)}. "
                "Remove any that only numbers the rows."
            )

    def blocks(self, selected: Sequence[Selected]) -> Iterator[Block]:
        """What the first pass has parsed serves again, if it takes little room."""
        earlier, self._kept = self._kept, []
        keeps = self._is_whole and not earlier
        texts = {one.name for one in selected if one.declared_type == "text"}
        for body in self._extent.bodies():
            kept = earlier.pop(0).items() if earlier else ()
            # Of plain numbers, only examples of the text were kept.
            block = {name: one for name, one in kept if one.floats is None or name not in texts}
            block |= raw_columns(body, [one for one in selected if one.name not in block])
            yield {one.name: block[one.name] for one in selected}
            if len(body.rows) == self.n_rows:
                self._kept = [block]
            elif keeps:
                few = (item for item in block.items() if 10 * len(item[1].values) < len(body.rows))
                self._kept.append({n: _compact(c) for n, c in few if c.floats is None})

    def places(self) -> list[str]:
        return [body.place(at) for body in self._extent.bodies() for at in range(len(body.rows))]

    def checked(self, typed: Iterator[Block]) -> Iterator[Block]:
        return _without_totals(typed, self._extent)


def _compact(column: RawColumn) -> RawColumn:
    codes = column.codes.astype(np.min_scalar_type(len(column.values)))
    return replace(column, codes=codes, place_of_row=None, parsed={})


def _without_totals(blocks: Iterable[Block], extent: Extent) -> Iterator[Block]:
    """Refuses a last row of totals, which would be learned as one enormous example."""
    n_left, totals, n_terms = extent.n_rows, defaultdict[str, float](float), Counter[str]()
    for block in blocks:
        numbers = {name: array for name, array in block.items() if array.dtype.kind in "if"}
        for name, array in numbers.items():
            terms = array[np.isfinite(array) & (array != 0)]
            with np.errstate(all="ignore"):
                totals[name] += float(terms.sum(dtype=float))
            n_terms[name] += len(terms)
        if not (n_left := n_left - len(next(iter(block.values())))) and extent.n_rows > 2:
            # For each column, of how many numbers its last is the sum.
            summed = [
                (n_terms[name] - 1) * (abs(totals[name] - 2 * last) < 1e-4 * abs(last))
                for name, array in numbers.items()
                if np.isfinite(last := float(array[-1]))
            ]
            if len(extent.ending.rows) > 1 and _ends_in_totals(extent, summed):
                place = extent.ending.place(-1)
                raise InputError(f"{place} looks like a row of totals, not data. Remove it.")
        yield block


def _ends_in_totals(extent: Extent, summed: list[int]) -> bool:
    before, (label, *rest) = map(filled, extent.ending.rows)
    has_empty_cells = len(rest) + 1 < len(before)
    if not _TOTAL.fullmatch(label.rstrip(": ")):
        # Without a label it takes more than the chance of one short column.
        return len(summed) > (not has_empty_cells) and min(summed) >= 4
    is_bare = has_empty_cells and bool(rest) and all(map(parse_number, rest))
    earlier = islice((row for body in extent.bodies() for row in body.rows), extent.n_rows - 1)
    is_total = is_bare or max(summed, default=0) >= 2
    return is_total and not any(label in filled(row) for row in earlier)
