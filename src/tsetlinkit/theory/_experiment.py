"""A small machine and its source of samples: what a chain solves and a simulation runs."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import instance, whole
from tsetlinkit._model.automata import Hyperparameters, alternating_polarity
from tsetlinkit.theory._legal import check
from tsetlinkit.theory._problem import Problem

Architecture = Literal["dnf", "voting"]
Start = Literal["boundary", "random"]

LEAST_VOTE: dict[Architecture, int] = {"dnf": 1, "voting": 0}
"""The least vote that predicts 1."""


def polarity_of(architecture: Architecture, n_clauses: int) -> NDArray[np.int8]:
    return np.ones(n_clauses, np.int8) if architecture == "dnf" else alternating_polarity(n_clauses)


@dataclass(frozen=True)
class Experiment:
    """Unweighted clauses that learn a problem, without boost.

    Parameters
    ----------
    problem : Problem
        The source of samples.
    s : float
        Specificity, from 1.
    n_states : int
        N, the states of an automaton per action, from 1 to 128.
    n_clauses : int, default=1
        How many clauses there are.
    T : int, default=None
        The vote target. With None there is none: every clause gets feedback on every sample.
    architecture : {"dnf", "voting"}, default="dnf"
        Predict 1 when any clause fires; or let the clauses alternate between voting for 1 and
        against, and predict 1 unless those against are more.
    swap_feedback : bool, default=False
        Exchange Type I and Type II, so that the machine learns where y = 0.
    start : "boundary", "random" or sequence of int, default="boundary"
        Every automaton at N - 1; each at a random excluding state, as in the paper; or the state
        of each, clause by clause, with the bits before their negations.
    """

    problem: Problem
    _: KW_ONLY
    s: float
    n_states: int
    n_clauses: int = 1
    T: int | None = None
    architecture: Architecture = "dnf"
    swap_feedback: bool = False
    start: Start | Sequence[int] = "boundary"

    def __post_init__(self) -> None:
        instance(Problem, "a Problem, such as Problem.gate('xor')").check("problem", self.problem)
        check(s=self.s, n_states=self.n_states, n_clauses=self.n_clauses, T=self.T)
        check(architecture=self.architecture, swap_feedback=self.swap_feedback)
        # Plain numbers, since NumPy's narrow ones would overflow in the count of states.
        for name, kind in (("s", float), ("n_states", int), ("n_clauses", int)):
            object.__setattr__(self, name, kind(getattr(self, name)))
        if isinstance(self.start, list | tuple | np.ndarray):
            states = np.array(self.start, dtype=object).ravel().tolist()
            object.__setattr__(self, "start", self._checked_states(states))
        else:
            check(start=self.start)

    def _checked_states(self, states: list[int]) -> tuple[int, ...]:
        if len(states) != self._n_automata:
            raise InputError(
                f"start has {len(states)} states. Give {self._n_automata}: one for each bit and "
                "for its negation, in each clause."
            )
        for state in states:
            whole(0, 2 * self.n_states - 1).check("Each state of start", state)
        return tuple(map(int, states))

    @property
    def _n_literals(self) -> int:
        return 2 * self.problem.n_bits

    @property
    def _n_automata(self) -> int:
        return self.n_clauses * self._n_literals

    @property
    def _polarity(self) -> NDArray[np.int8]:
        return polarity_of(self.architecture, self.n_clauses)

    @property
    def _learning(self) -> Hyperparameters:
        if self.T is None:
            return Hyperparameters(T=1, s=self.s, selection="always")
        return Hyperparameters(T=int(self.T), s=self.s)

    def _target(self, y: int) -> int:
        """The sign that the vote should have."""
        return +1 if y != self.swap_feedback else -1

    def _start_ranges(self) -> NDArray[np.intp]:
        """(automata, 2). Each starts uniformly from the first state to just below the second."""
        if not isinstance(self.start, str):
            return np.add.outer(self.start, [0, 1])
        lowest = 0 if self.start == "random" else self.n_states - 1
        return np.tile([lowest, self.n_states], (self._n_automata, 1))

    def _actions(self, outcome: str) -> NDArray[np.bool_]:
        """For each automaton, whether the outcome includes its literal."""
        clauses = outcome.split() if isinstance(outcome, str) else []
        well_formed = all(len(c) == self._n_literals and set(c) <= {"E", "I"} for c in clauses)
        if len(clauses) != self.n_clauses or not well_formed:
            raise InputError(
                f"{outcome!r} is no outcome of this experiment. Give {self.n_clauses} word(s) of "
                f"{self._n_literals} letters: E or I for each bit, then for each negation."
            )
        return np.array(list("".join(clauses))) == "I"

    def _outcome(self, actions: NDArray[np.bool_]) -> str:
        letters = np.where(actions, "I", "E").reshape(self.n_clauses, -1)
        return " ".join(map("".join, letters))


def checked(experiment: Experiment) -> Experiment:
    instance(Experiment, "an Experiment(problem, s=, n_states=)").check("experiment", experiment)
    return experiment


def clause_text(clause: str) -> str:
    """One word of an outcome as a formula: "IEEI" is `x0 AND NOT x1`."""
    n_bits = len(clause) // 2
    names = ["x"] if n_bits == 1 else [f"x{bit}" for bit in range(n_bits)]
    included = [
        "NOT " * negated + name
        for bit, name in enumerate(names)
        for negated in (0, 1)
        if clause[bit + negated * n_bits] == "I"
    ]
    return " AND ".join(included) or "empty"


def outcome_text(outcome: str) -> str:
    return ", ".join(map(clause_text, outcome.split()))
