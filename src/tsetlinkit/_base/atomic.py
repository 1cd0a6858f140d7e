"""Writing a file so that it is whole or untouched."""

import errno
import mmap
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the error that writing would, so that it can come before a long computation."""
    if _standard_descriptor(path):
        return
    target = Path(path)
    if target.is_dir() or str(path).endswith(os.sep):
        raise IsADirectoryError(errno.EISDIR, "This is a folder; give a file name", str(path))
    folder = target.resolve().parent
    if not target.exists() and not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist; create it", str(path))
    if not os.access(target if target.exists() else folder, os.W_OK):
        raise PermissionError(errno.EACCES, "Not writable; choose another place", str(path))
    if target.is_file() and not _can_be_renamed_over(target.resolve()):
        cause = "Its folder does not allow replacing it; choose another place"
        raise PermissionError(errno.EACCES, cause, str(path))


def _can_be_renamed_over(file: Path) -> bool:
    folder = file.parent.stat()
    owners = 0, folder.st_uid, file.stat().st_uid
    is_anothers = folder.st_mode & stat.S_ISVTX and os.geteuid() not in owners  # as in /tmp
    return os.access(file.parent, os.W_OK) and not is_anothers


def is_replaceable(path: str | os.PathLike[str], pattern: bytes) -> bool:
    """Whether writing here would lose nothing, or only a file that begins with this pattern."""
    if _standard_descriptor(path) or not Path(path).is_file() or not Path(path).stat().st_size:
        return True
    with (
        Path(path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return re.match(pattern, data, re.DOTALL) is not None


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """Write beside the target, then rename: a crash or a full disk leaves the old file."""
    write_together({path: content})


def write_together(files: Mapping[Any, bytes | Iterable[bytes]]) -> None:
    """By path. No file is replaced before all are written."""
    with ExitStack() as drafts:
        for path, content in files.items():
            drafts.enter_context(_drafted(path, content))


@contextmanager
def _drafted(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> Iterator[None]:
    parts = [content] if isinstance(content, bytes) else content
    if descriptor := _standard_descriptor(path):  # perhaps a log that the shell appends to
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        with open(descriptor, "wb", closefd=False) as output:
            output.writelines(parts)
        yield
        return
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as output:  # a pipe or a device must not be replaced
            output.writelines(parts)
        yield
        return
    target = Path(path).resolve()
    draft = target.with_name(f".tsetlin-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        yield
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft), str(target)):  # of a file that `parts` reads
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _standard_descriptor(path: str | os.PathLike[str]) -> int | None:
    """1 or 2, if standard output or standard error goes to this file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(Path(path).stat(), os.fstat(descriptor)):
                return descriptor
    return None
