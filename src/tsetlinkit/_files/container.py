"""A versioned, checksummed safetensors file with a JSON description. Nothing in it is executed."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from tsetlinkit._base.errors import ModelFileError, TooLargeError
from tsetlinkit._base.limits import MAX_DESCRIPTION_BYTES, check_limit, check_memory
from tsetlinkit._files.compression import checked_size, compressed, decompressed
from tsetlinkit._files.streams import File, name_of, opened, read_up_to, write_bytes

FORMAT_VERSION = 2

CHECKPOINT = "checkpoint_of"
"""The key in a description that marks the progress of a fit, which is no model."""

_KEY = "tsetlinkit"
_COMPRESSED = "compressed"
_OPENING = b'{"__metadata__":{"' + _KEY.encode() + b'":'
_LENGTH_BYTES = 8
_BLOCK = 1 << 18
_BYTES_OF_AN_ENTRY = 200
"""At most, for an array in the header."""
_COPIES = 2
"""Of the arrays, while a file is read or written."""
_SIGNS_OF_DAMAGE = (
    AttributeError,
    KeyError,
    RecursionError,
    TypeError,
    ValueError,
    safetensors.SafetensorError,
)

Arrays = dict[str, NDArray[Any]]
Contents = tuple[dict[str, Any], Arrays]
"""A description and its arrays."""


def write(
    file: File,
    description: Mapping[str, Any],
    arrays: Arrays,
    *,
    compress: bool = False,
) -> None:
    contents = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    size = sum(array.nbytes for array in contents.values())
    check_memory(_COPIES * size, "Saving the model", "Shrink it first.")
    entries = {}
    for name in arrays if compress else ():
        if smaller := compressed(contents[name]):
            entries[name], contents[name] = smaller
    own = {"version": FORMAT_VERSION} | ({_COMPRESSED: entries} if entries else {})
    text = json.dumps({**own, **description}, allow_nan=False)
    contents["checksum"] = np.frombuffer(_checksum(text, contents), dtype=np.uint8)
    _check_description(text, contents)
    write_bytes(file, safetensors.numpy.save(contents, metadata={_KEY: text}))


def read(file: File) -> Contents:
    path, content = name_of(file), _content(file)
    try:
        header_end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
        text = json.loads(content[_LENGTH_BYTES:header_end])["__metadata__"][_KEY]
        description = json.loads(text, parse_constant=_no_number)
        version = description.pop("version")
        newer = version > FORMAT_VERSION
        arrays = {} if newer else safetensors.numpy.load(content)
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(path, "it is cut short or garbled") from error
    if newer:
        raise ModelFileError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade tsetlinkit to open this newer file."
        )
    stored = arrays.pop("checksum", np.empty(0)).tobytes()
    if stored != _checksum(text, arrays):
        raise damaged(path, "its checksum does not match")
    return description, _decompressed(path, description.pop(_COMPRESSED, {}), arrays)


def _content(file: File) -> bytes:
    """To the end. A foreign file is refused at its start, and a stream once it is too large."""
    path = name_of(file)
    with opened(file) as (stream, size):
        parts = [read_up_to(stream, _LENGTH_BYTES + len(_OPENING))]
        if parts[0][_LENGTH_BYTES:] != _OPENING:
            hint = "Give a file written by `tsetlin fit -o` or `model.save`."
            if stream is file:
                hint += " A file object is read from its position, so after a save, call seek(0)."
            raise ModelFileError(
                f"{path} is not a tsetlinkit model file, or its start is damaged. {hint}"
            )
        while parts[-1]:
            size = max(size, (len(parts) - 1) * _BLOCK)
            check_memory(_COPIES * size, f"Opening {path}", "Open it on a larger computer.")
            parts.append(read_up_to(stream, _BLOCK))
    return b"".join(parts)


def joined(parts: list[Contents]) -> tuple[list[dict[str, Any]], Arrays]:
    """For one file. The arrays of part i get names that begin with `i/`."""
    arrays = {f"{at}/{name}": own[name] for at, (_, own) in enumerate(parts) for name in own}
    return [entry for entry, _ in parts], arrays


def parted(entries: list[dict[str, Any]], arrays: Arrays) -> list[Contents]:
    by_part: dict[str, Arrays] = {}
    for name, array in arrays.items():
        at, _, own_name = name.partition("/")
        by_part.setdefault(at, {})[own_name] = array
    return [(entry, by_part.get(str(at), {})) for at, entry in enumerate(entries)]


def damaged(path: str, cause: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged: {cause}. Copy it again, or train the model anew.")


def _decompressed(path: str, entries: Any, arrays: Arrays) -> Arrays:
    try:
        size = sum(checked_size(entry, arrays[name]) for name, entry in entries.items())
        check_memory(_COPIES * size, f"Opening {path}", "Open it on a larger computer.")
        return arrays | {name: decompressed(entry, arrays[name]) for name, entry in entries.items()}
    except TooLargeError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(path, f"its compressed arrays are not as it says ({error})") from error


def _check_description(text: str, arrays: Arrays) -> None:
    check_limit(
        len(json.dumps(text)) + _BYTES_OF_AN_ENTRY * len(arrays),
        MAX_DESCRIPTION_BYTES,
        "bytes in the model's description of its columns and classes, with any metadata",
        "Use fewer or shorter names, thresholds and categories; or pickle the model.",
    )


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


def _checksum(text: str, arrays: Arrays) -> bytes:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}:{array.dtype.name}:{','.join(map(str, array.shape))}:".encode())
        digest.update(array.reshape(-1).data)
    return digest.digest()
