"""Arrays of 0 and 1 to packed rows, at the speed of memory."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Words, empty_words
from tsetlinkit._engines import _native
from tsetlinkit._engines.native import chosen_kernel

_BYTES_COPIED_AT_ONCE = 1 << 20


def packed_if_bits(array: NDArray[Any]) -> Words | None:
    """Each row flattened and packed, if the array holds nothing but 0 and 1."""
    n_bits = math.prod(array.shape[1:])
    words = empty_words(len(array), n_bits)
    if array.flags.c_contiguous or (array.ndim == 2 and array.flags.f_contiguous):
        if _pack(array.reshape(len(array), n_bits), words):
            return words
        if array.dtype.kind not in "fb":
            return None
    step = 1 + _BYTES_COPIED_AT_ONCE // (n_bits * array.itemsize)
    for first in range(0, len(array), step):
        rows = array[first : first + step]
        # Unlike the kernel, NumPy knows that -0.0 is 0, and that a true byte may be 255.
        ones = np.ascontiguousarray(rows == 1)
        if not (ones | (rows == 0)).all():
            return None
        _pack(ones.reshape(-1, n_bits), words[first : first + step])
    return words


def _pack(matrix: NDArray[Any], words: Words) -> bool:
    if matrix.itemsize > words.itemsize:
        return False
    by_column = not matrix.flags.c_contiguous
    cells = (matrix.T if by_column else matrix).reshape(-1).view(np.uint8)
    one = int.from_bytes(np.ones(1, matrix.dtype).tobytes(), "little")
    shape = matrix.itemsize, matrix.shape[1], by_column
    return _native.pack(chosen_kernel(), cells, *shape, one, words)
