"""A warning from a lazy task, given to the user who asked for that task."""

import uuid
from dataclasses import dataclass
from typing import Any, Self

from tsetlinkit._base.errors import DataWarning, users_line, warn_at
from tsetlinkit.distributed._cluster import dask_module

_TOPIC = "tsetlinkit"
_given: set[str] = set()
"""The calls that have warned. Each partition may, but the user hears of the first."""


@dataclass(frozen=True)
class Relay:
    call: str
    line: tuple[str, int]
    topic: str | None
    """On which the current client listens, if there is one."""

    @classmethod
    def here(cls) -> Self:
        try:
            client = dask_module("distributed").get_client()
        except ValueError:
            return cls(uuid.uuid4().hex, users_line(), None)
        client.subscribe_topic(topic := f"{_TOPIC}-{client.id}", lambda event: _give(*event[1]))
        return cls(uuid.uuid4().hex, users_line(), topic)

    def send(self, warning: Warning) -> None:
        dask, message = dask_module("distributed"), str(warning)
        try:
            worker = dask.get_worker()
        except ValueError:  # one of Dask's local schedulers
            _give(self.call, message, *self.line)
            return
        if self.topic:
            worker.log_event(self.topic, [self.call, message, *self.line])
        else:  # Dask hands this to every client
            dask.warn(message, DataWarning)


def _give(call: str, message: str, *line: Any) -> None:
    if call not in _given:
        _given.add(call)
        warn_at(message, *line)
