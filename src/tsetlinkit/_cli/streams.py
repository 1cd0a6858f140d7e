"""Standard output and standard error, so that no failure to write goes unnoticed."""

import errno
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class Sink(io.RawIOBase):
    """The bytes of a standard stream, which is None if it was closed. It fails only once."""

    def __init__(self, stream: TextIO | None, *, defers: bool = False) -> None:
        self.defers = defers
        """Whether a failure is only noted, so that the work goes on."""
        self.failure: OSError | None = None
        self._stream: Any = stream

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._stream and self._stream.isatty())

    def fileno(self) -> int:
        return int(self._stream.fileno()) if self._stream else super().fileno()

    def write(self, data: Any) -> int | None:
        if self.failure:
            return len(data)
        try:
            if self._stream is None:
                raise OSError(errno.EBADF, "It is closed")
            # Past Python's own buffer, which would try again at exit.
            buffer = self._stream.buffer
            if (n_written := getattr(buffer, "raw", buffer).write(data)) is None:
                raise OSError(errno.EAGAIN, "It is full, and does not wait for its reader")
        except OSError as error:
            self.failure = OSError(error.errno, error.strerror, "Standard output")
            if not self.defers:
                raise self.failure from error
            return len(data)
        return int(n_written)


@contextmanager
def whole_output() -> Iterator[Sink]:
    """All that is printed arrives, or an OSError is raised at the latest on leaving."""
    sink = Sink(sys.stdout)

    def finish() -> None:
        sys.stdout.flush()
        if sink.failure:
            raise sink.failure

    with redirect_stdout(_text(sys.stdout, sink)):
        try:
            yield sink
            finish()
        except SystemExit:  # after the help, whose errors argparse hides
            finish()
            raise
        finally:
            sink.defers = True  # an error that is under way comes first
            sys.stdout.flush()


@contextmanager
def harmless_messages() -> Iterator[None]:
    """A message that cannot be shown stops no work, and never lands in the output."""
    with redirect_stderr(_text(sys.stderr, Sink(sys.stderr, defers=True))):
        try:
            yield
        finally:
            sys.stderr.flush()


def _text(stream: TextIO | None, sink: Sink) -> TextIO:
    """A buffered writer completes a short write. With PYTHONUNBUFFERED, Python has none."""
    if stream is None:
        return io.TextIOWrapper(io.BufferedWriter(sink), "utf-8", "backslashreplace")
    if not isinstance(stream, io.TextIOWrapper):  # a caller's own, such as a StringIO
        return stream
    stream.flush()
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(
        io.BufferedWriter(sink), stream.encoding, "backslashreplace", line_buffering=by_line
    )
