"""How often each value occurs. Tallies of parts add up, and stay within a size."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tally:
    """Of numbers. With more than `size` distinct ones, it keeps that many quantiles."""

    values: NDArray[Any]
    """Distinct and rising."""
    counts: NDArray[np.intp]
    size: int | None = None

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        return cls(*np.unique(values, return_counts=True))

    def __add__(self, other: "Tally") -> "Tally":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.intp)
        return Tally(values, counts).within(self.size)

    def within(self, size: int | None) -> "Tally":
        """The least and the greatest stay. A value that goes counts for the next one above it."""
        if size is None or len(self.values) <= size:
            return Tally(self.values, self.counts, size)
        mass = np.cumsum(self.capped(size))
        kept = np.unique(np.searchsorted(mass, np.linspace(0, mass[-1], size)))
        return Tally(self.values[kept], np.diff(np.cumsum(self.counts)[kept], prepend=0), size)

    def capped(self, n_bins: int) -> NDArray[np.float64]:
        """No value weighs more than a bin, or a column of mostly zeros would get a single cut."""
        heaviest = np.sort(self.counts)[::-1][:n_bins]
        rest = self.counts.sum() - np.cumsum(heaviest) + heaviest
        bin_sizes = rest / np.arange(n_bins, 0, -1)
        return np.minimum(self.counts, bin_sizes[np.argmax(heaviest <= bin_sizes)])


@dataclass(frozen=True)
class Commonest:
    """Of texts. With more than `size` distinct ones, it forgets the rarest."""

    counts: dict[str, int]
    size: int

    @classmethod
    def of(cls, counts: Mapping[str, int], size: int) -> Self:
        return cls({text: int(counts[text]) for text in commonest(counts, size)}, size)

    def __add__(self, other: "Commonest") -> "Commonest":
        return Commonest.of(Counter(self.counts) + Counter(other.counts), self.size)


@dataclass(frozen=True)
class Digests:
    """As `Commonest`, but of the digests of texts. Commonest first, then lowest first."""

    values: NDArray[np.uint64]
    counts: NDArray[np.intp]
    size: int

    @classmethod
    def of(cls, values: NDArray[np.uint64], counts: NDArray[Any], size: int) -> Self:
        values, places = np.unique(values, return_inverse=True)
        counts = np.bincount(places, counts, len(values)).astype(np.intp)
        kept = np.argsort(-counts, kind="stable")[:size]
        return cls(values[kept], counts[kept], size)

    def __add__(self, other: "Digests") -> "Digests":
        values, counts = np.append(self.values, other.values), np.append(self.counts, other.counts)
        return Digests.of(values, counts, self.size)


def commonest(counts: Mapping[str, int], limit: int, fewest: int = 1) -> list[str]:
    """Commonest first, and in alphabetical order among equals."""
    common = (text for text in counts if counts[text] >= fewest)
    return sorted(common, key=lambda text: (-counts[text], text))[:limit]
