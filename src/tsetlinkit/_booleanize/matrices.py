"""Comparing and packing whole numeric arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Words, pack


def precision_of(dtype: np.dtype[Any]) -> int:
    """The bits of the floats in which values of this type are compared."""
    return min(8 * dtype.itemsize, 64) if dtype.kind == "f" else 64


def exceeds(values: NDArray[Any], thresholds: Any, precision: int) -> NDArray[np.bool_]:
    """Compared in the narrower of two precisions: a float32 0.1 is not above 0.1 once widened."""
    floats = np.dtype(f"float{min(precision_of(values.dtype), precision)}")
    with np.errstate(over="ignore"):
        return values.astype(floats, copy=False) > np.array(thresholds, dtype=floats)


def only_bits(values: NDArray[Any]) -> bool:
    if values.dtype.kind == "f":
        return bool((values == (values > 0)).all())
    return values.dtype == bool or np.bitwise_or.reduce(values, axis=None) in (0, 1)


def pack_if_bits(matrix: NDArray[Any], words: Words) -> bool:
    """Pack a matrix of 0 and 1 into `words`. False if it holds anything else."""
    if not only_bits(matrix):
        return False
    words[:] = pack(matrix > 0)
    return True
