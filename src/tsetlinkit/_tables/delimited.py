"""Splitting CSV and its relatives into cells, a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Literal

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables import limits
from tsetlinkit._tables.decoding import find_encoding, whole_lines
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


class Delimited:
    """A text whose encoding, separator and quoting are settled once, for all its blocks."""

    def __init__(self, source: Source, options: Options, block_bytes: int, notes: list[str]):
        self._source, self._block_bytes = source, min(block_bytes, _SAMPLE_BYTES)
        self._encoding = options.encoding or find_encoding(source, notes)
        self._separator_line = ""
        if declared := _SEPARATOR_LINE.match(self._head()):
            self._separator_line = declared[0]
        head, given = self._head(), options.separator or (declared and declared[1])
        self._separator = given or find_separator(head, options.decimal)
        width = max(line.count(self._separator) for line in head.split("\n"))
        self._block_bytes = limits.widened(block_bytes, width)
        self._quotes_names = bool(_QUOTED_ROW_NAME.search(head))
        self._quoting: Literal["strict", "none", "padded"] = "strict"
        # Blanks after a separator belong to a padded category, unless they align the file.
        before_quote = re.compile(rf'(^|{re.escape(self._separator)}) +"', re.MULTILINE)
        self._aligned = (
            not options.training.has_padding
            or self._separator == " "
            or any(map(before_quote.search, self._pieces()))
        )
        self._extents: dict[Start, Extent] = {}
        # The limit is shared by the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_ROW_CHARACTERS))

    def table(self, options: Options, notes: list[str], *, is_whole: bool) -> GridTable:
        """Starts again, more leniently, if the quotes turn out not to follow the standard."""
        # Among commas, one more cell in every row may as well come from a decimal comma.
        row_names = self._quotes_names or self._separator != ","
        try:
            start = find_start(self._grids(), options, may_have_row_names=row_names)
            if start not in self._extents:
                self._extents[start] = Extent(start, self._grids())
        except _OpenQuoteError:
            if self._quoting != "strict":
                raise
            self._quoting, self._aligned = "none" if self._is_bare_tsv() else "padded", True
            return self.table(options, notes, is_whole=is_whole)
        if start.has_row_names and not self._quotes_names:
            notes.append(
                "the header is one cell short, so the first column was left out as row names, as "
                "R writes them. If a name is missing instead, add it."
            )
        # The format makes the point in a number like 1.234 a decimal point, unless cells disagree.
        favours_point = self._separator in (",", " ", NO_SEPARATOR)
        return GridTable(self._grids, self._extents[start], options, notes, favours_point, is_whole)

    def _grids(self) -> Iterator[Grid]:
        rest, line = "", 1
        for piece in self._pieces():
            if self._separator == " ":
                piece = "\n".join(map(str.strip, piece.replace("\t", " ").split("\n")))
            text = rest + piece
            grid, n_lines = self._split(text, line)
            if grid.rows:
                if (width := max(grid.lengths())) > limits.MAX_FILE_COLUMNS:
                    limits.check_width(width, grid.place(list(map(len, grid.rows)).index(width)))
                yield grid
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
        """Many programs write TSV with no quoting, so that a quote is like any other character."""
        if self._separator != "\t" or '"' in self._head().partition("\n")[0]:
            return False
        lines = (line for piece in self._pieces() for line in piece.split("\n") if line.strip())
        return len({line.count("\t") for line in lines}) == 1

    def _split(self, text: str, first_line: int) -> tuple[Grid, int]:
        """The complete rows, and the number of lines that they take."""
        separator = self._separator
        indented = " " in text and (text[0] == " " or f"{separator} " in text or "\n " in text)
        if not indented and self._quoting != "none" and (packed := PackedRows.of(text, separator)):
            return Grid(packed, range(first_line, first_line + len(packed))), len(packed)
        if self._quoting == "padded":
            edge = re.escape(separator) + r"\n"
            text = re.sub(rf'(?<![^{edge}]) *+("(?:[^"]|"")*+") *+(?![^{edge}])', r"\1", text)
        reader = csv.reader(
            io.StringIO(text),
            delimiter=separator,
            quoting=csv.QUOTE_NONE if self._quoting == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=self._aligned,
            strict=True,
        )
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
