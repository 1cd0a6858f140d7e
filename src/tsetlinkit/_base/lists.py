"""Many lists of integers in two arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsetlinkit._base.errors import InputError


@dataclass(frozen=True)
class RaggedArray:
    """Lists of integers, end to end: list i is items[starts[i]:starts[i + 1]]."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]

    @classmethod
    def of(cls, lengths: ArrayLike, items: ArrayLike) -> Self:
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)], dtype=np.int64)
        return cls(starts, np.ascontiguousarray(items, dtype=np.int32))

    @classmethod
    def joined(cls, lists: Sequence[Sequence[int]]) -> Self:
        return cls.of(list(map(len, lists)), [item for items in lists for item in items])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.items[self.span(index)]

    def check(self, name: str, limit: int) -> None:
        """For arrays that came from outside. Each item must be from 0 to below `limit`."""
        starts, items = self.starts, self.items
        ends = starts[:1].tolist(), starts[-1:].tolist()
        if ends != ([0], [len(items)]) or (starts[1:] < starts[:-1]).any():
            raise InputError(f"The starts of the {name} must rise from 0 to their number.")
        if len(items) and not 0 <= items.min() <= items.max() < limit:
            raise InputError(f"The {name} must be from 0 to {limit - 1}.")

    def part(self, first: int, end: int) -> "RaggedArray":
        starts = self.starts[first : end + 1]
        return RaggedArray(starts - starts[0], self.items[starts[0] : starts[-1]])

    def span(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])

    def take(self, chosen: NDArray[np.integer[Any]] | slice) -> "RaggedArray":
        firsts = self.starts[:-1][chosen]
        lengths = self.starts[1:][chosen] - firsts
        shifts = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
        return RaggedArray.of(lengths, self.items[np.arange(len(shifts)) + shifts])

    def owners(self) -> NDArray[np.intp]:
        """For each item, the list that it is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))
