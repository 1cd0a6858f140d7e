"""Splitting CSV and its relatives into cells, a block at a time."""

import csv
import io
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.decoding import decoded, find_encoding, is_fenced, unfenced, whole_lines
from tsetlinkit._tables.forms import Summary
from tsetlinkit._tables.grid import Grid, PackedRows, Row
from tsetlinkit._tables.grid_table import GridTable
from tsetlinkit._tables.layout import Extent, Start, find_start
from tsetlinkit._tables.limits import (
    BYTES_PER_CELL,
    MAX_FILE_COLUMNS,
    MAX_ROW_CHARACTERS,
    check_row_length,
    check_width,
)
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.separators import SAMPLE_LINES, find_separator
from tsetlinkit._tables.source import BLOCK_BYTES, Source, widened

_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?=\n)', re.IGNORECASE)
_OTHER_FORMAT = re.compile(r'\s*(?:(?P<JSON>(?:\[\s*)?\{\s*"|\[\s*\[)|<(?i:\?xml|!doctype|html))')
_QUOTED_WHOLE = re.compile(r'"[^\W\d][^\n,;]*+([,;]).*"\n".*\1')
_NO_SEPARATOR = "\x1f"

_Result = TypeVar("_Result")


class _OpenQuoteError(InputError):
    pass


class Delimited:
    """A text whose encoding, separator and quoting are settled once, for all its blocks."""

    def __init__(self, source: Source, options: Options, block_bytes: int, notes: list[str]):
        self._source, self._block_bytes = source, block_bytes
        self._encoding = options.encoding or find_encoding(source, block_bytes, notes)
        self._fenced, self._separator_line = False, ""
        self._fenced = is_fenced(self._pieces())
        separator = options.separator
        if declared := _SEPARATOR_LINE.match(next(self._pieces(), "")):
            separator, self._separator_line = separator or declared[1], declared[0]
        head = self._head()
        self._separator = separator or _separator_of(head, options.decimal)
        width = max(line.count(self._separator) for line in head.split("\n"))
        self._block_bytes = widened(block_bytes, width)
        # The format makes the point in a number like 1.234 a decimal point, unless cells disagree.
        self.favours_point = self._separator in (",", " ", _NO_SEPARATOR)
        self._quoting: Literal["strict", "none", "padded"] = "strict"
        # Blanks after a separator belong to a padded category, unless they align the file.
        before_quote = re.compile(rf'(^|{re.escape(self._separator)}) +"', re.MULTILINE)
        self._aligned = (
            not options.training.has_padding
            or self._separator == " "
            or any(map(before_quote.search, self._pieces()))
        )
        # The limit is shared by the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARACTERS))

    def first_pass(self, consume: Callable[[Iterator[Grid]], _Result]) -> _Result:
        """Starts again, more leniently, if the quotes turn out not to follow the standard."""
        try:
            return consume(self.grids())
        except _OpenQuoteError:
            if self._quoting != "strict":
                raise
        self._quoting, self._aligned = "none" if self._is_bare_tsv() else "padded", True
        return consume(self.grids())

    def grids(self) -> Iterator[Grid]:
        rest, line = "", 1
        for piece in self._pieces():
            if self._separator == " ":
                piece = "\n".join(map(str.strip, piece.replace("\t", " ").split("\n")))
            text = rest + piece
            grid, n_lines = self._split(text, line)
            if grid.rows:
                if (width := max(grid.lengths())) > MAX_FILE_COLUMNS:
                    check_width(width, grid.place(list(map(len, grid.rows)).index(width)))
                yield grid
            # What is left is a row whose quoted cell goes on in the next piece.
            rest = text.split("\n", n_lines)[-1] if n_lines < text.count("\n") else ""
            line += n_lines
            check_row_length(len(rest), line)
        if rest:
            raise _open_quote(line)

    def _pieces(self) -> Iterator[str]:
        pieces = whole_lines(decoded(self._source.blocks(self._block_bytes), self._encoding))
        if self._fenced:
            pieces = whole_lines(unfenced(pieces))
        if self._separator_line:
            yield next(pieces).removeprefix(self._separator_line)
        yield from pieces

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
        indented = text.startswith(" ") or (
            " " in text and (f"{separator} " in text or "\n " in text)
        )
        if not indented and self._quoting != "none" and (packed := PackedRows.of(text, separator)):
            return Grid(packed, list(range(first_line, first_line + len(packed)))), len(packed)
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
        grid, n_lines = Grid(rows, []), 0
        try:
            for row in reader:
                rows.append(tuple(row))
                grid.lines.append(first_line + n_lines)
                n_lines = reader.line_num
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _open_quote(first_line + n_lines) from error
        return grid, n_lines


def _open_quote(line: int) -> InputError:
    return _OpenQuoteError(
        f"line {line} opens a quote that is not closed at the end of its cell. "
        'Close it, and write a quote inside a quoted cell as "".'
    )


def _separator_of(head: str, decimal: str | None) -> str:
    if other := _OTHER_FORMAT.match(head):
        name = "JSON" if other["JSON"] else "HTML or XML"
        raise InputError(f"this looks like {name}. Save the table as CSV, xlsx or parquet.")
    separator = find_separator(head, decimal) if head.strip() else None
    if separator is None and _QUOTED_WHOLE.match(head):
        raise InputError(
            "whole lines are in quotes, as when a spreadsheet saves a table that it did not "
            'split. Split it there or, if it is one column, give separator="," (--separator ,).'
        )
    return separator or _NO_SEPARATOR


@dataclass
class TextFindings:
    """What the passes over a file have found, so that a narrowed scan need not repeat them."""

    texts: dict[bool, Delimited] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    extents: dict[Hashable, Extent] = field(default_factory=dict)
    summaries: dict[Hashable, dict[Hashable, Summary]] = field(default_factory=dict)


def chunked_text(
    source: Source, options: Options, block_bytes: int, findings: TextFindings, notes: list[str]
) -> GridTable:
    padded = options.training.has_padding
    if padded not in findings.texts:
        findings.notes = []
        findings.texts[padded] = Delimited(source, options, block_bytes, findings.notes)
    notes += findings.notes
    text = findings.texts[padded]

    def measure(blocks: Iterator[Grid]) -> Start:
        start = find_start(text.grids(), options)
        if (padded, start) not in findings.extents:
            findings.extents[padded, start] = Extent(start, blocks)
        return start

    key = padded, text.first_pass(measure)
    table = GridTable(text.grids, findings.extents[key], options, text.favours_point, notes)
    table.summaries = findings.summaries.setdefault(key, {})
    return table


_CELL_END = re.compile(rb"[,;\t|\n]|(?<=[0-9]) (?=[-0-9])")
_SAMPLE_BYTES = 1 << 18


def memory_of_text(source: Source) -> float:
    """In bytes, to read it whole; estimated from the start of the file."""
    # A whole block, because gzip reads ahead, which blurs the ratio on less.
    head, n_heads = source.head(BLOCK_BYTES)
    sample = head[:_SAMPLE_BYTES]
    n_letters = len(sample.translate(None, b"0123456789+-.,;\t|\r\n \0"))
    memory = BYTES_PER_CELL * len(_CELL_END.findall(sample)) + n_letters
    return memory * n_heads * len(head) / max(1, len(sample))
