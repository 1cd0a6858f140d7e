"""Counter-based random numbers: a draw depends on its key and index, never on earlier draws.

That lets threads, kernels and the reference take draws in any order and still agree.
Everything is integer arithmetic. native/core/stream.hpp is the twin of this file.
"""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_DRAW_BITS = 31
CERTAIN = 1 << _DRAW_BITS
"""Draws are uniform below this, so a draw is below `chance` with probability chance / CERTAIN."""

Keys = NDArray[np.uint64]


def chance_of(probability: float) -> int:
    return round(probability * CERTAIN)


def derive(key: ArrayLike, *labels: ArrayLike) -> Keys:
    """An unrelated key for each path of labels (the SplitMix64 generator, read at the label)."""
    x = np.asarray(key, dtype=np.uint64)
    if x.ndim == 0 and all(isinstance(label, int) for label in labels):
        return np.asarray(reduce(_mix, labels, int(x)), dtype=np.uint64)  # far quicker on one key
    with np.errstate(over="ignore"):
        return reduce(_mix, (np.asarray(label, dtype=np.uint64) for label in labels), x)


def _mix(key: Any, label: Any) -> Any:
    x = _wrapped(key + (label + 1) * 0x9E3779B97F4A7C15)
    x = _wrapped((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9)
    x = _wrapped((x ^ (x >> 27)) * 0x94D049BB133111EB)
    return x ^ (x >> 31)


def _wrapped(x: Any) -> Any:
    return x % (1 << 64) if isinstance(x, int) else x


def draw(key: Keys, index: ArrayLike) -> NDArray[np.int64]:
    """The draws of a key at some indices. 32-bit products keep it cheap in vector registers."""
    with np.errstate(over="ignore"):
        x = np.asarray(index, dtype=np.uint32) * 0x9E3779B9 + key.astype(np.uint32)
        x = (x ^ (x >> 16)) * 0x21F0AAAD
        x = ((x ^ (x >> 15)) + (key >> 32).astype(np.uint32)) * 0x735A2D97
    return ((x ^ (x >> 15)) >> 1).astype(np.int64)


def below(limit: int, key: Keys, index: ArrayLike) -> NDArray[np.int64]:
    """Draws scaled to range(limit)."""
    return draw(key, index) * limit >> _DRAW_BITS


def permutation(key: Keys, n: int) -> NDArray[np.intp]:
    """A uniform order of range(n), by sorting random keys that end in their own index."""
    index, low = np.arange(n, dtype=np.uint64), np.uint64((1 << int(n).bit_length()) - 1)
    keys = derive(key, index) & ~low | index
    keys.sort()
    return (keys & low).astype(np.intp)
