"""Coded rows as what a machine trains on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._data.batches import Samples, TrainingRows
from tsetlinkit._engines.schedule import Epoch, Purpose
from tsetlinkit._files.checkpoint import digest
from tsetlinkit._model.task import Task
from tsetlinkit._scanned.coded import CodedRows, DecodedRows

_HELD_OUT_BLOCKS = 2
"""Held-out rows stay in memory, so they are at most as many as this many blocks hold."""


@dataclass(frozen=True)
class CodedSamples:
    rows: CodedRows
    labels_of: Callable[[NDArray[Any]], NDArray[Any]]
    """From stored answers to `Samples.labels`."""
    factors: NDArray[np.float64]
    """For each group, the visits to a row of weight 1."""
    shuffle: bool

    def simplest(self) -> TrainingRows:
        """A table of one block is held in memory, and so trains as if it had been read whole."""
        is_small = len(self.rows.file) <= self.rows.block_rows
        return self._samples(next(self.rows.in_order())) if is_small else self

    def __len__(self) -> int:
        return int(self.rows.counts[self.factors > 0].sum())

    def batches(self, epoch: Epoch) -> Iterator[tuple[Epoch, Samples]]:
        parts = self.rows.mixed(epoch.key(Purpose.SUBSET)) if self.shuffle else self.rows.in_order()
        for number, batch in enumerate(filter(len, map(self._samples, parts))):
            yield replace(epoch, batch=number), batch

    def at_most(self, n_rows: int, seed: int) -> Samples:
        # Shares are rounded down, which must not leave many small classes without a row.
        rates = np.maximum(n_rows / len(self), 1.5 / np.maximum(self.rows.counts, 1)).clip(max=1)
        return self._samples(self.rows.drawn(rates * (self.factors > 0))).at_most(n_rows, seed)

    def hold_out(self, task: Task, share: float, seed: int) -> tuple[TrainingRows, Samples]:
        most = _HELD_OUT_BLOCKS * self.rows.block_rows / len(self.rows.file)
        rest, held_out = self.rows.split(min(share, most))
        return replace(self, rows=rest), self._samples(held_out)

    def digest(self) -> str:
        return digest(np.frombuffer(self.rows.digest(), np.uint8), self.factors)

    def _samples(self, part: DecodedRows) -> Samples:
        visits = part.weights * self.factors[part.groups]
        return Samples(part.bits, self.labels_of(part.answers), visits).visited()
