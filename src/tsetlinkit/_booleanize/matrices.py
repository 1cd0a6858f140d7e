"""Comparing numeric arrays with thresholds, in the right precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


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
