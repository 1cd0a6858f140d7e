"""Automata that are stuck, as by a fault in hardware, and what that costs a machine."""

from tsetlinkit.faults._stuck import inject, measure

__all__ = ["inject", "measure"]
