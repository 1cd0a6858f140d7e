"""Reading a table whole."""

import os
from collections.abc import Iterable, Mapping

import pandas as pd

from tsetlinkit._tables.delimited import Delimited, TextFindings, chunked_text, memory_of_text
from tsetlinkit._tables.formats import format_of
from tsetlinkit._tables.grid import joined
from tsetlinkit._tables.grid_table import whole_grid
from tsetlinkit._tables.limits import BYTES_PER_CELL, check_fits_whole
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.source import BLOCK_BYTES, Source
from tsetlinkit._tables.stored import ChunkedParquet
from tsetlinkit._tables.typed_chunks import TableFile, TypedChunks
from tsetlinkit._tables.workbook import read_sheet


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
    """Read delimited text (also gzip), an xlsx workbook or a parquet file.

    The format, and every option left at None, is worked out from the content. Where the content
    can be read in two ways, the error names the place and the option that settles it.

    Parameters
    ----------
    source
        A path, or "-" for standard input.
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
    with source.reporting() as notes:
        file_format = format_of(source)
        table: TableFile
        if file_format == "workbook":
            table = whole_grid(read_sheet(source.content(), options.sheet), options, False, notes)
        elif file_format == "parquet":
            table = parquet = ChunkedParquet(source, options, BLOCK_BYTES)
            check_fits_whole(parquet.memory)
        elif len(source.head(BLOCK_BYTES)[0]) < BLOCK_BYTES:
            text = Delimited(source, options, BLOCK_BYTES, notes)
            table = whole_grid(text.first_pass(joined), options, text.favours_point, notes)
        else:
            if options.columns is None:
                check_fits_whole(memory_of_text(source))
            table = chunked_text(source, options, BLOCK_BYTES, TextFindings(), notes)
            check_fits_whole(BYTES_PER_CELL * table.n_rows * len(table.selected))
        return _joined_chunks(TypedChunks(table, options, notes))


def _joined_chunks(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Texts can take far more memory than the file shows, so it is counted as the chunks come."""
    kept, memory = [], 0
    for chunk in chunks:
        kept.append(chunk)
        memory += chunk.memory_usage(deep=True).sum()
        check_fits_whole(memory)
    return pd.concat(kept, ignore_index=True)
