"""Finding the table among the cells of a file: titles, header, empty and ragged rows."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import shown, tidy
from tsetlinkit._tables.grid import Grid, Row, filled, is_blank
from tsetlinkit._tables.header import is_header, names_number_columns, names_wanted_columns
from tsetlinkit._tables.numbers import parse_number

_HEADER_CURE = "header=True (--header) or header=False (--no-header)"
_SEPARATOR_CURE = 'separator=";" (--separator ";")'
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30


def find_table(grid: Grid, header: bool | None, wanted: Collection[str]) -> tuple[Row | None, Grid]:
    """The header, if there is one, and the data rows, all of one length."""
    used = [index for index, row in enumerate(grid.rows) if not is_blank(row)]
    if not used:
        raise InputError("it is empty.")
    used = used[_count_titles(grid, used, header, wanted) :]
    first = grid.rows[used[0]]
    if header is None:
        header = is_header(first, _sample(grid, used[1:]), wanted)
    if header is None:
        raise InputError(
            f"{grid.place(used[0])} ({_quoted(first)}) may be column names or data. "
            f"Say which with {_HEADER_CURE}."
        )

    if all(is_blank(grid.rows[index][1:]) for index in used):
        # In a single column an empty line is a missing value, and needs its prediction.
        end = len(grid.rows) if len(first) == 1 else used[-1] + 1
        body = list(range(used[0] + header, end))
    else:
        body = used[header:]
        _refuse_footnote(grid, body)
    if not body:
        raise InputError(
            f"there are no rows under the column names ({_quoted(first)}). "
            "If those are data, give header=False (--no-header)."
        )
    rows = [grid.rows[index] for index in body]
    table = replace(grid, rows=rows, lines=[grid.lines[index] for index in body])
    if header and len(filled(first)) > 1 and first in rows:
        raise InputError(f"{table.place(rows.index(first))} repeats the column names. Remove it.")
    if header and len(filled(rows[0])) > 1 and set("".join(filled(rows[0]))) <= set("-=:"):
        raise InputError(f"{table.place(0)} holds only dashes, as a row of units does. Remove it.")
    width = _even_out(table, first if header else None)
    return (tuple(map(tidy, _resized(first, width))) if header else None), table


def _sample(grid: Grid, indices: list[int]) -> list[Row]:
    return [grid.rows[index] for index in indices[:_SAMPLE_ROWS]]


def _quoted(row: Row) -> str:
    return shown(", ".join(filled(row)))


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
        if len(filled(rows[count - 1])) > 2 or _starts_with_number(rows[count - 1]):
            break
        if used[count] > used[count - 1] + 1 and _follows_details(rows, count, wanted):
            return count

    count = 0
    while count < len(rows) - 1 and _is_title(rows[count], width, length):
        count += 1
    if count == 0 or used[count] > used[count - 1] + 1:
        return count
    if header and not _starts_with_number(rows[count]):
        return count
    if header is False:
        # A row of full length with many gaps is data here.
        return next((index for index in range(count) if len(rows[index]) == length), count)
    if _is_plainly_header(rows, count, wanted) or rows[count - 1][0].startswith("#"):
        return count
    raise InputError(
        f"{grid.place(used[count - 1])} ({_quoted(rows[count - 1])}) has fewer cells than the rows "
        f"below. If it is a title, say whether names follow with {_HEADER_CURE}; if not, "
        f"complete it or give another {_SEPARATOR_CURE}."
    )


def _starts_with_number(row: Row) -> bool:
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
        return len(cells) > 2 and max(map(len, above)) == 2 and not _starts_with_number(rows[index])
    labelled = all(len(row) == 1 or row[0].endswith(":") for row in above)
    return labelled or _is_plainly_header(rows, index, wanted)


def _is_title(row: Row, width: int, length: int) -> bool:
    if row[0].startswith("#") and len(row) != length:
        return True
    heads_an_index = len(row) == length and len(filled(row[1:])) == length - 1
    return len(filled(row)) <= width / 2 and not heads_an_index and not _starts_with_number(row)


def _refuse_footnote(grid: Grid, body: list[int]) -> None:
    """Lone cells at the end, set apart by an empty row, are a note rather than data."""
    for position in range(len(body) - 1, 0, -1):
        index, row = body[position], grid.rows[body[position]]
        if len(filled(row)) > 1 or _starts_with_number(row):
            return
        if index > body[position - 1] + 1:
            raise InputError(
                f"{grid.place(index)} ({_quoted(row)}) looks like a note under the table. "
                "Remove it or, if it is data, the empty row above it."
            )


def _even_out(table: Grid, names: Row | None) -> int:
    """Give all rows one length, where they differ only by trailing separators, and return it."""
    lengths = Counter(map(len, table.rows))
    usual = lengths.most_common(1)[0][0]
    width = max(1, usual if names is None else len(names))
    if set(lengths) == {width}:
        return width
    if names is None:
        needed = max(_extent(row) for row in table.rows if len(row) == usual)
    else:
        needed = _extent(names)
    for index, row in enumerate(table.rows):
        # One longer row among many is a cell split in two, even if its last cell is empty.
        too_long = len(row) > width and (len(row) != usual or not is_blank(row[width:]))
        if too_long or 0 < len(row) < needed:
            others = "the other rows have" if names is None else "the header has"
            raise InputError(
                f"{table.place(index)} ({_quoted(row)}) has {len(row)} "
                f"{'cell' if len(row) == 1 else 'cells'}, but {others} {width}. Correct the line, "
                f"put quotes around cells that hold the separator, or give another "
                f"{_SEPARATOR_CURE}."
            )
        table.rows[index] = _resized(row, width)
    return width


def _extent(row: Row) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _resized(row: Row, width: int) -> Row:
    return row[:width] + ("",) * (width - len(row))
