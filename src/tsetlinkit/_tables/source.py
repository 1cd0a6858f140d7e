"""The bytes of a file or of standard input."""

import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._tables.limits import check_fits_whole

BLOCK_BYTES = 1 << 21
_GZIP_MARK = b"\x1f\x8b"


def widened(block_bytes: int, n_columns: int) -> int:
    """Each column of a block costs a fixed time, so a wide table needs larger blocks."""
    return block_bytes * min(max(1, n_columns // 256), 16)


class _ShortReads:
    """From Python 3.12, gzip reads 128 KB ahead, which hides how much of a file it has unpacked."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, 1024))


class Source:
    """Can be read any number of times, and refuses to go on if the file has changed."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        if not isinstance(source, str | os.PathLike) or "\0" in str(source):
            raise InputError(f'source must be a path or "-", not this {type(source).__name__}.')
        self.name = "Standard input" if source == "-" else os.fspath(source)
        self.path = None if source == "-" else Path(source).expanduser().absolute()
        # A pipe gives its content only once, so that is kept.
        self._piped: bytes | None = None
        if self.path is None:
            self._piped = sys.stdin.buffer.read()
        elif not stat.S_ISREG(Path(source).expanduser().stat().st_mode):
            self._piped = self.path.read_bytes()
        self._stamp = self._current_stamp()
        with self.open() as file:
            self.is_gzip = file.read(2) == _GZIP_MARK
            self.stored_size = file.seek(0, os.SEEK_END)

    @property
    def is_pipe(self) -> bool:
        return self._piped is not None

    def open(self) -> BinaryIO:
        """The bytes as they are stored."""
        self.check_unchanged()
        if self.path is None or self._piped is not None:
            return io.BytesIO(self._piped or b"")
        return self.path.open("rb")

    def check_unchanged(self) -> None:
        if self._current_stamp() != self._stamp:
            raise InputError(
                "the file changed while it was being read. Start again when it is complete."
            )

    def _current_stamp(self) -> tuple[int, ...]:
        if self.path is None or self.is_pipe:
            return ()
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The content, unpacked if it is gzip."""
        with self.open() as file:
            yield from self._unpacked(file, size)

    def head(self, size: int) -> tuple[bytes, float]:
        """The start of the content, and about how many times as long all of it is."""
        with self.open() as file:
            head = next(self._unpacked(_ShortReads(file) if self.is_gzip else file, size), b"")
            return head, self.stored_size / file.tell() if len(head) == size else 1

    def content(self) -> bytes:
        content = io.BytesIO()
        for block in self.blocks():
            content.write(block)
            check_fits_whole(2 * content.tell())
        return content.getvalue()

    def _unpacked(self, file: Any, size: int) -> Iterator[bytes]:
        stream = gzip.GzipFile(fileobj=file) if self.is_gzip else file
        while True:
            try:
                block = stream.read(size)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(
                    "the gzip data is damaged or cut short. Copy the file again."
                ) from error
            self.check_unchanged()
            if not block:
                return
            yield block

    @contextmanager
    def reporting(self) -> Iterator[list[str]]:
        """Puts the name before errors, and before the notes in the list, which become warnings."""
        notes: list[str] = []
        try:
            yield notes
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error.__cause__
        for note in notes:
            warn(f"{self.name}: {note}")
