"""Rows of bits that the caller has already packed."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsetlinkit._base.bits import Bits, Words, empty_words, unpack
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import one_of, whole

_HOW_TO_PACK = "Pack with np.packbits(X.reshape(len(X), -1), axis=1) and pass shape=X.shape[1:]."
_WORDS_IN_CACHE = 1 << 14
_SWAPS = ((4, 0x0F0F0F0F0F0F0F0F), (2, 0x3333333333333333), (1, 0x5555555555555555))


class PackedBits:
    """Rows of 0 and 1 at eight to a byte. As X, it means the same as the unpacked array.

    It holds its own copy of the bytes, in the engine's layout, so that `fit` and `predict` have
    nothing to convert. `len`, `shape` and the selection of rows work as on the unpacked array.

    Parameters
    ----------
    array : uint8 array of (rows, bytes)
        As from `np.packbits(X.reshape(len(X), -1), axis=1)`.
    shape : int or tuple of int
        The shape of one unpacked row: a number of columns, or (height, width[, planes]).
    bitorder : "big" or "little", default="big"
        The one that `np.packbits` was given.
    """

    def __init__(
        self,
        array: ArrayLike,
        shape: int | Sequence[int],
        *,
        bitorder: Literal["big", "little"] = "big",
    ) -> None:
        one_of("big", "little").check("bitorder", bitorder)
        self._row_shape = _row_shape(shape)
        n_bits = math.prod(self._row_shape)
        octets = _octets(array, self._row_shape)
        words = empty_words(len(octets), n_bits)
        words.view(np.uint8)[:, : octets.shape[1]] = octets
        if bitorder == "big":
            _mirror_bytes(words)
        if n_bits % 8 and int(words[:, -1].max(initial=0)) >> n_bits % 64:
            raise InputError(
                f"Some rows have a 1 after their {n_bits} bits, where np.packbits puts 0. "
                f"Check shape={shape!r} and bitorder={bitorder!r}."
            )
        self._bits = Bits(words, n_bits)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the unpacked array, rows first."""
        return len(self), *self._row_shape

    def __len__(self) -> int:
        return len(self._bits)

    def __getitem__(self, rows: Any) -> "PackedBits":
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # as scikit-learn selects
        if isinstance(rows, tuple) or not (isinstance(rows, slice) or np.ndim(rows) == 1):
            raise InputError(
                "PackedBits selects whole rows only, by a slice, a list or a mask. "
                "For one row, write X[i:i + 1]."
            )
        chosen = object.__new__(PackedBits)
        chosen._row_shape, chosen._bits = self._row_shape, self._bits.take(rows)
        return chosen

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("Unpacking makes a copy.")
        values = unpack(self._bits.true, self._bits.n_bits).view(np.uint8).reshape(self.shape)
        return values if dtype is None else values.astype(dtype, copy=False)

    def __repr__(self) -> str:
        return f"<PackedBits of shape {self.shape}>"


def _row_shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not 1 <= len(sizes) <= 3 or not all(map(whole(1).accepts, sizes)):
        raise InputError(
            "shape must be that of one row: a number of bits, or (height, width[, planes]), "
            f"not {shape!r}."
        )
    return tuple(map(int, sizes))


def _octets(array: ArrayLike, row_shape: tuple[int, ...]) -> NDArray[np.uint8]:
    octets = np.asarray(array)
    if octets.dtype != np.uint8 or octets.ndim != 2:
        raise InputError(
            f"PackedBits takes a uint8 array of rows by bytes, not {octets.dtype} of the shape "
            f"{octets.shape}. {_HOW_TO_PACK}"
        )
    if octets.shape[1] != (n_bytes := -(-math.prod(row_shape) // 8)):
        raise InputError(
            f"A row of the shape {row_shape} packs into {n_bytes} bytes, but the array has "
            f"{octets.shape[1]} to a row. {_HOW_TO_PACK}"
        )
    return octets


def _mirror_bytes(words: Words) -> None:
    """Reverse the bits of each byte. On whole words, this is faster than a lookup table."""
    flat = words.ravel()
    for first in range(0, len(flat), _WORDS_IN_CACHE):
        part = flat[first : first + _WORDS_IN_CACHE]
        for shift, mask in _SWAPS:
            high = part >> shift
            high &= mask
            part &= mask
            part <<= shift
            part |= high
