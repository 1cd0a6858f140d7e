"""Sites in this process, which count what would travel and how long each side works."""

import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any

from tsetlinkit._rule_search import problem


@dataclass(frozen=True)
class Exchange:
    """One question to every site. Bytes are those of the pickles, as a mean over the sites."""

    task: str
    bytes_down: int
    bytes_up: float
    site_s: float
    """CPU time, summed over the sites."""


@dataclass(frozen=True)
class MeteredSites:
    held: list[Any]
    log: list[Exchange] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.held)

    def total(self, task: Callable[[Any], Any]) -> Any:
        start = time.process_time()
        replies = [pickle.dumps(task(held)) for held in self.held]
        self._record(task, sum(map(len, replies)) / len(self), start)
        return reduce(add, map(pickle.loads, replies))

    def mapped(self, task: Callable[[int, Any], Any]) -> "MeteredSites":
        start = time.process_time()
        held = [task(at, own) for at, own in enumerate(self.held)]
        self._record(task, 0, start)
        return replace(self, held=held)

    def take(self, positions: Sequence[int]) -> "MeteredSites":
        return replace(self, held=[self.held[at] for at in positions])

    def _record(self, task: Any, bytes_up: float, start: float) -> None:
        inner = task.args[0] if getattr(task, "func", None) is problem._total else task
        name = getattr(getattr(inner, "func", inner), "__name__", type(inner).__name__)
        seconds = time.process_time() - start
        self.log.append(Exchange(name, len(pickle.dumps(task)), bytes_up, seconds))
