"""What calamine does not tell of an xlsx or ods workbook, and its size before calamine reads it."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from itertools import product
from xml.etree.ElementTree import Element, fromstring

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.memory import check_memory
from tsetlinkit._tables.source import members

_CURE = "Delete stray cells far from the table, or save it as CSV and use scan_table."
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
_PADDING = re.compile(r"0[0 -]{0,30}0")

Place = tuple[int, int]
"""Row and column, from 0."""


@dataclass
class Markup:
    merges: list[tuple[Place, Place]] = field(default_factory=list)
    padded: dict[Place, str] = field(default_factory=dict)
    """Number formats such as 00000."""
    uncalculated: list[Place] = field(default_factory=list)


def read_markup(content: bytes) -> dict[str, Markup]:
    """By the name of the sheet."""
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {part.filename.lower().replace("\\", "/"): part for part in members(archive)}
        memory = sum(part.file_size for part in parts.values())
        check_memory(memory, "unpacking the workbook", _CURE)
        xml = {name: archive.read(part) for name, part in parts.items() if "/media/" not in name}
    if "xl/workbook.xml" not in xml and b"spreadsheet" not in xml.get("mimetype", b""):
        raise InputError("this is an xlsb, Word or other Office file. Save it as xlsx or CSV.")
    return _xlsx(xml, memory) if "xl/workbook.xml" in xml else _ods(xml["content.xml"], memory)


def _xlsx(parts: dict[str, bytes], memory: int) -> dict[str, Markup]:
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
    markups = {}
    for sheet in map(_attributes, book.iterfind("{*}sheets/*")):
        xml = parts.get(paths.get(sheet.get("id"), "").lower(), b"")
        markups[sheet["name"]], n_cells = _xlsx_sheet(xml, paddings, is_stale)
        n_letters = sum(lengths[int(at)] for at in _SHARED_CELL.findall(xml))
        check_memory(memory := memory + _BYTES_PER_CELL * n_cells + 2 * n_letters, _CELLS, _CURE)
    return markups


def _xlsx_sheet(xml: bytes, paddings: dict[bytes, str], is_stale: bool) -> tuple[Markup, int]:
    markup, rows, columns, zeros = Markup(), set(), set(), []
    for match in _FILLED_CELL.finditer(xml):
        letters, digits, attributes, formula, value = match.groups()
        rows.add(digits)
        columns.add(letters)
        if paddings and (style := _STYLE.search(attributes)) and style[1] in paddings:
            markup.padded[_place(letters, digits)] = paddings[style[1]]
        if formula and (value is None or (not value and b"str" not in attributes)):
            markup.uncalculated.append(_place(letters, digits))
        elif formula and (is_stale := is_stale and value == b"0"):
            zeros.append(_place(letters, digits))
    markup.uncalculated += zeros * is_stale
    lines, positions = [*map(int, rows)] or [0], [_place(one, b"0")[1] for one in columns] or [0]
    return markup, (max(lines) - min(lines) + 1) * (max(positions) - min(positions) + 1)


def _place(letters: bytes, digits: bytes) -> Place:
    powers = enumerate(letters.upper()[:-9:-1])
    return int(digits) - 1, sum((letter - 64) * 26**power for power, letter in powers) - 1


def _attributes(element: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _ods(xml: bytes, memory: int) -> dict[str, Markup]:
    """One cell or row can stand for any number of equal ones, and a tag for as many blanks."""
    markups = {}
    check_memory(20 * len(xml), _CELLS, _CURE)
    for table in fromstring(xml).iterfind(".//{*}table"):
        markups[_attributes(table)["name"]] = markup = Markup()
        rows, height, width = range(0), 0, 0
        for row in table.iterfind(".//{*}table-row"):
            rows, columns = _repeated(rows, row, "rows"), range(0)
            for cell in row:
                columns, own = _repeated(columns, cell, "columns"), _attributes(cell)
                if (text := "".join(cell.itertext())) or own.keys() & {"value-type", "value"}:
                    height, width = rows.stop, max(width, columns.stop)
                    blanks = sum(
                        int(_attributes(one).get("c", 1)) for one in cell.iterfind(".//{*}s")
                    )
                    memory += 2 * len(rows) * len(columns) * (len(text) + blanks)
                    check_memory(memory + _BYTES_PER_CELL * height * width, _CELLS, _CURE)
                if re.fullmatch("0[0-9]+", text):
                    markup.padded |= dict.fromkeys(product(rows, columns), "0" * len(text))
                down, across = (
                    int(own.get(f"number-{way}-spanned", 1)) for way in ("rows", "columns")
                )
                if down * across > 1:
                    last = rows[0] + down - 1, columns[0] + across - 1
                    markup.merges.append(((rows[0], columns[0]), last))
        memory += _BYTES_PER_CELL * height * width
    return markups


def _repeated(before: range, element: Element, way: str) -> range:
    count = int(_attributes(element).get(f"number-{way}-repeated", 1))
    return range(before.stop, before.stop + max(1, count))
