"""The cells of one sheet of a workbook."""

import io
from typing import Any

from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._base.extras import require
from tsetlinkit._tables.cells import as_text
from tsetlinkit._tables.grid import Grid, Row, filled
from tsetlinkit._tables.workbook_xml import ZIP_ERRORS, check_workbook_fits


def read_sheet(content: bytes, sheet: str | None) -> Grid:
    """The named sheet, or else the only visible one that holds a table."""
    calamine = require("python_calamine", extra="excel", purpose="Reading a workbook")
    try:
        check_workbook_fits(content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [
            entry.name
            for entry in book.sheets_metadata
            if entry.visible == calamine.SheetVisibleEnum.Visible
            and entry.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        wanted = visible if sheet is None else [name for name in book.sheet_names if name == sheet]
        grids = {name: _cells(book.get_sheet_by_name(name)) for name in wanted}
    except InputError:
        raise
    except (calamine.CalamineError, OSError, ValueError, OverflowError, *ZIP_ERRORS) as error:
        raise InputError(
            "this is an archive, or a workbook that is damaged or has a password. "
            "Unpack it, or save it again as xlsx or CSV."
        ) from error
    if sheet is None:
        return _only_table(grids)
    if sheet not in grids:
        raise InputError(f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
    return grids[sheet]


def _cells(sheet: Any) -> Grid:
    rows: list[Row] = []
    grid = Grid(rows, [], line_word="row")
    first_line = sheet.start[0] + 1 if sheet.start else 1
    for line, values in enumerate(sheet.to_python(), first_line):
        row = tuple(as_text(value).replace("\0", "").replace("\r\n", "\n") for value in values)
        rows.append(row)
        grid.lines.append(line)
        for position, value in enumerate(values):
            if type(value) is float:
                grid.stored_numbers.setdefault(position, set()).add(row[position])
    return grid


def _only_table(grids: dict[str, Grid]) -> Grid:
    used = [name for name, grid in grids.items() if grid.rows]
    if not used:
        raise InputError("it is empty.")
    tables = [name for name in used if _holds_table(grids[name])] or used
    if len(tables) > 1:
        raise InputError(
            f"the sheets {listed(tables)} all hold data. "
            'Choose one with sheet="NAME" (--sheet NAME).'
        )
    return grids[tables[0]]


def _holds_table(grid: Grid) -> bool:
    """Notes are a single column without numbers, or a single row."""
    wide_rows = sum(len(filled(row)) > 1 for row in grid.rows)
    return wide_rows > 1 or sum(map(len, grid.stored_numbers.values())) > 1
