"""How much memory an xlsx workbook unpacks to, found before its reader takes that memory."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from tsetlinkit._base.memory import check_memory

_CURE = "Delete stray cells far from the table, or save it as CSV and use scan_table."
# The reader fills the rectangle around all cells, so two distant ones can take terabytes.
_BYTES_PER_CELL = 100
_BLOCK_BYTES = 1 << 20
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)([0-9]{1,12})[^<>]*+(?<!/)>"""
)
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^<>]*+>\s*+<(?:\w+:)?v>([0-9]{1,12})<""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")

ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError


def check_workbook_fits(content: bytes) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        memory = sum(part.file_size for part in parts)
        check_memory(memory, "unpacking the workbook", _CURE)
        lengths: list[int] = []
        for part in parts:
            if "sharedstrings" in part.filename.lower():
                lengths += map(len, _SHARED_TEXT.split(archive.read(part))[1:])
        memory += sum(_sheet_memory(_blocks(archive, part), lengths) for part in parts)
    check_memory(memory, "the cells of the workbook", _CURE)


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """Cut after a cell."""
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(_BLOCK_BYTES):
            cut = block.rfind(b"c>") + 2 if b"c>" in block else len(block)
            yield rest + block[:cut]
            rest = block[cut:]
    yield rest


def _sheet_memory(blocks: Iterator[bytes], text_lengths: list[int]) -> int:
    columns: set[bytes] = set()
    rows: list[int] = []
    n_characters = 0
    for block in blocks:
        if cells := _FILLED_CELL.findall(block):
            letters, digits = map(set, zip(*cells, strict=True))
            columns |= letters
            rows += min(map(int, digits)), max(map(int, digits))
        shared = map(int, _SHARED_CELL.findall(block))
        n_characters += sum(text_lengths[at] for at in shared if at < len(text_lengths))
    if not rows:
        return 2 * n_characters
    positions = list(map(_position, columns))
    n_cells = (max(rows) - min(rows) + 1) * (max(positions) - min(positions) + 1)
    return _BYTES_PER_CELL * n_cells + 2 * n_characters


def _position(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))
