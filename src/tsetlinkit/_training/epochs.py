"""Running a machine's epochs, here or wherever `run_by` says."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._engines.base import Engine
from tsetlinkit._engines.schedule import Epoch, Schedule
from tsetlinkit._model.automata import Hyperparameters, Machine
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._training.families import Family
from tsetlinkit._training.goals import ClassSums
from tsetlinkit._training.samples import Samples, TrainingRows


@dataclass(frozen=True)
class Method:
    """How rows become steps, and steps change a machine."""

    family: Family
    learning: Hyperparameters
    shuffle: bool

    def schedule(self, epoch: Epoch, samples: Samples, shape: tuple[int, ...]) -> Schedule:
        order = epoch.order(len(samples), samples.uneven_visits, shuffle=self.shuffle)
        return self.family.schedule(epoch, order, samples.labels, shape)


@dataclass(frozen=True)
class Course:
    start: Machine
    """It is left as it is."""
    method: Method
    rows: TrainingRows
    epochs: Sequence[Epoch]
    watched: Sequence[AnyBits]
    """Rows to vote on after each epoch."""


class Outcome(Protocol):
    """Of one epoch. The next may change it or take it away, so read it before asking for that."""

    @property
    def machine(self) -> Machine: ...

    @property
    def voter(self) -> Clauses: ...

    @property
    def sums(self) -> list[ClassSums]:
        """For each of `Course.watched`."""

    @property
    def n_included(self) -> int: ...


@dataclass(frozen=True)
class LocalOutcome:
    machine: Machine
    watched: Sequence[AnyBits]
    engine: Engine

    @cached_property
    def voter(self) -> Clauses:
        return self.engine.clauses(self.machine)

    @cached_property
    def sums(self) -> list[ClassSums]:
        return [self.engine.class_sums(self.voter, bits) for bits in self.watched]

    @property
    def n_included(self) -> int:
        return len(self.voter.literals.items)


Outcomes = Generator[Outcome, None, None]
Runner = Callable[[Course, Engine], Outcomes]


def _run_here(course: Course, engine: Engine) -> Outcomes:
    machine, method = course.start.copy(), course.method
    for epoch in course.epochs:
        for own, batch in course.rows.batches(epoch):
            schedule = method.schedule(own, batch, machine.weights.shape)
            engine.train(machine, method.learning, batch.bits, schedule)
        yield LocalOutcome(machine, course.watched, engine)


_runner: ContextVar[Runner] = ContextVar("runner", default=_run_here)


def run(course: Course, engine: Engine) -> Outcomes:
    return _runner.get()(course, engine)


@contextmanager
def run_by(runner: Runner) -> Iterator[None]:
    """Ambient, so that it reaches the machines inside composites and pipelines."""
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)
