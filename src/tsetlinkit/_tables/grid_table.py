"""The columns of a text or a sheet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from tsetlinkit._base.errors import listed
from tsetlinkit._tables.cells import RawColumn
from tsetlinkit._tables.grid import Grid, PackedRows
from tsetlinkit._tables.layout import Extent, without_totals
from tsetlinkit._tables.limits import BYTES_PER_CELL, check_fits_whole
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.plain_numbers import plain_numbers
from tsetlinkit._tables.selection import Selected, select
from tsetlinkit._tables.typed_chunks import Block, TableFile


class GridTable(TableFile):
    def __init__(self, extent: Extent, options: Options, notes: list[str]) -> None:
        self._extent, self._is_whole = extent, options.is_whole
        self.n_rows, self.summaries = extent.n_rows, extent.summaries
        self.favours_point = extent.ending.favours_point
        self._kept: list[Block] = []
        names = extent.names(options.wanted)
        if extent.header is None:
            names = options.training.placed(names, options.wanted, notes)
        self.headerless_width = len(names) if extent.header is None else 0
        self.selected = select(names, options)
        check_fits_whole(options.is_whole * BYTES_PER_CELL * self.n_rows * len(self.selected))
        header = extent.header if options.columns is None else None
        if unnamed := [name for name, at, _ in self.selected if header and not header[at]]:
            notes.append(
                f"columns without a name were named {listed(unnamed)}. "
                "Remove any that only numbers the rows."
            )

    def blocks(self, selected: Sequence[Selected]) -> Iterator[Block]:
        """What the first pass has parsed serves again, if it takes little room."""
        earlier, self._kept = self._kept, []
        keeps = self._is_whole and not earlier
        texts = {one.name for one in selected if one.declared_type == "text"}
        for body in self._extent.bodies():
            kept = earlier.pop(0).items() if earlier else ()
            # Of plain numbers, only examples of the text were kept.
            block = {name: one for name, one in kept if one.floats is None or name not in texts}
            block |= _columns(body, [one for one in selected if one.name not in block])
            yield {one.name: block[one.name] for one in selected}
            if len(body.rows) == self.n_rows:
                self._kept = [block]
            elif keeps:
                few = (item for item in block.items() if 10 * len(item[1].values) < len(body.rows))
                self._kept.append({n: _compact(c) for n, c in few if c.floats is None})

    def checked(self, typed: Iterator[Block]) -> Iterator[Block]:
        return without_totals(typed, self._extent)


def _compact(column: RawColumn) -> RawColumn:
    codes = column.codes.astype(np.min_scalar_type(len(column.values)))
    return replace(column, codes=codes, place_of_row=None, parsed={})


def _columns(body: Grid, selected: Sequence[Selected]) -> Block:
    rows, block = body.rows, {}
    cells = list(zip(*rows, strict=True)) if selected and not isinstance(rows, PackedRows) else []
    for name, at, declared in selected:
        lines = "\n".join([*cells[at], ""]).encode() if cells else cast(PackedRows, rows).column(at)
        stored, column = body.stored_numbers.get(at, ()), None
        # A cell with a line break of its own is no plain number.
        if declared in (None, "number") and not stored and lines.count(b"\n") == len(rows):
            bare = re.sub(rb"\n +", b"\n", lines.lstrip(b" ")) if b" " in lines else lines
            column = plain_numbers(bare, body.place)
        if column is None:
            texts = cells[at] if cells else lines.decode().split("\n")[:-1]
            column = RawColumn.of(texts, body.place, stored)
        block[name] = column
    return block
