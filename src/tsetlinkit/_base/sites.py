"""Data that stays where it is, in parts that can be asked for sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Generic, Protocol, Self, TypeVar

Held = TypeVar("Held", covariant=True)
Answer = TypeVar("Answer")


class Partitions(Protocol[Held]):
    """A task is a pure function that can be pickled, so it may run anywhere, or twice."""

    def __len__(self) -> int: ...

    def total(self, task: Callable[[Held], Answer]) -> Answer:
        """The answers of all sites, joined by `+` in one fixed order."""

    def mapped(self, task: Callable[[int, Held], Answer]) -> "Partitions[Answer]":
        """Sites that hold the answers. The task is also told the position of its site."""

    def take(self, positions: Sequence[int]) -> Self: ...


class Sums(tuple[Any, ...]):
    """Answers that add up each with its like."""

    __slots__ = ()

    def __add__(self, other: tuple[Any, ...]) -> "Sums":
        return Sums(own + theirs for own, theirs in zip(self, other, strict=True))


@dataclass(frozen=True)
class LocalPartitions(Generic[Held]):
    """Sites in this process."""

    held: Sequence[Held]

    def __len__(self) -> int:
        return len(self.held)

    def total(self, task: Callable[[Held], Answer]) -> Answer:
        return reduce(add, map(task, self.held))

    def mapped(self, task: Callable[[int, Held], Answer]) -> Any:
        return LocalPartitions[Answer]([task(at, own) for at, own in enumerate(self.held)])

    def take(self, positions: Sequence[int]) -> Self:
        return type(self)([self.held[at] for at in positions])
