"""What happens in an epoch, drawn before it starts: which bank sees which row, and when."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream


class Purpose(IntEnum):
    """Labels that keep apart the streams of one epoch."""

    BANKS = 0
    DROPS = 1
    ORDER = 2
    RIVALS = 3
    VISITS = 4
    SUBSET = 5
    SPLIT = 6
    PROPOSALS = 7


@dataclass(frozen=True)
class Schedule:
    """Step i moves the vote of `banks[i]` on `rows[i]` towards `targets[i]`.

    A target is +1 or -1, or in regression the vote that is wanted.
    """

    banks: NDArray[np.int32]
    rows: NDArray[np.int32]
    targets: NDArray[np.int32]
    keys: stream.Keys
    """(banks,), the source of each bank's draws."""
    active: NDArray[np.bool_]
    """(banks, clauses), false for a clause that is dropped: it neither votes nor learns."""


@dataclass(frozen=True)
class Epoch:
    """The random choices of one epoch of one seed."""

    seed: int
    number: int

    def key(self, purpose: Purpose) -> stream.Keys:
        return stream.derive(0, self.seed, self.number, purpose)

    def order(
        self, n_rows: int, visits: NDArray[np.float64] | None = None, *, shuffle: bool = True
    ) -> NDArray[np.intp]:
        """The rows to visit. Row i comes `visits[i]` times, a fraction by chance; else once."""
        rows = np.arange(n_rows)
        if visits is not None:
            fraction = stream.draw(self.key(Purpose.VISITS), rows) / stream.CERTAIN
            rows = np.repeat(rows, (visits + fraction).astype(np.intp))
        return rows[stream.permutation(self.key(Purpose.ORDER), len(rows))] if shuffle else rows

    def schedule(
        self,
        banks: NDArray[np.integer],
        rows: NDArray[np.integer],
        targets: NDArray[np.integer],
        shape: tuple[int, ...],
        drop_clause: float = 0.0,
    ) -> Schedule:
        """The given steps, for a machine with `shape` = (banks, clauses)."""
        each_bank = np.arange(shape[0])
        drop_keys = stream.derive(self.key(Purpose.DROPS), each_bank[:, None])
        return Schedule(
            banks=np.ascontiguousarray(banks, dtype=np.int32),
            rows=np.ascontiguousarray(rows, dtype=np.int32),
            targets=np.ascontiguousarray(targets, dtype=np.int32),
            keys=stream.derive(self.key(Purpose.BANKS), each_bank),
            active=stream.draw(drop_keys, np.arange(shape[1])) >= stream.chance_of(drop_clause),
        )

    def multiclass(
        self,
        order: NDArray[np.intp],
        labels: NDArray[np.intp],
        shape: tuple[int, ...],
        drop_clause: float = 0.0,
    ) -> Schedule:
        """For each row, a step towards its class, then one away from a uniformly drawn other."""
        n_classes = shape[0]
        own = labels[order]
        draws = stream.draw(self.key(Purpose.RIVALS), np.arange(len(order)))
        rival = draws * (n_classes - 1) // stream.CERTAIN
        rival += rival >= own
        banks = np.column_stack([own, rival]).ravel()
        targets = np.tile(np.array([1, -1], dtype=np.int32), len(order))
        return self.schedule(banks, np.repeat(order, 2), targets, shape, drop_clause)


def stratified_split(
    labels: NDArray[np.intp], share: float, seed: int, fold: int = 0
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows to train on, and that share of each class held out. A class keeps its last row.

    Successive folds hold out different rows.
    """
    order = stream.permutation(Epoch(seed, 0).key(Purpose.SPLIT), len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    counts = np.bincount(labels)
    rank = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    sizes = np.repeat(counts, counts)
    held = (np.round(fold * share * sizes) <= rank) & (rank < np.round((fold + 1) * share * sizes))
    held &= np.repeat(np.bincount(labels[order], held) < counts, counts) | (rank > 0)
    return np.sort(order[~held]), np.sort(order[held])
