"""Splitting CSV and its relatives into cells."""

import csv
import io
import re

from tsetlinkit._base.errors import InputError
from tsetlinkit._tables.grid import Grid
from tsetlinkit._tables.separators import find_separator

_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?=\n)', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\s*?```\w*(\n.*\n)```\s*", re.DOTALL)
_OTHER_FORMAT = re.compile(r'\s*(?:(?P<JSON>(?:\[\s*)?\{\s*"|\[\s*\[)|<(?i:\?xml|!doctype|html))')
_QUOTED_WHOLE = re.compile(r'"[^\W\d][^\n,;]*+([,;]).*"\n".*\1')
_NO_SEPARATOR = "\x1f"


def split_text(text: str, separator: str | None, decimal: str | None, *, padded: bool) -> Grid:
    """With `padded`, cells keep their leading blanks unless those serve to align the file."""
    # Lines that are no part of the table are emptied, not removed, to keep the numbering.
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
    if declared := _SEPARATOR_LINE.match(text):
        separator = separator or declared[1]
        text = text[declared.end() :]
    if not text.strip():
        raise InputError("it is empty.")
    if separator is None and (other := _OTHER_FORMAT.match(text)):
        name = "JSON" if other["JSON"] else "HTML or XML"
        raise InputError(f"this looks like {name}. Save the table as CSV, xlsx or parquet.")
    last_line_end = text.find("\n", len(text.rstrip()))
    text = text[:last_line_end] if last_line_end >= 0 else text

    separator = separator or find_separator(text, decimal)
    if separator is None and _QUOTED_WHOLE.match(text):
        raise InputError(
            "whole lines are in quotes, as when a spreadsheet saves a table that it did not "
            'split. Split it there or, if it is one column, give separator="," (--separator ,).'
        )
    separator = separator or _NO_SEPARATOR
    if separator == " ":
        text = "\n".join(line.strip() for line in text.replace("\t", " ").split("\n"))
    # The limit is shared by the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    aligned = (
        not padded
        or separator == " "
        or bool(re.search(rf'(^|{re.escape(separator)}) +"', text, re.M))
    )
    grid = _split_leniently(text, separator, aligned=aligned)
    grid.favours_point = separator in (",", " ", _NO_SEPARATOR)
    return grid


def _split_leniently(text: str, separator: str, *, aligned: bool) -> Grid:
    try:
        return _split(text, separator, aligned=aligned)
    except InputError:
        # Many programs write TSV with no quoting, so that a quote is a character like any other.
        tabs = {line.count("\t") for line in text.split("\n") if line.strip()}
        if separator == "\t" and len(tabs) == 1 and '"' not in text.partition("\n")[0]:
            return _split(text, separator, quoted=False)
    edge = re.escape(separator) + r"\n"
    padded = rf'(?<![^{edge}]) *("(?:[^"]|"")*+") *(?![^{edge}])'
    return _split(re.sub(padded, r"\1", text), separator)


def _split(text: str, separator: str, *, quoted: bool = True, aligned: bool = True) -> Grid:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=aligned,
        strict=True,
    )
    grid, line = Grid([], []), 1
    # Equal cells share one string, which saves most of the memory and speeds up what follows.
    shared: dict[str, str] = {}
    try:
        for row in reader:
            grid.rows.append(tuple(map(shared.setdefault, row, row)))
            grid.lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} opens a quote that is not closed at the end of its cell. "
            'Close it, and write a quote inside a quoted cell as "".'
        ) from error
    return grid
