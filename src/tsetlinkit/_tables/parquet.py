"""The batches of a parquet file, as pyarrow gives them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.extras import require
from tsetlinkit._tables.limits import BYTES_PER_CELL, check_width
from tsetlinkit._tables.source import Source

_DAMAGED = "the parquet data is damaged or cut short. Copy it again."
# Without a buffer, pyarrow reads a column's whole share of a row group at once.
_BUFFER_BYTES = 1 << 16


class ParquetFile:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._unpacked = source.content() if source.is_gzip else None
        with self._opened() as file:
            self.schema, metadata = file.schema_arrow, file.metadata
            self.names: list[str] = self.schema.names
            check_width(len(self.names), "it")
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
            self.n_rows: int = sum(group.num_rows for group in groups)
            self._unpacked_size: int = sum(group.total_byte_size for group in groups)
            self._categorical = _categorical_columns(file, groups, self.schema)
        if self.n_rows <= 0:
            raise InputError("there are no rows.")

    def memory(self, n_columns: int | None = None) -> float:
        """In bytes, to hold the chunks of so many columns, or of all, and to join them."""
        width = max(1, len(self.names))
        of_all = max(BYTES_PER_CELL * self.n_rows * width, 2 * self._unpacked_size)
        return of_all * (n_columns or width) / width

    def batches(self, positions: Sequence[int], n_rows: int) -> Iterator[list[Any]]:
        """These columns, at most so many rows at a time."""
        names, n_left = [self.names[position] for position in positions], self.n_rows
        with self._opened(read_dictionary=self._categorical) as file:
            for batch in file.iter_batches(n_rows, columns=names, use_threads=False):
                self._source.check_unchanged()
                batch.validate(full=True)
                n_left -= batch.num_rows
                if n_left < 0:
                    break
                if batch.num_rows:
                    yield [batch.column(name) for name in names]
        if n_left:
            raise InputError(_DAMAGED)

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        arrow = pyarrow()
        parquet = require("pyarrow.parquet", extra="parquet", purpose="Reading parquet")
        with self._source.open() as stored:
            content = stored if self._unpacked is None else arrow.BufferReader(self._unpacked)
            try:
                yield parquet.ParquetFile(
                    content, buffer_size=_BUFFER_BYTES, pre_buffer=False, **options
                )
            except InputError:
                raise
            except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
                raise InputError(_DAMAGED) from error


def pyarrow() -> Any:
    return require("pyarrow", extra="parquet", purpose="Reading parquet")


def _categorical_columns(file: Any, groups: Sequence[Any], schema: Any) -> list[str]:
    """Text that is stored as codes stays so: a few bytes can stand for many long texts."""
    types = pyarrow().types
    names = {
        field.name
        for field in schema
        if types.is_string(field.type) or types.is_large_string(field.type)
    }
    texts = sorted(names)
    leaves = [at for at in range(len(file.schema)) if file.schema.column(at).path in names]
    for at, group in enumerate(groups if names else ()):
        if group.num_rows <= 0:
            continue
        # On a damaged description, `group.column` aborts the process, but reading a row raises.
        next(file.iter_batches(1, row_groups=[at], columns=texts, use_threads=False), None)
        for chunk in map(group.column, leaves):
            is_small = chunk.total_uncompressed_size <= (1 << 24) + 3 * group.num_rows
            if not is_small or not chunk.has_dictionary_page or "DELTA" in str(chunk.encodings):
                names.discard(chunk.path_in_schema)
    return sorted(names)
