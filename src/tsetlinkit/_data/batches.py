"""Labelled and weighted rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.copies import originals_of_bits
from tsetlinkit._engines.schedule import Epoch, Purpose, stratified_split
from tsetlinkit._files.checkpoint import digest
from tsetlinkit._model.task import Task


class TrainingRows(Protocol):
    """What a machine trains on: `Samples`, or more of them than fit in memory."""

    def __len__(self) -> int: ...

    def batches(self, epoch: Epoch) -> Iterator[tuple[Epoch, "Samples"]]:
        """Every row once. Each batch comes with the epoch, whose `batch` is its number."""

    def at_most(self, n_rows: int, seed: int) -> "Samples": ...

    def hold_out(self, task: Task, share: float, seed: int) -> tuple["TrainingRows", "Samples"]:
        """Rows to train on, and at most that share held out."""

    def digest(self) -> str:
        """Tells these rows from others, for a checkpoint."""


@dataclass(frozen=True)
class Samples:
    bits: AnyBits
    labels: NDArray[Any]
    """Positions of classes; a row of Booleans for several labels; in regression the votes."""
    visits: NDArray[np.float64]
    """How often an epoch shows each row. This is how weights act."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def uneven_visits(self) -> NDArray[np.float64] | None:
        """None if each row comes once, which saves an epoch its draws."""
        return None if (self.visits == 1).all() else self.visits

    @cached_property
    def _originals(self) -> NDArray[np.intp]:
        return originals_of_bits(self.bits, self.labels)

    def take(self, rows: NDArray[np.intp]) -> "Samples":
        return Samples(self.bits.take(rows), self.labels[rows], self.visits[rows])

    def visited(self) -> "Samples":
        """The rows that have any weight."""
        return self if self.visits.all() else self.take(np.flatnonzero(self.visits))

    def batches(self, epoch: Epoch) -> Iterator[tuple[Epoch, "Samples"]]:
        yield epoch, self

    def hold_out(
        self, task: Task, share: float, seed: int, fold: int = 0
    ) -> tuple["Samples", "Samples"]:
        strata = task.strata(self.labels)
        seen, held_out = stratified_split(strata, self._originals, share, seed, fold)
        return self.take(seen), self.take(held_out)

    def digest(self) -> str:
        return digest(*self.bits.arrays(), self.labels, self.visits)

    def at_most(self, n_rows: int, seed: int) -> "Samples":
        if len(self) <= n_rows:
            return self
        lots = stream.derive(Epoch(seed, 0).key(Purpose.SUBSET), np.arange(len(self)))
        return self.take(np.sort(np.argpartition(lots, n_rows)[:n_rows]))
