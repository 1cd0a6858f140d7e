"""The table on one sheet of a workbook."""

import io
import re
import zipfile
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._base.extras import require
from tsetlinkit._base.limits import check_memory
from tsetlinkit._tables.cells import as_text
from tsetlinkit._tables.grid import Grid, Row, filled
from tsetlinkit._tables.layout import Extent, GridTable, find_start
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.source import Source, damaged, members

_HINT = "Delete stray cells far from the table, or save it as CSV and use scan_table."
_CELLS = "the cells of the workbook"
# calamine fills the rectangle around all cells, so two distant ones can take terabytes.
_BYTES_PER_CELL = 100
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?=[^<>]*?\br=["']([A-Za-z]+)([0-9]{1,12}))([^<>]*+)(?<!/)>\s*+"""
    rb"""(<(?:\w+:)?f\b[^<]*+(?:</[\w:]*f>\s*+)?)?(?:<(?:\w+:)?v\b[^<>]*+>([^<]*+))?"""
)
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^<>]*+>\s*+<(?:\w+:)?v>([0-9]{1,12})<""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")
_STYLE = re.compile(rb"""\bs=["'](\d+)""")
_SPANS = "number-rows-spanned", "number-columns-spanned"
_PADDING = re.compile(r"0[0 -]{0,30}0")

Place = tuple[int, int]  # row and column, from 0


@dataclass
class _Sheet:
    merges: list[tuple[Place, Place]] = field(default_factory=list)
    has_all_merges: bool = False  # calamine reads those of other formats, but refuses ods
    padded: dict[Place, str] = field(default_factory=dict)  # number formats such as 00000
    uncalculated: list[Place] = field(default_factory=list)
    grid: Grid = field(default_factory=lambda: Grid([], []))
    left: int = 0  # its first column that holds something


def _read_markup(content: bytes) -> dict[str, _Sheet]:
    """What calamine does not tell of xlsx and ods, and their size before it reads them."""
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {part.filename.lower().replace("\\", "/"): part for part in members(archive)}
        memory = sum(part.file_size for part in parts.values())
        check_memory(memory, "unpacking the workbook", _HINT)
        xml = {name: archive.read(part) for name, part in parts.items() if "/media/" not in name}
    if "xl/workbook.xml" not in xml and b"spreadsheet" not in xml.get("mimetype", b""):
        raise InputError("this is an xlsb, Word or other Office file. Save it as xlsx or CSV.")
    return _xlsx(xml, memory) if "xl/workbook.xml" in xml else _ods(xml["content.xml"], memory)


def _xlsx(parts: dict[str, bytes], memory: int) -> dict[str, _Sheet]:
    book, links, styles = (
        fromstring(parts.get(f"xl/{name}", "<none/>"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels", "styles.xml")
    )
    paths = {one.get("Id"): re.sub("^/?(xl/)?", "xl/", one.get("Target", "")) for one in links}
    codes = {one.get("numFmtId"): one.get("formatCode") for one in styles.iterfind("{*}numFmts/*")}
    formats = (codes.get(one.get("numFmtId")) or "" for one in styles.iterfind("{*}cellXfs/*"))
    plain = enumerate(re.sub(r'[\\"]', "", code) for code in formats)
    paddings = {b"%d" % at: code for at, code in plain if _PADDING.fullmatch(code)}
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet program to calculate them.
    is_stale = any(one.get("fullCalcOnLoad") in ("1", "true") for one in book)
    lengths = list(map(len, _SHARED_TEXT.split(parts.get("xl/sharedstrings.xml", b""))[1:]))
    sheets = {}
    for entry in map(_attributes, book.iterfind("{*}sheets/*")):
        xml = parts.get(paths.get(entry.get("id"), "").lower(), b"")
        sheets[entry["name"]], n_cells = _xlsx_sheet(xml, paddings, is_stale)
        n_letters = sum(lengths[int(at)] for at in _SHARED_CELL.findall(xml))
        check_memory(memory := memory + _BYTES_PER_CELL * n_cells + 2 * n_letters, _CELLS, _HINT)
    return sheets


def _xlsx_sheet(xml: bytes, paddings: dict[bytes, str], is_stale: bool) -> tuple[_Sheet, int]:
    sheet, rows, columns, zeros = _Sheet(), set(), set(), []
    for match in _FILLED_CELL.finditer(xml):
        letters, digits, attributes, formula, value = match.groups()
        rows.add(digits)
        columns.add(letters)
        if paddings and (style := _STYLE.search(attributes)) and style[1] in paddings:
            sheet.padded[_place(letters, digits)] = paddings[style[1]]
        if formula and (value is None or (not value and b"str" not in attributes)):
            sheet.uncalculated.append(_place(letters, digits))
        elif formula and (is_stale := is_stale and value == b"0"):
            zeros.append(_place(letters, digits))
    sheet.uncalculated += zeros * is_stale
    lines, positions = [*map(int, rows)] or [0], [_place(one, b"0")[1] for one in columns] or [0]
    return sheet, (max(lines) - min(lines) + 1) * (max(positions) - min(positions) + 1)


def _place(letters: bytes, digits: bytes) -> Place:
    powers = enumerate(letters.upper()[:-9:-1])
    return int(digits) - 1, sum((letter - 64) * 26**power for power, letter in powers) - 1


def _attributes(element: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _ods(xml: bytes, memory: int) -> dict[str, _Sheet]:
    """One cell or row can stand for any number of equal ones, and a tag for as many blanks."""
    sheets = {}
    check_memory(20 * len(xml), _CELLS, _HINT)
    for table in fromstring(xml).iterfind(".//{*}table"):
        sheets[_attributes(table)["name"]] = sheet = _Sheet(has_all_merges=True)
        rows, height, width = range(0), 0, 0
        for row in table.iterfind(".//{*}table-row"):
            rows, columns = _repeated(rows, row, "rows"), range(0)
            for cell in row:
                columns, own = _repeated(columns, cell, "columns"), _attributes(cell)
                if (text := "".join(cell.itertext())) or own.keys() & {"value-type", "value"}:
                    height, width = rows.stop, max(width, columns.stop)
                    blanks = (int(_attributes(s).get("c", 1)) for s in cell.iterfind(".//{*}s"))
                    memory += 2 * len(rows) * len(columns) * (len(text) + sum(blanks))
                    check_memory(memory + _BYTES_PER_CELL * height * width, _CELLS, _HINT)
                if re.fullmatch("0[0-9]+", text):
                    sheet.padded |= dict.fromkeys(product(rows, columns), "0" * len(text))
                down, across = (int(own.get(span, 1)) - 1 for span in _SPANS)
                if down or across:
                    first = rows[0], columns[0]
                    sheet.merges.append((first, (first[0] + down, first[1] + across)))
        memory += _BYTES_PER_CELL * height * width
    return sheets


def _repeated(before: range, element: Element, way: str) -> range:
    count = int(_attributes(element).get(f"number-{way}-repeated", 1))
    return range(before.stop, before.stop + max(1, count))


def read_sheet(source: Source, options: Options, notes: list[str]) -> GridTable:
    sheet = _only_table(_sheets(source, options.sheet))
    grid, unmerged = sheet.grid, _unmerged(sheet)
    sideways = {first[0] + 1 for first, last in sheet.merges if last[1] > first[1]}
    merged = {at: row for at, row in zip(grid.lines, unmerged.rows, strict=True) if at in sideways}
    start = find_start([grid], options, False, merged)
    table = GridTable(Extent(start, [grid], lambda: [unmerged]), options, notes)
    names = {one.position + sheet.left: one.name for one in table.selected}
    for row, column in sheet.uncalculated:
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
        marked = _read_markup(content := file.read())
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in (names := book.sheet_names):
            raise InputError(f"there is no sheet {wanted!r}. {suggestion(wanted, names)}")
        shown = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
        visible = [one.name for one in book.sheets_metadata if (one.visible, one.typ) == shown]
        return {
            name: _cells(book, name, marked.get(name, _Sheet()))
            for name in (visible if wanted is None else [wanted])
        }


def _cells(book: Any, name: str, sheet: _Sheet) -> _Sheet:
    stored = book.get_sheet_by_name(name, load_merged_cells=not sheet.has_all_merges)
    rows: list[Row] = []
    numbers: dict[int, set[str]] = {}
    top, left = stored.start or (0, 0)
    check_memory(_BYTES_PER_CELL * stored.height * stored.width, _CELLS, _HINT)  # for xls
    for line, values in enumerate(stored.to_python(), top):
        row = [as_text(value).replace("\0", "") for value in values]
        for at in (at for at, value in enumerate(values) if type(value) in (int, float)):
            if (pattern := sheet.padded.get((line, left + at))) and row[at].isdigit():
                row[at] = _padded(row[at], pattern)
            else:
                numbers.setdefault(at, set()).add(row[at])
        rows.append(tuple(row))
    if not sheet.has_all_merges:
        sheet.merges += stored.merged_cell_ranges or ()
    grid = Grid(rows, range(top + 1, top + 1 + len(rows)), "row", numbers)
    return replace(sheet, grid=grid, left=left)


def _padded(digits: str, pattern: str) -> str:
    """As the sheet shows a code: 417 under 00000 is 00417, and under 00-000 it is 00-417."""
    digits = digits.zfill(n_places := pattern.count("0"))
    return digits[:-n_places] + pattern.replace("0", "{}").format(*digits[-n_places:])


def _unmerged(sheet: _Sheet) -> Grid:
    """Each merged cell holds its value throughout, except in rows that are otherwise empty."""
    grid, rows = sheet.grid, list(map(list, sheet.grid.rows))
    top, width, n_left = grid.lines[0] - 1, len(rows[0]), len(rows) * len(rows[0])
    n_filled = [len(filled(row)) for row in grid.rows] if sheet.merges else []
    for first, last in sheet.merges:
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
