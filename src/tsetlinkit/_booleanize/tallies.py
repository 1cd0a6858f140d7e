"""How often each value occurs. Tallies of parts add up, and stay within a size."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_IN_A_TAIL, _TAIL_SHARE, _COMMONEST, _WIDEST = 48, 1 / 16, 16, 4


@dataclass(frozen=True)
class Tally:
    """Of numbers. With more than `size` distinct ones, it keeps that many quantiles."""

    values: NDArray[Any]
    """Distinct and rising."""
    counts: NDArray[np.intp]
    size: int | None = None
    repeats: NDArray[np.intp] | None = None
    """Only in a detailed tally: the part of each count that is known to be of that very value."""

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        return cls(*np.unique(values, return_counts=True))

    def __add__(self, other: "Tally") -> "Tally":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.intp)
        repeats = None
        if self.repeats is not None and other.repeats is not None:
            repeats = np.bincount(places, np.append(self.repeats, other.repeats)).astype(np.intp)
        return Tally(values, counts, repeats=repeats).within(self.size)

    def detailed(self) -> "Tally":
        """One that also keeps thin tails, repeated values and wide gaps beside its quantiles."""
        return replace(self, repeats=self.counts)

    def within(self, size: int | None) -> "Tally":
        """The least and the greatest stay. A value that goes counts for the next one above it."""
        if size is None or len(self.values) <= size:
            return replace(self, size=size)
        mass = np.cumsum(self.capped(size))
        kept = np.unique(np.searchsorted(mass, np.linspace(0, mass[-1], size)))
        if (repeats := self.repeats) is not None:
            kept = np.union1d(kept, self._details(repeats))
            repeats = repeats[kept]
        counts = np.diff(np.cumsum(self.counts)[kept], prepend=0)
        return Tally(self.values[kept], counts, size, repeats)

    def _details(self, repeats: NDArray[np.intp]) -> NDArray[np.intp]:
        below = np.cumsum(self.counts)
        depths = np.geomspace(1, _TAIL_SHARE * below[-1], _IN_A_TAIL)
        tails = np.searchsorted(below, np.append(depths, below[-1] - depths))
        codes = np.argsort(-repeats, kind="stable")[:_COMMONEST]
        codes = codes[repeats[codes] > 1]
        gaps = np.argsort(-np.diff(self.values.astype(np.float64) / 2), kind="stable")[:_WIDEST]
        places = np.concatenate([tails, codes - 1, codes, codes + 1, gaps, gaps + 1])
        return places.clip(0, len(below) - 1)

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
