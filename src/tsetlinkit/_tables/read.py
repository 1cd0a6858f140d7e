"""Reading a table whole."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._tables.limits import BLOCK_BYTES, check_fits_whole
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.scan import Scan
from tsetlinkit._tables.source import Source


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
