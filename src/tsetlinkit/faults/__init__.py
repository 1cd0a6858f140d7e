"""Automata that are stuck, as by a fault in hardware, and what that costs a machine."""

from tsetlinkit.faults._injection import inject
from tsetlinkit.faults._measurement import measure

__all__ = ["inject", "measure"]
