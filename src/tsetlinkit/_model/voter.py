"""The one form of a trained model that prediction and rules read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Lists:
    """Lists of integers, end to end: list i is items[starts[i]:starts[i + 1]]."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]

    @classmethod
    def of(cls, lengths: ArrayLike, items: ArrayLike) -> Self:
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)], dtype=np.int64)
        return cls(starts, np.ascontiguousarray(items, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.items[self.span(index)]

    def part(self, first: int, end: int) -> "Lists":
        starts = self.starts[first : end + 1]
        return Lists(starts - starts[0], self.items[starts[0] : starts[-1]])

    def span(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])


@dataclass(frozen=True)
class Voter:
    """Clauses and their integer votes. A clause with no literals never fires.

    Literal i is bit i, and literal n_bits + i is its negation.
    """

    literals: Lists
    """Per clause, the literals that must all be true."""
    outputs: Lists
    """Per clause, the outputs that it votes on."""
    weights: NDArray[np.int32]
    """The signed vote for each of `outputs.items`."""
    bias: NDArray[np.int32]
    """Per output, the sum when no clause fires."""
