"""Parquet files, whose columns come with their types."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.notation import Notation
from tsetlinkit._tables.cells import RawColumn, as_text, tidy
from tsetlinkit._tables.forms import Summary
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.parquet import ParquetFile, pyarrow
from tsetlinkit._tables.selection import Selected, select
from tsetlinkit._tables.source import Source, widened
from tsetlinkit._tables.typed_chunks import Block


class ChunkedParquet:
    favours_point, headerless_width, stores_types = True, 0, True

    def __init__(self, source: Source, options: Options, block_bytes: int) -> None:
        self._file, self._options = ParquetFile(source), options
        names = {
            position: tidy(name)
            for position, name in enumerate(self._file.names)
            if not name.startswith("__index_level_")  # the unnamed index of a pandas frame
        }
        self.n_rows, self.selected = self._file.n_rows, select(names, options)
        if not self.selected:
            raise InputError("there are no columns.")
        self.summaries: dict[Hashable, Summary] = {}
        types = self._file.schema.types
        self._types = {one.name: types[one.position] for one in self.selected}
        self._kinds = {name: _kind(name, stored) for name, stored in self._types.items()}
        self.memory = self._file.memory(len(self.selected))
        """In bytes, to read it whole."""
        block_bytes = widened(block_bytes, len(self.selected))
        self._batch_rows = max(1, int(8 * block_bytes * self.n_rows / self.memory))

    def is_cells(self, column: Selected) -> bool:
        kind = self._kinds[column.name]
        return kind == "text" or column.declared_type not in (None, kind)

    def blocks(self, selected: Sequence[Selected]) -> Iterator[Block]:
        start = 0
        for batch in self._file.batches([one.position for one in selected], self._batch_rows):
            if length := len(batch[0]):
                yield {
                    one.name: self._column(one, stored, start)
                    for one, stored in zip(selected, batch, strict=True)
                }
            start += length

    def typed_blocks(
        self, selected: Sequence[Selected], convert: Callable[[Block], Block]
    ) -> Iterator[Block]:
        return map(convert, self.blocks(selected))

    def _column(self, one: Selected, stored: Any, start: int) -> Any:
        if self.is_cells(one):
            return _as_cells(one.name, stored, start, self._kinds[one.name] == "number")
        array = _as_stored(stored)
        if self._options.training.notations.get(one.name, Notation()).unit == "%":
            _check_fractions(one.name, array)
        dtype = self._wider_dtypes.get(one.name, array.dtype)
        return pd.array(array, dtype) if dtype == "boolean" else array.astype(dtype, copy=False)

    @cached_property
    def _wider_dtypes(self) -> dict[str, Any]:
        """Those of integers and Booleans depend on whether any row has a gap."""
        types, dtypes = pyarrow().types, {}
        stored = {one: _plain_type(self._types[one.name]) for one in self.selected}
        unsure = [
            one
            for one, own in stored.items()
            if not self.is_cells(one) and (types.is_integer(own) or types.is_boolean(own))
        ]
        positions = [one.position for one in unsure]
        for batch in self._file.batches(positions, self._batch_rows) if unsure else ():
            for one, array in zip(unsure, map(_as_stored, batch), strict=True):
                if array.dtype not in (np.dtype(np.int64), np.dtype(bool)):
                    dtypes[one.name] = array.dtype
        return dtypes


def _check_fractions(name: str, numbers: Any) -> None:
    if (abs(numbers) > 1).any():
        raise InputError(
            f"column {name!r} held percentages in training, so its numbers beyond 1 may be "
            "percentages or fractions. Store them as text with %, as in 12%."
        )


def _plain_type(stored_type: Any) -> Any:
    return stored_type.value_type if pyarrow().types.is_dictionary(stored_type) else stored_type


def _kind(name: str, stored_type: Any) -> str:
    arrow, stored_type = pyarrow(), _plain_type(stored_type)

    def is_any(*kinds: str) -> bool:
        return any(getattr(arrow.types, f"is_{kind}")(stored_type) for kind in kinds)

    if is_any("boolean"):
        return "boolean"
    if is_any("integer", "floating", "decimal", "null"):
        return "number"
    if is_any("date", "timestamp"):
        return "date"
    if is_any("string", "large_string", "string_view", "temporal"):
        return "text"
    raise InputError(
        f"column {name!r} holds {str(stored_type)!r}, not numbers, text, dates or Booleans. "
        "Remove it, or name the others with columns=[...]."
    )


def _as_cells(name: str, stored: Any, start: int, are_numbers: bool) -> RawColumn:
    types = pyarrow().types
    if types.is_string(stored.type) or types.is_integer(stored.type):
        stored = stored.dictionary_encode()
    indices = np.arange(len(stored))
    if types.is_dictionary(stored.type):
        # Each value that is used becomes a Python object once. -1 stands for a gap.
        codes = stored.indices.cast("int64").fill_null(-1).to_numpy()
        indices, used = pd.factorize(codes)
        stored = stored.dictionary.take(pyarrow().array(used, mask=used < 0))
    try:
        values = stored.to_pylist()
    except (ValueError, OverflowError, KeyError) as error:
        raise InputError(f"column {name!r} holds a date out of range. Store it as text.") from error
    # Only NaN differs from itself.
    texts = [as_text(value).replace("\0", "") if value == value else "" for value in values]
    # Through the indices, because comparing a long text once for every row can take hours.
    indices, used = pd.factorize(indices)
    cells = np.array(texts, dtype=object)[used]
    column = RawColumn.of(
        cells, lambda row: f"row {start + row + 1}", {*texts} if are_numbers else ()
    )
    codes = column.codes[indices]
    return replace(column, codes=codes, counts=np.bincount(codes))


def _as_stored(stored: Any) -> Any:
    arrow = pyarrow()
    stored = arrow.chunked_array([stored.cast(_plain_type(stored.type))])
    if arrow.types.is_boolean(stored.type):
        return pd.array(stored.to_pylist(), "boolean") if stored.null_count else stored.to_numpy()
    if arrow.types.is_date(stored.type) or arrow.types.is_timestamp(stored.type):
        zone = getattr(stored.type, "tz", None)
        return stored.cast(arrow.timestamp("us", zone), safe=False).to_pandas().array
    if arrow.types.is_decimal(stored.type):
        # Through text, because Arrow's own cast does not always give the nearest float.
        stored = stored.cast(arrow.string())
    if arrow.types.is_integer(stored.type) and not stored.null_count:
        integers = stored.to_numpy()
        if integers.max(initial=0) <= np.iinfo(np.int64).max:
            return integers.astype(np.int64)
    return stored.cast(arrow.float64(), safe=False).to_numpy()
