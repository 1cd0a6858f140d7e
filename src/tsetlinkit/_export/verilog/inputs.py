"""The input ports: which bits they carry, and the literals that they give."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._export.form import Member
from tsetlinkit._export.verilog.netlist import Netlist, Signal
from tsetlinkit._model.columns import Column, first_bits

WIDEST_PORT = 1 << 16
"""The standard lets a tool refuse a wider vector."""


class Inputs:
    """`bits` is the booleanizer's row. `unknown` has a line for each cell, set if it is empty.

    A bit `is missing` is taken from `unknown`, so that the two cannot disagree.
    """

    def __init__(self, member: Member, *, missing: bool) -> None:
        if missing and member.image:
            raise InputError(
                "An image or a signal has no empty cells. Leave the option missing out."
            )
        columns = member.columns
        self.has_unknown = missing or any(column.had_gaps for column in columns)
        self.member = member = member if self.has_unknown else member.for_filled_cells()
        firsts = np.array(first_bits(columns))
        self._n_bits, self._firsts = int(firsts[-1]), firsts
        self._column_of = np.repeat(np.arange(len(columns)), np.diff(firsts))
        self._is_gap = np.zeros(self._n_bits, dtype=bool)
        self._is_gap[firsts[1:][[column.has_gaps for column in columns]] - 1] = True
        self._read = np.unique(member.voter.literals.items % self._n_bits).astype(np.intp)

        cells = {name: at for at, name in enumerate(dict.fromkeys(one.name for one in columns))}
        self._names = list(cells)
        self._may_be_empty = {cells[column.name] for column in columns if column.can_be_unknown}
        self._cell_of = np.array([cells[column.name] for column in columns])[self._column_of]
        self.is_narrowed = max(self._n_bits, len(cells)) > WIDEST_PORT
        self.bits: NDArray[np.intp] = np.arange(self._n_bits)
        """Which of the booleanizer's bits each line of `bits` is."""
        self._cells = np.arange(len(cells))
        if self.is_narrowed:
            self.bits = self._read if len(self._read) else self.bits[:1]
            self._cells = np.unique(self._cell_of[self.bits])
        if len(self.bits) > WIDEST_PORT:
            raise InputError(
                f"The model reads {len(self.bits):,} bits, and a port of Verilog can have "
                f"{WIDEST_PORT:,}. Train on fewer columns, or with a lower max_literals."
            )

    @property
    def ports(self) -> dict[str, int]:
        """Their widths."""
        unknown = {"unknown": len(self._cells)} if self.has_unknown else {}
        return {"bits": len(self.bits)} | unknown

    @property
    def cell_names(self) -> list[str]:
        """Of the lines of `unknown`."""
        return [self._names[cell] for cell in self._cells.tolist()]

    @cached_property
    def is_used(self) -> NDArray[np.bool_]:
        """For each line of `bits`."""
        return np.isin(self.bits, self._read) & ~self._is_gap[self.bits]

    def source(self, bit: int) -> tuple[Column, int]:
        """The column of one of the booleanizer's bits, and its position among that column's."""
        at = self._column_of[bit]
        return self.member.columns[at], int(bit - self._firsts[at])

    def literal(self, netlist: Netlist, literal: int) -> Signal:
        negated, bit = divmod(literal, self._n_bits)
        line = Signal(f"bits[{np.searchsorted(self.bits, bit)}]", 1)
        kind, template = ("not", "~{0}") if negated else ("is", "{0}")
        if not self.has_unknown or self._cell_of[bit] not in self._may_be_empty:
            return netlist.wiring(kind, 1, template, line) if negated else line
        empty = Signal(f"unknown[{np.searchsorted(self._cells, self._cell_of[bit])}]", 1)
        if self._is_gap[bit]:
            return netlist.wiring(kind, 1, template, empty)
        return netlist.wiring(kind, 1, template + " & ~{1}", line, empty)

    def values(self, rows: AnyBits) -> dict[str, NDArray[np.bool_]]:
        """What each port carries for these rows, (rows, lines)."""
        true, false = np.hsplit(rows.literals(), 2)
        empty_bits = np.where(self._is_gap, true, ~(true | false))
        empty = np.zeros((len(rows), len(self._names)), dtype=bool)
        at_rows, at_bits = np.nonzero(empty_bits)
        empty[at_rows, self._cell_of[at_bits]] = True
        if self.has_unknown:
            return {"bits": true[:, self.bits], "unknown": empty[:, self._cells]}
        read = np.unique(self._cell_of[self._read])
        if gaps := [self._names[cell] for cell in read[empty[:, read].any(axis=0)].tolist()]:
            raise InputError(
                f"The rows have empty cells in {listed(gaps)}, but training saw none, so the "
                "module has no input for them. Pass missing=True (--missing), or leave such rows "
                "out."
            )
        return {"bits": true[:, self.bits]}
