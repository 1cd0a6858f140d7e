"""The bytes of a file or of standard input."""

import gzip
import os
import sys
import zlib
from pathlib import Path

from tsetlinkit._base.errors import InputError


def read_bytes(source: str | os.PathLike[str]) -> bytes:
    """The whole content, unpacked if it is gzip."""
    content = sys.stdin.buffer.read() if source == "-" else Path(source).expanduser().read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("the gzip data is damaged or cut short. Copy the file again.") from error
