"""The bytes of a file or of standard input, unpacked."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._tables.limits import BLOCK_BYTES, check_fits_whole

_PACKING = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh.1AY&SY)|(?P<xz>\xfd7zXZ)|(?P<zip>PK\x03)")
_OF_A_WORKBOOK = {"[Content_Types].xml", "mimetype"}
_BESIDE_A_TABLE = re.compile(r"(^|/)(\.|__MACOSX/|readme|licen[cs]e)|/$", re.IGNORECASE)


class Source:
    """Can be read any number of times, and refuses to go on if the file has changed."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        if not isinstance(source, str | os.PathLike) or "\0" in str(source):
            raise InputError(f'source must be a path or "-", not this {type(source).__name__}.')
        self.name = "Standard input" if source == "-" else os.fspath(source)
        self.path = Path(source).expanduser().absolute()
        self.is_folder = source != "-" and self.path.is_dir()
        # A pipe gives its content only once, so that is kept.
        self._piped = sys.stdin.buffer.read() if source == "-" else None
        if source != "-" and not self.is_folder and not self.path.is_file():
            self._piped = Path(source).expanduser().read_bytes()
        self._stamp = self._current_stamp()

    def check_unchanged(self) -> None:
        if self._current_stamp() != self._stamp:
            raise InputError(
                "the file changed while it was being read. Start again when it is complete."
            )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._stored() as file:
            if not self._packing:
                yield file
                return
            with damaged(self._packing), _UNPACKERS[self._packing](file) as stream:
                yield stream

    def seekable(self) -> IO[bytes]:
        """For a format that jumps about. A packed file is then held in memory."""
        return io.BytesIO(self._content) if self._packing else self._stored()

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @cached_property
    def size(self) -> float:
        """In bytes. Of gzip, bz2 and xz it is estimated from the first block."""
        with self._stored() as file:
            if self._packing == "zip":
                return max(member.file_size for member in zipfile.ZipFile(file).infolist())
            if not self._packing:
                return file.seek(0, os.SEEK_END)
            # Reading far ahead would hide how much of the file has been unpacked.
            sparing = SimpleNamespace(read=lambda size: file.read(min(size, 1024)))
            with damaged(self._packing), _UNPACKERS[self._packing](sparing) as stream:
                size, n_read = len(stream.read(BLOCK_BYTES)), file.tell()
            return size if size < BLOCK_BYTES else size * file.seek(0, os.SEEK_END) / n_read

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

    def _current_stamp(self) -> tuple[int, ...]:
        status = self.path.stat() if self._piped is None and not self.is_folder else None
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status else ()

    def _stored(self) -> IO[bytes]:
        self.check_unchanged()
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    @cached_property
    def _packing(self) -> str | None:
        with self._stored() as file:
            packing = (mark := _PACKING.match(file.read(10))) and mark.lastgroup
            # A workbook is a zip file too, and so may be one that does not open.
            with suppress(Exception):
                if packing != "zip" or _OF_A_WORKBOOK.isdisjoint(zipfile.ZipFile(file).namelist()):
                    return packing
        return None

    @cached_property
    def _content(self) -> bytes:
        content = io.BytesIO()
        with self.open() as stream:
            while content.write(stream.read(BLOCK_BYTES)):
                check_fits_whole(2 * max(self.size, content.tell()))
        return content.getvalue()


@contextmanager
def damaged(name: str) -> Iterator[None]:
    """The libraries raise all kinds of errors on a broken file."""
    try:
        yield
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        is_fault = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_fault or isinstance(error, InputError | ImportError):
            raise
        cause = f"the {name} data is damaged, cut short or locked ({str(error)[:100]!r})"
        raise InputError(f"{cause}. Save or copy it again.") from error


def members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Python would unpack other methods than the usual one without any bound."""
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
        raise InputError("this zip file is packed by an unusual method. Unpack it first.")
    return archive.infolist()


def _unzipped(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    tables = [one for one in members(archive) if not _BESIDE_A_TABLE.search(one.filename)]
    if len(tables) != 1:
        names = listed(one.filename for one in tables) or "no table"
        raise InputError(f"this zip file holds {names}. Unpack it, and give one table.")
    return archive.open(tables[0])


_UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open, "zip": _unzipped}
