"""Splitting CSV and its relatives into cells, a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables import limits
from tsetlinkit._tables.decoding import find_encoding, line_ends, whole_lines
from tsetlinkit._tables.grid import Grid, PackedRows, Row
from tsetlinkit._tables.grid_table import GridTable
from tsetlinkit._tables.layout import Extent, Start, find_start
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.separators import NO_SEPARATOR, SAMPLE_LINES, find_separator
from tsetlinkit._tables.source import Source

_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?=\n)', re.IGNORECASE)
_QUOTED_ROW_NAME = re.compile(r'(?m)^".*"\n"')
_CELL_END = re.compile(rb"[,;\t|\n]|(?<=[0-9]) (?=[-0-9])")
_SAMPLE_BYTES = 1 << 18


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
    memory = limits.BYTES_PER_CELL * len(_CELL_END.findall(sample)) + n_letters
    return memory * source.size / len(sample)


def _with_ends(grid: Grid, ends: Iterator[tuple[int, str]]) -> Grid:
    """With the file's own line breaks inside cells. `ends` has those of the lines still to come."""

    def restored(row: Row, line: int) -> Row:
        own = (end for at, end in ends if at >= line)
        return tuple(re.sub("\n", lambda _: next(own, "\n"), c) if "\n" in c else c for c in row)

    return replace(grid, rows=list(map(restored, grid.rows, grid.lines)))


class Delimited:
    """A text whose encoding, separator and quoting are settled once, for all its blocks."""

    def __init__(self, source: Source, options: Options, block_bytes: int, notes: list[str]):
        self._source, self._block_bytes = source, min(block_bytes, _SAMPLE_BYTES)
        self._encoding = options.encoding or find_encoding(source, notes)
        self._separator_line = ""
        self._keeps_line_ends = "raw" in (options.types or {}).values()
        if declared := _SEPARATOR_LINE.match(self._head()):
            self._separator_line = declared[0]
        head, given = self._head(), options.separator or (declared and declared[1])
        self._separator = given or find_separator(head, options.decimal)
        width = max(line.count(self._separator) for line in head.split("\n"))
        self._block_bytes = limits.widened(block_bytes, width)
        self._quotes_names = bool(_QUOTED_ROW_NAME.search(head))
        self._quoting: Any = csv.QUOTE_MINIMAL
        self._extents: dict[Start, Extent] = {}
        # The limit is shared by the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_ROW_CHARACTERS))

    def table(self, options: Options, notes: list[str]) -> GridTable:
        """Starts again if the quotes turn out to be characters like any other."""
        # Among commas, one more cell in every row may as well come from a decimal comma.
        row_names = self._quotes_names or self._separator != ","
        try:
            start = find_start(self._grids(), options, row_names, {})
            if start not in self._extents:
                self._extents[start] = Extent(start, self._grids(), self._grids)
        except _OpenQuoteError:
            if not self._is_bare_tsv():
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
        if not self._keeps_line_ends:
            yield from self._split_grids()
            return
        with closing(line_ends(self._source, self._encoding)) as ends:
            numbered = enumerate(ends, 1)
            for grid in self._split_grids():
                yield grid if isinstance(grid.rows, PackedRows) else _with_ends(grid, numbered)

    def _split_grids(self) -> Iterator[Grid]:
        rest, line = "", 1
        for piece in self._pieces():
            if self._separator == " ":
                piece = "\n".join(map(str.strip, piece.replace("\t", " ").split("\n")))
            text = rest + piece
            grid, n_lines = self._split(text, line)
            if grid.rows:
                if (width := max(grid.lengths())) > limits.MAX_FILE_COLUMNS:
                    limits.check_width(width, grid.place(list(map(len, grid.rows)).index(width)))
                yield replace(grid, favours_point=self._separator in (",", " ", NO_SEPARATOR))
            # What is left is a row whose quoted cell goes on in the next piece.
            rest = text.split("\n", n_lines)[-1] if n_lines < text.count("\n") else ""
            line += n_lines
            limits.check_row_length(len(rest), line)
        if rest:
            raise _OpenQuoteError(line)

    def _pieces(self) -> Iterator[str]:
        for at, piece in enumerate(whole_lines(self._source, self._encoding, self._block_bytes)):
            yield piece if at else piece.removeprefix(self._separator_line)

    def _head(self) -> str:
        head = ""
        for piece in self._pieces():
            head += piece
            if head.count("\n") >= SAMPLE_LINES and head.strip():
                break
        if not head.strip():
            raise InputError("it is empty.")
        return "\n".join(head.split("\n", SAMPLE_LINES)[:SAMPLE_LINES])

    def _is_bare_tsv(self) -> bool:
        """Many programs write TSV with no quoting."""
        if self._separator != "\t" or '"' in self._head().partition("\n")[0]:
            return False
        lines = (line for piece in self._pieces() for line in piece.split("\n") if line.strip())
        return len({line.count("\t") for line in lines}) == 1

    def _split(self, text: str, first_line: int) -> tuple[Grid, int]:
        """The complete rows, and the number of lines that they take."""
        separator, edge = self._separator, re.escape(self._separator) + r"\n"
        if self._quoting != csv.QUOTE_NONE:
            if (
                '"' in text
                and separator != " "
                and re.search(rf'[{edge}] +"|" +[{edge}]', "\n" + text)
            ):
                text = re.sub(rf'(?<![^{edge}]) *+("(?:[^"]|"")*+") *+(?![^{edge}])', r"\1", text)
            is_aligned = separator == " " and "  " in text
            if not is_aligned and (packed := PackedRows.of(text, separator)):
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
        return Grid(rows, lines[:-1]), lines[-1] - first_line
