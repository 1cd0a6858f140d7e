"""The table on one sheet of a workbook."""

import io
from dataclasses import replace
from typing import Any, NamedTuple

from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._base.extras import require
from tsetlinkit._tables.cells import as_text
from tsetlinkit._tables.grid import Grid, Row, filled
from tsetlinkit._tables.grid_table import GridTable
from tsetlinkit._tables.layout import Extent, find_start
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.source import Source, damaged
from tsetlinkit._tables.workbook_xml import Markup, read_markup


class _Sheet(NamedTuple):
    grid: Grid
    markup: Markup
    left: int
    """Its first column that holds something."""


def read_sheet(source: Source, options: Options, notes: list[str]) -> GridTable:
    grid, markup, left = sheet = _only_table(_sheets(source, options.sheet))
    unmerged = _unmerged(sheet)
    sideways = {first[0] + 1 for first, last in markup.merges if last[1] > first[1]}
    merged = {at: row for at, row in zip(grid.lines, unmerged.rows, strict=True) if at in sideways}
    start = find_start([grid], options, False, merged)
    table = GridTable(Extent(start, [grid], lambda: [unmerged]), options, notes)
    names = {one.position + left: one.name for one in table.selected}
    for row, column in markup.uncalculated:
        if column in names and row + 1 >= start.line:
            raise InputError(
                f"row {row + 1} has a formula without a stored value in column {names[column]!r}. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )
    return table


def _sheets(source: Source, wanted: str | None) -> dict[str, _Sheet]:
    """The named sheet, or else the visible ones."""
    calamine = require("python_calamine", extra="excel", purpose="Reading a workbook")
    with source.seekable() as file, damaged("zip or workbook"):
        markups = read_markup(content := file.read())
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in (names := book.sheet_names):
            raise InputError(f"there is no sheet {wanted!r}. {suggestion(wanted, names)}")
        shown = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
        visible = [one.name for one in book.sheets_metadata if (one.visible, one.typ) == shown]
        return {
            name: _cells(book.get_sheet_by_name(name), markups.get(name, Markup()))
            for name in (visible if wanted is None else [wanted])
        }


def _cells(sheet: Any, markup: Markup) -> _Sheet:
    rows: list[Row] = []
    numbers: dict[int, set[str]] = {}
    top, left = sheet.start or (0, 0)
    for line, values in enumerate(sheet.to_python(), top):
        row = [as_text(value).replace("\0", "") for value in values]
        for at in (at for at, value in enumerate(values) if type(value) in (int, float)):
            if (pattern := markup.padded.get((line, left + at))) and row[at].isdigit():
                row[at] = _padded(row[at], pattern)
            else:
                numbers.setdefault(at, set()).add(row[at])
        rows.append(tuple(row))
    markup.merges += sheet.merged_cell_ranges or ()
    return _Sheet(Grid(rows, range(top + 1, top + 1 + len(rows)), "row", numbers), markup, left)


def _padded(digits: str, pattern: str) -> str:
    """As the sheet shows a code: 417 under 00000 is 00417, and under 00-000 it is 00-417."""
    digits = digits.zfill(n_places := pattern.count("0"))
    return digits[:-n_places] + pattern.replace("0", "{}").format(*digits[-n_places:])


def _unmerged(sheet: _Sheet) -> Grid:
    """Each merged cell holds its value throughout, except in rows that are otherwise empty."""
    grid, rows = sheet.grid, list(map(list, sheet.grid.rows))
    top, width, n_left = grid.lines[0] - 1, len(rows[0]), len(rows) * len(rows[0])
    n_filled = [len(filled(row)) for row in grid.rows] if sheet.markup.merges else []
    for first, last in sheet.markup.merges:
        down = range(len(rows))[max(0, first[0] - top) : max(0, last[0] - top + 1)]
        across = range(width)[max(0, first[1] - sheet.left) : max(0, last[1] - sheet.left + 1)]
        if (n_left := n_left - len(down) * len(across)) < 0:
            raise InputError("its merged cells overlap. Save it again as xlsx or CSV.")
        for row in (row for row in down if n_filled[row] or width == 1):
            # A cell that is alone in its row is a title or a note, however wide.
            for at in across if n_filled[down[0]] > 1 else across[:1]:
                rows[row][at] = rows[row][at] or rows[down[0]][across[0]]
    return replace(grid, rows=list(map(tuple, rows)))


def _only_table(sheets: dict[str, _Sheet]) -> _Sheet:
    if not (used := [name for name, sheet in sheets.items() if sheet.grid.rows]):
        raise InputError("it is empty.")
    tables = [name for name in used if _holds_table(sheets[name].grid)] or used
    if len(tables) > 1:
        raise InputError(
            f"the sheets {listed(tables)} all hold data. "
            'Choose one with sheet="NAME" (--sheet NAME).'
        )
    return sheets[tables[0]]


def _holds_table(grid: Grid) -> bool:
    """Notes are a single column without numbers, or a single row."""
    wide_rows = sum(len(filled(row)) > 1 for row in grid.rows)
    return wide_rows > 1 or sum(map(len, grid.stored_numbers.values())) > 1
