"""Labelled and weighted rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.schedule import Epoch, Purpose, stratified_split


@dataclass(frozen=True)
class Samples:
    bits: Bits
    labels: NDArray[np.intp]
    """Positions of classes, or in regression the votes that are wanted."""
    visits: NDArray[np.float64]
    """How often an epoch shows each row. This is how weights act."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: NDArray[np.intp]) -> "Samples":
        return Samples(self.bits.take(rows), self.labels[rows], self.visits[rows])

    def at_most(self, n_rows: int, seed: int) -> "Samples":
        if len(self) <= n_rows:
            return self
        order = stream.permutation(Epoch(seed, 0).key(Purpose.SUBSET), len(self))
        return self.take(np.sort(order[:n_rows]))

    def split(
        self, share: float, seed: int, fold: int = 0, *, by_label: bool = True
    ) -> tuple["Samples", "Samples"]:
        seen, held_out = stratified_split(self.labels * by_label, share, seed, fold)
        return self.take(seen), self.take(held_out)
