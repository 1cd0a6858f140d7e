"""Settling how each column of a file is read, from all its blocks, before any becomes a frame."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import pandas as pd

from tsetlinkit._base.errors import listed
from tsetlinkit._model.columns import Notation, as_attrs
from tsetlinkit._tables.cells import CellForm, FormCounts, Known
from tsetlinkit._tables.column_types import ColumnType, Spellings, Typer, converted
from tsetlinkit._tables.options import TEXT_TYPES, Options, Selected
from tsetlinkit._tables.records import ABSENT

Block = dict[str, Any]
"""By name, a RawColumn of cells or an array that came with its type."""


class TableFile(ABC):
    """What the typer needs of a file format."""

    n_rows: int
    selected: list[Selected]
    favours_point, headerless_width = True, 0
    with_types: Sequence[str] = ()
    """The columns that came with a type. Text in them stays text unless declared otherwise."""
    absent: Collection[str] = ()
    """The fields that records left out, as no rule reads them."""
    summaries: dict[Hashable, FormCounts]
    """Shared by the scans of one file that see the same cells."""

    def is_cells(self, column: Selected) -> bool:
        """Whether its blocks hold a RawColumn. Other arrays have one dtype in all blocks."""
        return True

    @abstractmethod
    def blocks(self, selected: Sequence[Selected]) -> Iterator[Block]:
        """Of all data rows."""

    def places(self) -> list[str]:
        """Of all data rows, for messages."""
        return [f"data row {at + 1}" for at in range(self.n_rows)]

    def checked(self, typed: Iterator[Block]) -> Iterator[Block]:
        """With any check that needs the values of the whole table."""
        return typed


class TypedChunks:
    def __init__(self, table: TableFile, options: Options, notes: list[str]) -> None:
        self._table = table
        cells = [one for one in table.selected if table.is_cells(one)]
        self._known = known = {one.name: _known(one, options) for one in cells}
        summaries = self._summaries(cells)
        given = {"number": options.decimal, "date": options.dates}
        # Each column of a typed format may come from another source.
        self._with_types = typed = set(table.with_types)
        groups = [[name] for name in known if name in typed]
        groups.append([name for name in known if name not in typed])
        self._types: dict[str, ColumnType] = {}
        self._notations: dict[str, Notation] = {}
        for names in groups:
            own = {name: summaries[name] for name in names}
            typer = Typer(own, known, given, options.training.notations, table.favours_point, notes)
            for name in names:
                self._settle(name, typer)
        with_na = (name for name, own in self._types.items() if "NA" in own.notation.missing_words)
        guessed = [name for name in with_na if "NA" not in known[name].missing_words]
        # NA among numbers shows that this is how the file spells a missing value.
        numbers = (summaries[name] for name, own in self._types.items() if own.kind == "number")
        if guessed and not any(CellForm("missing", "NA") in one.counts for one in numbers):
            notes.append(
                f"'NA' was read as missing in {listed(guessed)}. If it is a category, spell it out."
            )
        spellings, self._respelt = Spellings(), {}
        for name, (kind, notation, _, _) in self._types.items():
            if kind == "text" and known[name].declared in (None, "text"):
                counts = dict(summaries[name].texts or ())
                for word in ("", *notation.missing_words):
                    counts.pop(word, None)
                self._respelt[name] = spellings.commonest(name, counts, table.n_rows)
        notes += spellings.notes(of_file=True)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        # Knowing the types spares the chunks from trying text as numbers.
        texts = {name for name, one in self._types.items() if one.kind == "text"}
        selected = [
            one._replace(declared_type="text") if one.name in texts else one
            for one in self._table.selected
        ]
        absent = {ABSENT: tuple(self._table.absent)} if self._table.absent else {}
        start, attrs = 0, as_attrs(self._notations) | absent
        for arrays in self._table.checked(map(self._converted, self._table.blocks(selected))):
            length = len(next(iter(arrays.values())))
            frame = pd.DataFrame(arrays, pd.RangeIndex(start, start + length))
            frame.attrs, start = attrs, start + length
            yield frame

    def _settle(self, name: str, typer: Typer) -> None:
        known, words = self._known[name], typer.summaries[name].of_kind("missing")
        has_own_word = any(form.unit in known.missing_words for form in words)
        stays_text = known.declared in TEXT_TYPES if known.declared else not has_own_word
        if name in self._with_types and stays_text:
            found = ColumnType("text", Notation(missing_words=tuple(sorted(known.missing_words))))
            is_settled = bool(known.declared)
        else:
            found, is_settled = typer.type_of(name), True
        self._types[name] = found
        self._notations[name] = found.notation._replace(
            table_width=self._table.headerless_width, is_text=is_settled and found.kind == "text"
        )

    def _converted(self, block: Block) -> Block:
        arrays = dict(block)
        for name, own in self._types.items():
            known = self._known[name]
            if own.kind == "text" and not block[name].parsed:
                known = known._replace(declared=known.declared or "text")
            arrays[name] = converted(block[name], known, own, self._respelt.get(name, {}))
        return arrays

    def _summaries(self, selected: Sequence[Selected]) -> dict[str, FormCounts]:
        """Only those that an earlier scan of the file has not made cost a pass."""
        made = self._table.summaries
        keys: dict[Selected, Hashable] = {
            one: (one.position, self._known[one.name]) for one in selected
        }
        new = {one: FormCounts() for one in selected if keys[one] not in made}
        for block in self._table.blocks(list(new)) if new else ():
            for one in new:
                new[one] += FormCounts.of(block[one.name], self._known[one.name])
        made |= {keys[one]: summary for one, summary in new.items()}
        return {one.name: made[keys[one]] for one in selected}


def _known(column: Selected, options: Options) -> Known:
    if column.declared_type == "raw":
        return Known("raw")
    training = options.training
    trained = training.notations.get(column.name, Notation()).missing_words
    categories = frozenset(training.categories.get(column.name, ()))
    return Known(
        column.declared_type, frozenset([*(options.na_values or ()), *trained]), categories
    )
