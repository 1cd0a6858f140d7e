"""Reading a table, whole or in chunks.

A `Source` gives the bytes. The module of its format makes a `TableFile` of them, which gives blocks
of cells. `TypedChunks` settles each column's type in one pass, and makes frames in the next.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.limits import memory_limit
from tsetlinkit._tables.delimited import Delimited, memory_of_text
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.source import BLOCK_BYTES, Source, check_fits_whole, format_of
from tsetlinkit._tables.typed_chunks import TableFile, TypedChunks
from tsetlinkit._tables.typed_formats import StoredTable, load, open_parquet
from tsetlinkit._tables.workbook import read_sheet

# Training on a frame takes several times the memory of reading it.
_MOST_TO_READ_WHOLE = 5e8


def read_table(
    source: str | os.PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    types: Mapping[str, str] | None = None,
    columns: Iterable[str] | None = None,
    na_values: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, or a parquet, Feather, ORC, JSON, Stata or SAS file.

    The format, and every option left at None, is worked out from the content. Where the content
    can be read in two ways, the error names the place and the option that settles it.

    Parameters
    ----------
    source
        A file, which may be packed by gzip, bz2, xz or zip; a folder of parquet files; or "-" for
        standard input.
    separator
        One character, "tab" or "space".
    encoding
        The name of a Python codec, such as "cp1252".
    decimal
        The decimal mark, "." or ",".
    dates
        The order in a date such as 01/02/03: "dmy", "mdy" or "ymd".
    header
        Whether the table begins with column names. If not, they are x0, x1, ...
    sheet
        The name of a sheet of the workbook.
    types
        "number", "text", "boolean", "date" or "duration" by column name, in place of the type that
        the cells show. "verbatim" is text whose spellings are not merged, and "raw" is text exactly
        as it was written, in which only an empty cell is missing.
    columns
        The columns to read, in this order. All others are ignored.
    na_values
        Further words that stand for an empty cell, such as ["Unknown"].

    Returns
    -------
    pandas.DataFrame
        Rows in file order. Numbers are int64 or float64, Booleans are bool ("boolean" if some are
        missing), dates are datetime64[us], durations and times of day are timedelta64[us], and text
        is "string". Its `attrs` note how each column was written, which a model that is trained on
        it keeps.

    Raises
    ------
    InputError
        If an option or the content is invalid or ambiguous.
    """
    options = Options(separator, encoding, decimal, dates, header, sheet, types, columns, na_values)
    return read_whole(Source(source), options)


def scan_table(
    source: str | os.PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    types: Mapping[str, str] | None = None,
    columns: Iterable[str] | None = None,
    na_values: Iterable[str] | None = None,
) -> "Scan":
    """Open a CSV or parquet file, or a folder of parquet files, that may be larger than memory.

    The arguments are those of `read_table`, and the chunks joined are the frame that it would
    give. The file is read several times and must not change meanwhile. Other formats and standard
    input are held in memory.

    Returns
    -------
    Scan
        Give it to a model's `fit`, `predict` or `score` in place of a frame. Nothing is read
        until then, so that is also when errors in the content are raised.
    """
    options = Options(separator, encoding, decimal, dates, header, sheet, types, columns, na_values)
    return Scan(Source(source), options)


def read_whole(source: Source, options: Options) -> pd.DataFrame:
    scan, memory = Scan(source, replace(options, is_whole=True), BLOCK_BYTES), 0
    parts: dict[str, Any] = {}
    for chunk in scan.chunks():
        # Texts can take far more memory than the file shows, so it is counted as the chunks come.
        with source.reporting():
            check_fits_whole(memory := memory + chunk.memory_usage(deep=True).sum())
        if len(chunk) == scan.n_rows:
            return chunk
        # Numbers go straight to their place, so that the table is never held twice.
        for name, column in chunk.items():
            if not isinstance(column.dtype, np.dtype):
                parts.setdefault(name, []).append(column)
                continue
            if name not in parts:
                parts[name] = np.empty(scan.n_rows, column.dtype)
            parts[name][chunk.index.start : chunk.index.stop] = column
    joined = {name: pd.concat(one) if type(one) is list else one for name, one in parts.items()}
    frame = pd.DataFrame(joined, pd.RangeIndex(scan.n_rows), copy=False)
    frame.attrs = chunk.attrs
    return frame


def is_too_large(source: Source, separator: str | None = None) -> bool:
    """Whether the command should scan the file rather than read it whole."""
    with source.reporting():
        if (file_format := format_of(source, separator)) not in ("text", "parquet"):
            return False
        memory = memory_of_text(source) if file_format == "text" else open_parquet(source).memory
    return memory > min(_MOST_TO_READ_WHOLE, memory_limit() / 8)


class Scan:
    """A table file that is read in chunks. `scan_table` makes one."""

    def __init__(self, source: Source, options: Options, chunk_bytes: int = BLOCK_BYTES) -> None:
        self._source, self._options, self._chunk_bytes = source, options, chunk_bytes
        # Shared with narrowed scans, which then need not repeat the passes over the file.
        self._opened: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<Scan of {self._source.name!r}>"

    @property
    def names(self) -> list[str]:
        """Of the columns."""
        return [one.name for one in self._table.selected]

    @property
    def n_rows(self) -> int:
        return self._table.n_rows

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Frames in file order, indexed by data row. A column has one dtype in all of them."""
        typed = self._typed
        with self._source.reporting():
            yield from typed

    def _narrowed(self, **changes: Any) -> "Scan":
        """The same file with other `types`, `columns` or `training`."""
        scan = Scan(self._source, replace(self._options, **changes), self._chunk_bytes)
        # JSON is checked against the model as it is read.
        is_checked = "JSON" in self._opened and "training" in changes
        scan._opened = {} if is_checked else self._opened
        return scan

    @cached_property
    def _table(self) -> TableFile:
        source, options, size, opened = self._source, self._options, self._chunk_bytes, self._opened
        with source.reporting() as notes:
            if (name := format_of(source, options.separator)) == "workbook":
                return read_sheet(source, options, notes)
            if name != "text":
                opened[name] = opened.get(name) or load(source, name, options, notes)
                return StoredTable(opened[name], options, size)
            if options.is_whole and options.columns is None:
                check_fits_whole(memory_of_text(source))
            opened[name] = opened.get(name) or Delimited(source, options, size, notes)
            return opened[name].table(options, notes)

    @cached_property
    def _typed(self) -> TypedChunks:
        table = self._table
        with self._source.reporting() as notes:
            return TypedChunks(table, self._options, notes)
