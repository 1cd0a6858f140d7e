"""Where a container goes to or comes from: a path, or a binary file object that need not seek."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import RawIOBase
from pathlib import Path
from typing import IO, Any

from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.errors import InputError

File = str | os.PathLike[str] | IO[bytes]


def name_of(file: File) -> str:
    """For messages."""
    if isinstance(file, str | os.PathLike):
        return str(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name else "<stream>"


def write_bytes(file: File, content: bytes) -> None:
    """A file object is written at its position, and stays open."""
    if isinstance(file, str | os.PathLike):
        write_atomically(file, content)
        return
    _check_binary(file, "write", b"", "wb")
    if not isinstance(file, RawIOBase):
        file.write(content)
        return
    rest = memoryview(content)
    while rest:  # without a buffer, a pipe or a socket may take only a part
        if not (n_written := file.write(rest)):
            raise BlockingIOError(f"{name_of(file)} is full, and does not wait for its reader.")
        rest = rest[n_written:]


@contextmanager
def opened(file: File) -> Iterator[tuple[IO[bytes], int]]:
    """To read, with the size if that is known, else 0. A file object stays open."""
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as own:
            yield own, os.fstat(own.fileno()).st_size
    else:
        _check_binary(file, "read", 0, "rb")
        yield file, 0


def read_up_to(file: IO[bytes], n_bytes: int) -> bytes:
    """Fewer only at the end, though a pipe may give a few at a time."""
    parts = []
    while n_bytes and (part := file.read(n_bytes)):
        parts.append(part)
        n_bytes -= len(part)
    return b"".join(parts)


def _check_binary(file: Any, method: str, nothing: bytes | int, mode: str) -> None:
    """By trying it, as a wrapper need not tell its mode."""
    if not hasattr(file, method):
        hint = " Wrap bytes in io.BytesIO." * isinstance(file, bytes | bytearray | memoryview)
        raise InputError(
            f"path must be a file name or a binary file object, not {type(file).__name__}.{hint}"
        )
    cure = f'Open it with the mode "{mode}", or use io.BytesIO.'
    try:
        is_text = isinstance(getattr(file, method)(nothing), str)
    except TypeError:
        is_text = True
    except ValueError as error:
        raise InputError(f"{name_of(file)} is not open to {method}. {cure}") from error
    if is_text:
        raise InputError(f"{name_of(file)} is in text mode, but a model file is binary. {cure}")
