"""The progress of a fit, saved as it goes.

A fit is repeatable, so a second run asks for the same slots in the same order as the first, and
finds in them what that one had reached. The checkpoint in force is ambient, because it must reach
machines inside composites and pipelines.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tsetlinkit._base.atomic import check_writable
from tsetlinkit._base.errors import InputError, ModelFileError
from tsetlinkit._base.version import __version__
from tsetlinkit._files import container

_WORK_PER_SAVING = 20
"""Saving takes no more than about a twentieth of the time."""
_HINT = "Delete it to start anew, or give another path."


@dataclass
class CheckpointSlot:
    """What one step of a fit has reached. It is empty at first."""

    subject: str
    description: dict[str, Any] = field(default_factory=dict)
    arrays: container.Arrays = field(default_factory=dict)


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a file, not {path!r}.")
        check_writable(path)
        self._path, self._n_taken, self._due = path, 0, 0.0
        self._slots = self._read() if Path(path).exists() else []

    def next_slot(self, *subject: Any) -> CheckpointSlot:
        """`subject` is all that decides the step: arrays, and whatever JSON can hold."""
        own = digest(*subject)
        if self._n_taken == len(self._slots):
            self._slots.append(CheckpointSlot(own))
        slot = self._slots[self._n_taken]
        if slot.subject != own:
            raise InputError(
                f"{self._path} is the checkpoint of a fit with other rows or settings. {_HINT}"
            )
        self._n_taken += 1
        return slot

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self) -> None:
        began = time.monotonic()
        parts = [
            ({"subject": slot.subject, "state": slot.description}, slot.arrays)
            for slot in self._slots
        ]
        entries, arrays = container.joined(parts)
        container.write(self._path, {container.CHECKPOINT: __version__, "slots": entries}, arrays)
        ended = time.monotonic()
        self._due = ended + _WORK_PER_SAVING * (ended - began)

    def _read(self) -> list[CheckpointSlot]:
        try:
            description, arrays = container.read(self._path)
            release = description[container.CHECKPOINT]
            parts = container.parted(description["slots"], arrays)
            slots = [CheckpointSlot(entry["subject"], entry["state"], own) for entry, own in parts]
        except (ModelFileError, LookupError, TypeError) as error:
            raise InputError(
                f"{self._path} exists and is not a whole checkpoint, so it is left alone. {_HINT}"
            ) from error
        if release != __version__:  # whose random stream may differ
            raise InputError(f"{self._path} is a checkpoint of tsetlinkit {release}. {_HINT}")
        return slots


_current: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)


def current_checkpoint() -> Checkpoint | None:
    return _current.get()


@contextmanager
def checkpoint_at(path: str | os.PathLike[str] | None) -> Iterator[None]:
    """With None, the checkpoint of an enclosing fit stays in force."""
    token = _current.set(current_checkpoint() if path is None else Checkpoint(path))
    try:
        yield
    finally:
        _current.reset(token)


def digest(*things: Any) -> str:
    total = hashlib.sha256()
    for thing in things:
        if isinstance(thing, np.ndarray):
            total.update(f"{thing.dtype}{thing.shape}".encode())
            total.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
        else:
            total.update(json.dumps(thing, sort_keys=True).encode())
    return total.hexdigest()
