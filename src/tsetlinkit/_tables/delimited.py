"""CSV and its relatives: finding the separator, and splitting a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.cells import MISSING_IN_NUMBERS, shown, tidy
from tsetlinkit._tables.grid import Grid, PackedRows, Row
from tsetlinkit._tables.layout import Extent, GridTable, Start, find_start
from tsetlinkit._tables.numbers import parse_number
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.source import (
    BYTES_PER_CELL,
    LONE_CR,
    MAX_FILE_COLUMNS,
    MAX_ROW_CHARACTERS,
    Source,
    check_row_length,
    check_width,
    find_encoding,
    whole_lines,
    widened,
)

_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?=\n)', re.IGNORECASE)
_QUOTED_ROW_NAME = re.compile(r'(?m)^".*"\n"')
_CELL_END = re.compile(rb"[,;\t|\n]|(?<=[0-9]) (?=[-0-9])")
_SAMPLE_BYTES = 1 << 18
# In order of preference: commas turn up inside cells far more often than the others.
_CANDIDATES = "\t;|,"
_QUOTED = re.compile(r'(?<![^\t;|, \n])"(?:[^"]|"")*+"')
_QUOTED_WHOLE = re.compile(r'"[^\W\d][^\n,;]*+([,;]).*"\n".*\1')
_SAMPLE_LINES = 200
_NO_SEPARATOR = "\x1f"


class _OpenQuoteError(InputError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f"line {line} opens a quote that is not closed at the end of its cell. "
            'Close it, and write a quote inside a quoted cell as "".'
        )


def memory_of_text(source: Source) -> float:
    """In bytes, to read it whole; estimated from the start of the file."""
    sample = source.head(_SAMPLE_BYTES)
    n_letters = len(sample.translate(None, b"0123456789+-.,;\t|\r\n \0"))
    memory = BYTES_PER_CELL * len(_CELL_END.findall(sample)) + n_letters
    return memory * source.size / len(sample)


class Delimited:
    """A text whose encoding, separator and quoting are settled once, for all its blocks."""

    def __init__(self, source: Source, options: Options, block_bytes: int, notes: list[str]):
        self._source, self._block_bytes = source, min(block_bytes, _SAMPLE_BYTES)
        self._encoding = options.encoding or find_encoding(source, notes)
        self._separator_line = ""
        if not (head := "".join(islice(self._lines(), _SAMPLE_LINES))):
            raise InputError("it is empty.")
        if declared := _SEPARATOR_LINE.match(head):
            self._separator_line, head = declared[0], head[declared.end() :]
        given = options.separator or (declared and declared[1])
        self._separator = given or _find_separator(head, options.decimal)
        width = max(line.count(self._separator) for line in head.split("\n"))
        self._block_bytes = widened(block_bytes, width)
        self._quotes_names = bool(_QUOTED_ROW_NAME.search(head))
        self._quoting: Any = csv.QUOTE_MINIMAL
        self._extents: dict[Start, Extent] = {}
        # The limit is shared by the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARACTERS))

    def table(self, options: Options, notes: list[str]) -> GridTable:
        """Starts again if the quotes turn out to be characters like any other."""
        # Among commas, one more cell in every row may as well come from a decimal comma.
        row_names = self._quotes_names or self._separator != ","
        try:
            start = find_start(self._grids(), options, row_names, {})
            if start not in self._extents:
                self._extents[start] = Extent(start, self._grids(), self._grids)
        except _OpenQuoteError:
            if self._quoting == csv.QUOTE_NONE or not self._is_bare_tsv():
                raise
            self._quoting = csv.QUOTE_NONE
            return self.table(options, notes)
        if start.has_row_names and not self._quotes_names:
            notes.append(
                "the header is one cell short, so the first column was left out as row names, as "
                "R writes them. If a name is missing instead, add it."
            )
        return GridTable(self._extents[start], options, notes)

    def _grids(self) -> Iterator[Grid]:
        rest, line = "", 1
        for piece in self._pieces():
            if self._separator == " ":
                piece = "\n".join(map(str.strip, piece.replace("\t", " ").split("\n")))
            text = rest + piece
            grid, n_lines = self._split(text, line)
            if grid.rows:
                if (width := max(grid.lengths())) > MAX_FILE_COLUMNS:
                    check_width(width, grid.place(list(map(len, grid.rows)).index(width)))
                yield replace(grid, favours_point=self._separator in (",", " ", _NO_SEPARATOR))
            # What is left is a row whose quoted cell goes on in the next piece.
            rest = text.split("\n", n_lines)[-1] if n_lines < text.count("\n") else ""
            line += n_lines
            check_row_length(len(rest), line)
        if rest:
            raise _OpenQuoteError(line)

    def _pieces(self) -> Iterator[str]:
        for at, piece in enumerate(whole_lines(self._source, self._encoding, self._block_bytes)):
            yield piece if at else piece.removeprefix(self._separator_line)

    def _lines(self) -> Iterator[str]:
        return (line for piece in self._pieces() for line in io.StringIO(piece.replace("\r", "")))

    def _is_bare_tsv(self) -> bool:
        """Many programs write TSV with no quoting."""
        if self._separator != "\t" or '"' in next(self._lines()):
            return False
        return len({line.count("\t") for line in self._lines() if line.strip()}) == 1

    def _split(self, text: str, first_line: int) -> tuple[Grid, int]:
        """The complete rows, and the number of lines that they take."""
        separator, edge = self._separator, re.escape(self._separator) + r"\r\n"
        if self._quoting != csv.QUOTE_NONE:
            cell, start, end = r'"[^"]*+(?:""[^"]*+)*+(?:"|\Z)', f"(?<![^{edge}])", f"(?![^{edge}])"
            # The csv module takes no blanks around a quoted cell.
            if separator != " " and not re.fullmatch(f'(?:[^"]*+{start}{cell}{end})*+[^"]*', text):
                text = re.sub(f"{start} *+({cell}) *+{end}", r"\1", text)
            is_aligned = separator == " " and "  " in text
            if not is_aligned and (packed := PackedRows.of(text.replace("\r", ""), separator)):
                return Grid(packed, range(first_line, first_line + len(packed))), len(packed)
        dialect = {"delimiter": separator, "quoting": self._quoting, "strict": True}
        reader = csv.reader(io.StringIO(text), skipinitialspace=separator == " ", **dialect)
        rows: list[Row] = []
        lines = [first_line]
        try:
            for row in reader:
                rows.append(tuple(row))
                lines.append(first_line + reader.line_num)
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _OpenQuoteError(lines[-1]) from error
        if LONE_CR in text:
            rows = [tuple(cell.replace(LONE_CR, "\r") for cell in row) for row in rows]
        return Grid(rows, lines[:-1]), lines[-1] - first_line


def _find_separator(text: str, decimal: str | None) -> str:
    """From the first lines. A space stands for any run of blanks."""
    head = _QUOTED.sub('""', text).strip("\n")
    lines = [line for line in head.split("\n") if line.strip()] or [""]
    if re.fullmatch('""( +"")+', lines[0]):  # as R's write.table begins
        return " "
    best = max(_CANDIDATES, key=lambda candidate: _lines_that_agree(lines, candidate))
    if best == "," and "," in head and _is_column_of_numbers(lines, decimal):
        if decimal is None and head.startswith(lines[0] + "\n\n"):
            raise InputError(
                f"{shown(lines[1])} may be one number under a name, or two under a title. "
                'Give decimal="," (--decimal ,) or separator="," (--separator ,).'
            )
        return _NO_SEPARATOR
    last_block = head.rpartition("\n\n")[2].split("\n")
    is_in_most = sum(best in line for line in lines) > len(lines) / 2
    if best in lines[0] or is_in_most or _lines_that_agree(last_block, best) == len(last_block) > 1:
        return best
    if _QUOTED_WHOLE.match(text):
        raise InputError(
            "whole lines are in quotes, as when a spreadsheet saves a table that it did not "
            'split. Split it there or, if it is one column, give separator="," (--separator ,).'
        )
    return " " if _is_spaced(lines) else _NO_SEPARATOR


def _lines_that_agree(lines: list[str], separator: str) -> int:
    counts = Counter(line.count(separator) for line in lines if separator in line)
    return max(counts.values(), default=0)


def _is_column_of_numbers(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas are decimal or thousands marks, as under a lone name."""
    if "," in lines[0] and not (decimal == "," and parse_number(tidy(lines[0]))):
        return False
    cells = [tidy(line) for line in lines[1:]]
    return all(parse_number(cell) or cell.lower() in MISSING_IN_NUMBERS for cell in cells)


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate columns rather than the words of one text column."""
    rows = [line.split() for line in lines if not line.startswith("#")]
    have_units = [bool((one := parse_number(tidy(line))) and one.unit) for line in lines[1:]]
    if not rows or len(rows[0]) < 2 or set(have_units) == {True}:  # 12 kg is one cell
        return False
    width = len(rows[0]) + (set(map(len, rows[1:])) == {len(rows[0]) + 1})  # with row names
    same_width = [row for row in rows if len(row) == width]
    cells = [cell for row in same_width[1:] or same_width for cell in row]
    numbers = sum(parse_number(cell) is not None for cell in cells)
    if len(same_width) == len(rows):
        return numbers >= len(cells) / len(rows[0]) * 0.8
    return len(same_width) > len(rows) / 2 and numbers > len(cells) / 2
