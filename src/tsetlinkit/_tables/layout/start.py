"""Where the table starts among the first rows of a file, and whether with a header."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import tidy
from tsetlinkit._tables.grid import Grid, Row, filled, is_blank, quoted
from tsetlinkit._tables.layout.header import is_header, names_number_columns, names_wanted_columns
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
