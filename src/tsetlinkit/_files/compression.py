"""Arrays of numbers in few bytes, without loss. docs/model-file.md describes the steps."""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.parameters import BOOLEAN, check_parameters, list_of, one_of, whole

MOST_GROWTH = 128
"""An array is at most so many times as large as its stored bytes, which bounds a file's memory."""
_LEAST_SAVING = 1024
"""In bytes. A small array stays as any safetensors reader can see it."""
_INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")]
_TYPES = one_of(*_INTEGERS, "float64")
_ENTRY = {"dtype": _TYPES, "shape": list_of(whole(1)), "stored": _TYPES, "differences": BOOLEAN}

Entry = Mapping[str, Any]
"""How to get an array back."""


def compressed(array: NDArray[Any]) -> tuple[Entry, NDArray[np.uint8]] | None:
    """None unless it pays."""
    if array.nbytes <= _LEAST_SAVING or not _TYPES.accepts(array.dtype.name):
        return None
    values = _narrowest(array.ravel())
    streams = {False: _deflated(values)}
    if values.dtype.kind != "f":
        streams[True] = _deflated(np.diff(values, prepend=values.dtype.type(0)))
    differences = min(streams, key=lambda key: len(streams[key]))
    stream = streams[differences].ljust(-(-array.nbytes // MOST_GROWTH), b"\0")
    if len(stream) + _LEAST_SAVING > array.nbytes:
        return None
    entry = {
        "dtype": array.dtype.name,
        "shape": array.shape,
        "stored": values.dtype.name,
        "differences": differences,
    }
    return entry, np.frombuffer(stream, np.uint8)


def checked_size(entry: Entry, stream: NDArray[Any]) -> int:
    """The bytes of the array. A built-in error unless `decompressed` may be given these."""
    check_parameters(_ENTRY, entry)
    dtype, stored = np.dtype(entry["dtype"]), np.dtype(entry["stored"])
    if stored != dtype and (stored.kind == "f" or stored.itemsize > dtype.itemsize):
        raise ValueError(f"an array of {dtype} cannot be stored as {stored}")
    if stored.kind == "f" and entry["differences"]:
        raise ValueError("only integers can be stored as differences")
    size = dtype.itemsize
    for length in entry["shape"]:
        if (size := size * length) > MOST_GROWTH * stream.nbytes:
            raise ValueError("an array is too large for its bytes")
    return size


def decompressed(entry: Entry, stream: NDArray[Any]) -> NDArray[Any]:
    stored, inflater = np.dtype(entry["stored"]).newbyteorder("<"), zlib.decompressobj()
    size = math.prod(entry["shape"]) * stored.itemsize
    try:
        planes = inflater.decompress(stream.data, size + 1)
    except zlib.error as error:
        raise ValueError("an array cannot be decompressed") from error
    if len(planes) != size or not inflater.eof:
        raise ValueError("an array has another size than its shape says")
    values = np.frombuffer(planes, np.uint8).reshape(stored.itemsize, -1).T.ravel().view(stored)
    if entry["differences"]:
        values = np.cumsum(values, dtype=values.dtype)
    return values.astype(entry["dtype"], copy=False).reshape(entry["shape"])


def _narrowest(values: NDArray[Any]) -> NDArray[Any]:
    """As the smallest integers that give the same bytes again. Floats are often counts."""
    low, high = values.min().item(), values.max().item()
    for name in _INTEGERS:
        if np.iinfo(name).min <= low and high <= np.iinfo(name).max:
            narrow = values.astype(name)
            return narrow if narrow.astype(values.dtype).tobytes() == values.tobytes() else values
    return values


def _deflated(values: NDArray[Any]) -> bytes:
    """The lowest byte of every value comes first, so that each stretch has bytes of one kind."""
    little = values.astype(values.dtype.newbyteorder("<"), copy=False)
    planes = little.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()
    streams = []
    for strategy in zlib.Z_DEFAULT_STRATEGY, zlib.Z_RLE:  # short chance matches cost the first more
        deflater = zlib.compressobj(strategy=strategy)
        streams.append(deflater.compress(planes) + deflater.flush())
    return min(streams, key=len)
