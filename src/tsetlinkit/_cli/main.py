"""Runs a subcommand, and turns whatever goes wrong into one line and an exit status."""

import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module

from tsetlinkit._base.errors import DATA_ROWS, InputError
from tsetlinkit._cli.arguments import parser
from tsetlinkit._cli.printing import harmless_messages, tell, whole_output, with_flags

_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    with harmless_messages():
        worded: Callable[[str], str] = str
        try:
            with whole_output() as output:
                arguments = parser().parse_args(argv)
                worded = with_flags if arguments.command == "fit" else str
                output.defers = _writes_files(arguments)
                return _run(arguments, worded)
        except KeyboardInterrupt:
            tell("error", "Interrupted.")
            return _INTERRUPTED
        except BrokenPipeError:  # the reader has had enough, as with `| head`
            return _BROKEN_PIPE
        except Exception as error:
            if os.environ.get("TSETLINKIT_TRACEBACK"):
                raise
            tell("error", worded(_cause(error)))
            return 1


def _run(arguments: Namespace, worded: Callable[[str], str]) -> int:
    if not sys.stderr.isatty():
        arguments.quiet = True  # a progress bar would litter a log
    with warnings.catch_warnings():
        # Each subcommand is a module of its own, so that none pays for another's imports.
        command = import_module(f"tsetlinkit._cli.{arguments.command}")
        warnings.simplefilter("default", UserWarning)
        warn_once = cache(lambda text: tell("warning", text))  # a table may be read twice
        warnings.showwarning = lambda message, *_, **__: warn_once(worded(str(message)))
        token = DATA_ROWS.set(True)
        try:
            status = command.run(arguments)
        finally:
            DATA_ROWS.reset(token)
        for text in getattr(arguments, "overridden", ()):
            warn_once(text)
    return status or 0


def _writes_files(arguments: Namespace) -> bool:
    """Those are finished even if nobody reads what is printed on the way."""
    if arguments.command == "reproduce":
        return not arguments.no_page
    flags = "output", "report", "plot", "trajectories"
    return any(vars(arguments).get(flag) not in (None, "-") for flag in flags)


def _cause(error: Exception) -> str:
    if isinstance(error, InputError | ImportError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return f"Out of memory. Ask for a smaller model or use fewer rows. {error}"
    return (
        f"Unexpected {type(error).__name__}: {error}. "
        "Please report it; TSETLINKIT_TRACEBACK=1 shows the details."
    )
