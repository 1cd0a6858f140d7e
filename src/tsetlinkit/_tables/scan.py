"""Reading a table in chunks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from tsetlinkit._base.memory import memory_limit
from tsetlinkit._tables.delimited import TextFindings, chunked_text, memory_of_text
from tsetlinkit._tables.formats import format_of
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.parquet import ParquetFile
from tsetlinkit._tables.read import read_whole
from tsetlinkit._tables.source import BLOCK_BYTES, Source
from tsetlinkit._tables.stored import ChunkedParquet
from tsetlinkit._tables.training import TrainingTable
from tsetlinkit._tables.typed_chunks import TableFile, TypedChunks

# Training on a frame takes several times the memory of reading it.
_MOST_TO_READ_WHOLE = 5e8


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
    """Open a CSV (also gzip) or parquet file that may be larger than memory.

    The arguments are those of `read_table`, and the chunks joined are the frame that it would
    give. The file is read several times and must not change meanwhile. A workbook and standard
    input are held in memory.

    Returns
    -------
    Scan
        Give it to a model's `fit`, `predict` or `score` in place of a frame. Nothing is read
        until then, so that is also when errors in the content are raised.
    """
    options = Options(separator, encoding, decimal, dates, header, sheet, types, columns, na_values)
    return Scan(Source(source), options)


def is_too_large(source: Source) -> bool:
    """Whether the command should scan the file rather than read it whole."""
    with source.reporting():
        file_format = format_of(source)
        if file_format == "workbook":
            return False
        if file_format == "parquet":
            memory = ParquetFile(source).memory()
        else:
            memory = memory_of_text(source)
    return memory > min(_MOST_TO_READ_WHOLE, memory_limit() / 8)


class Scan:
    """A table file that is read in chunks. `scan_table` makes one."""

    def __init__(self, source: Source, options: Options, chunk_bytes: int = BLOCK_BYTES) -> None:
        self._source, self._options, self._chunk_bytes = source, options, chunk_bytes
        self._findings = TextFindings()

    def __repr__(self) -> str:
        return f"<Scan of {self._source.name!r}>"

    @property
    def names(self) -> list[str]:
        """Of the columns."""
        table = self._table
        return (
            list(table) if isinstance(table, pd.DataFrame) else [one.name for one in table.selected]
        )

    @property
    def n_rows(self) -> int:
        return len(self._table) if isinstance(self._table, pd.DataFrame) else self._table.n_rows

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Frames in file order, indexed by data row. A column has one dtype in all of them."""
        if isinstance(self._table, pd.DataFrame):
            yield self._table.copy()
            return
        typed = self._typed
        with self._source.reporting():
            yield from typed

    def _narrowed(
        self,
        *,
        types: Mapping[str, str] | None = None,
        columns: Iterable[str] | None = None,
        training: TrainingTable | None = None,
    ) -> "Scan":
        """The same file with these options replaced; None keeps the present one."""
        given = {"types": types, "columns": columns, "training": training}
        changes: dict[str, Any] = {
            name: value for name, value in given.items() if value is not None
        }
        scan = Scan(self._source, replace(self._options, **changes), self._chunk_bytes)
        scan._findings = self._findings
        return scan

    @cached_property
    def _table(self) -> TableFile | pd.DataFrame:
        source, options, size = self._source, self._options, self._chunk_bytes
        with source.reporting() as notes:
            file_format = format_of(source)
            if file_format == "parquet":
                return ChunkedParquet(source, options, size)
            if file_format == "text":
                return chunked_text(source, options, size, self._findings, notes)
        return read_whole(source, options)

    @cached_property
    def _typed(self) -> TypedChunks:
        table = self._table
        with self._source.reporting() as notes:
            return TypedChunks(table, self._options, notes)
