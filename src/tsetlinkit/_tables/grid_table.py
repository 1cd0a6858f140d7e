"""The columns of a text or a sheet."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from tsetlinkit._base.errors import listed
from tsetlinkit._tables.cells import RawColumn
from tsetlinkit._tables.forms import Summary
from tsetlinkit._tables.grid import Grid, PackedRows
from tsetlinkit._tables.layout import Extent, Totals, find_start
from tsetlinkit._tables.options import Options
from tsetlinkit._tables.plain_numbers import plain_numbers
from tsetlinkit._tables.selection import Selected, select
from tsetlinkit._tables.typed_chunks import Block


def whole_grid(grid: Grid, options: Options, favours_point: bool, notes: list[str]) -> "GridTable":
    extent = Extent(find_start([grid], options), [grid])
    return GridTable(lambda: [grid], extent, options, favours_point, notes)


class GridTable:
    """The columns that the options ask for, in a table of known extent."""

    stores_types = False

    def __init__(
        self,
        grids: Callable[[], Iterable[Grid]],
        extent: Extent,
        options: Options,
        favours_point: bool,
        notes: list[str],
    ) -> None:
        self._grids, self._extent, self.favours_point = grids, extent, favours_point
        self.n_rows = extent.n_rows
        self.summaries: dict[Hashable, Summary] = {}
        self._only_block: Block = {}
        wanted = options.wanted
        names = _names(extent, wanted)
        if extent.header is None:
            names = options.training.placed(names, wanted, notes)
        self.headerless_width = len(names) if extent.header is None else 0
        self.selected = select(names, options)
        if extent.header and options.columns is None:
            unnamed = [name for name, position, _ in self.selected if not extent.header[position]]
            if unnamed:
                notes.append(
                    f"columns without a name were named {listed(unnamed)}. "
                    "Remove any that only numbers the rows."
                )

    def is_cells(self, column: Selected) -> bool:
        return True

    def blocks(self, selected: Sequence[Selected]) -> Iterator[Block]:
        for body in self._bodies():
            block = _columns(body, selected)
            if len(body.rows) == self.n_rows:
                self._only_block = block
            yield block

    def typed_blocks(
        self, selected: Sequence[Selected], convert: Callable[[Block], Block]
    ) -> Iterator[Block]:
        totals, n_left = Totals(), self.n_rows
        for body in self._bodies():
            # What the first pass parsed serves again, unless it kept only examples of a text.
            kept = {
                name: column
                for name, _, declared in selected
                if (column := self._only_block.get(name))
                and (column.floats is None or declared != "text")
            }
            block = kept | _columns(body, [one for one in selected if one.name not in kept])
            arrays = convert({one.name: block[one.name] for one in selected})
            totals.add(body, arrays)
            n_left -= len(body.rows)
            if not n_left:
                totals.refuse(self._bodies())
            yield arrays

    def _bodies(self) -> Iterator[Grid]:
        return (body for body in map(self._extent.body, self._grids()) if body.rows)


def _columns(body: Grid, selected: Sequence[Selected]) -> Block:
    rows, columns = body.rows, {}
    cells = list(zip(*rows, strict=True)) if selected and not isinstance(rows, PackedRows) else []
    for name, at, declared in selected:
        stored = body.stored_numbers.get(at, ())
        lines = rows.column(at) if isinstance(rows, PackedRows) else _as_lines(cells[at])
        column = None
        if lines and declared in (None, "number") and not stored:
            column = plain_numbers(lines, body.place)
        if column is None:
            texts = cells[at] if cells else lines.decode().split("\n")[:-1]
            column = RawColumn.of(texts, body.place, stored)
        columns[name] = column
    return columns


def _as_lines(cells: Sequence[str]) -> bytes:
    """Empty if a cell has a line break of its own."""
    text = "\n".join(cells) + "\n"
    return text.encode() if text.count("\n") == len(cells) else b""


def _names(extent: Extent, wanted: set[str]) -> dict[int, str]:
    """Names by position, without the empty columns that stray separators leave."""
    given = extent.header or ("",) * extent.width
    names = {position: name or f"x{position}" for position, name in enumerate(given)}
    for position in sorted(extent.empty_columns, reverse=True):
        if names[position] not in wanted:
            del names[position]
        elif extent.header is None:
            break
    taken = set(given)
    for position, name in names.items():
        while not given[position] and name in taken:
            name = names[position] = name + "_"
    return names
