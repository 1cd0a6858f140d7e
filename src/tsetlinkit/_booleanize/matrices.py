"""Comparing, checking and packing whole numeric arrays, in pieces that stay in the cache."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Words, empty_words, pack

_BYTES_IN_CACHE = 1 << 18
_RUN_BYTES = 1 << 12


def precision_of(dtype: np.dtype[Any]) -> int:
    """The bits of the floats in which values of this type are compared."""
    return min(8 * dtype.itemsize, 64) if dtype.kind == "f" else 64


def as_cuts(thresholds: Any, precision: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Thresholds in the type in which `above` is to compare values of `dtype` with them.

    That is the narrower of two precisions: a float32 0.1 is not above 0.1 once widened.
    """
    with np.errstate(over="ignore"):
        cuts = np.array(thresholds, dtype=f"float{min(precision_of(dtype), precision)}")
    if dtype.itemsize == 1:  # any float holds these exactly, and small integers compare faster
        return np.asarray(np.floor(cuts).clip(-256, 256), dtype=np.int16)
    return cuts


def above(values: NDArray[Any], cuts: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != cuts.dtype and cuts.dtype.kind == "f":
        with np.errstate(over="ignore"):
            values = values.astype(cuts.dtype)
    return values > cuts


def exceeds(values: NDArray[Any], thresholds: Any, precision: int) -> NDArray[np.bool_]:
    return above(values, as_cuts(thresholds, precision, values.dtype))


def only_bits(array: NDArray[Any]) -> bool:
    """Whether it holds nothing but 0 and 1."""
    if _by_column(array):
        array = array.T
    return all(_ones(array[rows]) is not None for rows in _pieces(array))


def packed_if_bits(array: NDArray[Any]) -> Words | None:
    """Each row flattened and packed, if the array holds nothing but 0 and 1."""
    n_bits = math.prod(array.shape[1:])
    words = empty_words(len(array), n_bits)
    for rows in _pieces(array):
        if (ones := _ones(array[rows])) is None:
            return None
        words[rows] = pack(_flat(ones, n_bits))
    return words


def _flat(ones: NDArray[np.bool_], n_bits: int) -> NDArray[np.bool_]:
    if ones.ndim > 2 and _by_column(ones):  # so that the copy moves runs and not single values
        return np.moveaxis(ones, 0, -1).reshape(n_bits, -1).T
    return ones.reshape(-1, n_bits)


def _ones(values: NDArray[Any]) -> NDArray[np.bool_] | None:
    if values.dtype.kind == "b":
        return values
    if values.dtype.kind == "f":
        ones: NDArray[np.bool_] = values == 1
        n_bits = np.count_nonzero(ones) + np.count_nonzero(values == 0)
        return ones if n_bits == values.size else None
    if np.bitwise_or.reduce(values, axis=None) not in (0, 1):
        return None
    return values.view(bool) if values.itemsize == 1 else values.astype(np.uint8).view(bool)


def _by_column(array: NDArray[Any]) -> bool:
    return abs(array.strides[0]) < abs(array.strides[-1])


def _pieces(array: NDArray[Any]) -> Iterator[slice]:
    step = 1 + _BYTES_IN_CACHE * len(array) // array.nbytes
    if _by_column(array):  # long runs matter more than the cache
        step = max(step, min(_RUN_BYTES // array.itemsize, 64 * step))
    return (slice(first, first + step) for first in range(0, len(array), step))
