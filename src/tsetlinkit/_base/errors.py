"""Errors and warnings. Every message names the cause and gives a hint."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from types import FrameType
from typing import Any

_LIBRARIES = ("tsetlinkit", "sklearn", "joblib", "contextlib", "functools")
"""What may stand between the user's line and a warning."""
_diversion = ContextVar[Callable[[Warning], None] | None]("diversion", default=None)


class InputError(ValueError):
    """The data, a file or a parameter cannot be used as given."""


class ModelFileError(InputError):
    """A model file is damaged, foreign, or newer than this release."""


class UnknownParameterError(InputError, TypeError):
    """Also a TypeError, as Python's own would be."""


class TooLargeError(InputError):
    """Nothing is wrong with the request, but it does not fit in this computer's memory."""


class DataWarning(UserWarning):
    """The data was used, but perhaps not in the way that was meant."""


class OutlierWarning(DataWarning):
    """A fit left rows out. The command says so in its own words."""


class SampleWarning(DataWarning):
    """A fit learnt from a sample only. Likewise."""


def warn(message: str, category: type[Warning] = DataWarning, *, topic: str = "") -> None:
    """Warn at the user's line, once for each call that it makes. Every warning goes through here.

    Of messages with the same `topic`, only the first is given.
    """
    if (send := _diversion.get()) is not None:
        send(category(message))
        return
    call, level = _users_call()
    # Kept in the frame of the user's call, so that it ends with that call. A decorator could not
    # do that, as the call may be scikit-learn's, and to hold the frame would keep its X alive.
    given = call.f_locals.setdefault("<warnings given>", set())
    # The filters are part of the key, so that a warning that was silenced does not count.
    if (key := (topic or message, *warnings.filters)) not in given:
        warnings.warn(message, category, stacklevel=level)
        given.add(key)


@contextmanager
def diverted(send: Callable[[Warning], None]) -> Iterator[None]:
    """This thread's warnings go to `send` instead."""
    token = _diversion.set(send)
    try:
        yield
    finally:
        _diversion.reset(token)


def users_line() -> tuple[str, int]:
    """The file and the line of the present call, for work that runs after it has returned."""
    call = _users_call()[0]
    frame = call.f_back or call
    return frame.f_code.co_filename, frame.f_lineno


def warn_at(message: str, file: str, line: int) -> None:
    warnings.warn_explicit(message, DataWarning, file, line)


def _users_call() -> tuple[FrameType, int]:
    """The frame that the user's line called, and the caller's `stacklevel` for that line."""
    call, level = sys._getframe(1), 2
    while call.f_back and call.f_back.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        call, level = call.f_back, level + 1
    return call, level


def listed(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, quoted, for a message."""
    every = list(items)
    shown = ", ".join(repr(item) for item in every[:limit])
    return shown if len(every) <= limit else f"{shown} and {len(every) - limit} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or lists them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listed(by_folded.values(), 12)}."


DATA_ROWS: ContextVar[bool] = ContextVar("data_rows", default=False)
"""Whether columns are those of a file that the command read, and so indexed by data row from 0."""


def rows_named(are_meant: Any, cells: object) -> str:
    """Those of a user's column at which an array is true: by its index, or else by position."""
    positions, index = are_meant.nonzero()[0], getattr(cells, "index", None)
    if index is None or callable(index):
        return f"the rows at positions {listed(positions.tolist())}"
    if DATA_ROWS.get():
        return f"data rows {listed((index[positions] + 1).tolist())}"
    return f"the rows with the index {listed(index[positions].tolist())}"
