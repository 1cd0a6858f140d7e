"""The exact Markov chain of an experiment, and the laws that it gives."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.stream import CERTAIN
from tsetlinkit._engines.reference import selection_chance
from tsetlinkit.theory._experiment import (
    LEAST_VOTE,
    Experiment,
    Problem,
    all_patterns,
    check,
    checked,
)
from tsetlinkit.theory._feedback import Move, move_of
from tsetlinkit.theory._markov import (
    Arrival,
    Matrix,
    Stepper,
    arrival,
    closed_classes,
    reachable,
    settled,
)

_MOST_WORK = 1.5e10
_MOST_WORK_TO_SETTLE = 2e9
_SETTLED = 1e-12
_GROWTH = 1.1

_OUTCOMES_IN_REPR = 4

MAX_CHAIN_STATES = 65_536
MAX_TRANSITIONS = 40_000_000
_LEAST_PROBABILITY = 1e-300


@dataclass(frozen=True, eq=False, repr=False)
class Law:
    """The probabilities of states, and of outcomes.

    An outcome has a word for each clause, and a letter for each automaton: E if it excludes its
    literal, I if it includes it. The bits come before their negations, so "IE" is the clause x,
    and "IIEE" is x0 AND x1.
    """

    experiment: Experiment
    states: NDArray[np.float64]
    """An axis of length 2N for each automaton, in the order of an outcome's letters."""

    def probability(self, outcome: str) -> float:
        return float(self._by_actions[tuple(self.experiment._actions(outcome).astype(int))])

    def outcomes(self) -> dict[str, float]:
        """The outcomes that can occur, likeliest first."""
        chances, patterns = self._by_actions.ravel(), all_patterns(self.states.ndim)
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        return {self.experiment._outcome(patterns[at]): float(chances[at]) for at in order}

    def accuracy(self, *, empty_fires: bool = False) -> float:
        """The probability of predicting the next label, noise and all.

        An empty clause gives 0, as in prediction; with `empty_fires` it gives 1, as in training.
        """
        check(empty_fires=empty_fires)
        experiment, problem = self.experiment, self.experiment.problem
        shape = -1, experiment.n_clauses, 1, experiment._n_literals  # outcomes, clauses, inputs
        included = all_patterns(self.states.ndim).reshape(shape)
        fails = (included & ~problem._literals()).any(axis=3)
        fires = ~fails & (included.any(axis=3) | empty_fires)
        votes = np.einsum("c,oci->oi", experiment._polarity.astype(int), fires)
        says_one = (votes >= LEAST_VOTE[experiment.architecture]) != experiment.swap_feedback
        right = np.where(says_one, problem._joint()[:, 1], problem._joint()[:, 0]).sum(axis=1)
        return float(self._by_actions.ravel() @ right)

    @property
    def p_ee(self) -> float:
        """For one clause on one bit: the probability that it is empty."""
        return self.probability("EE")

    @property
    def p_ie(self) -> float:
        """For one clause on one bit: the probability that it is x, the IDENTITY operator."""
        return self.probability("IE")

    @property
    def p_ei(self) -> float:
        """For one clause on one bit: the probability that it is NOT x."""
        return self.probability("EI")

    @property
    def p_ii(self) -> float:
        """For one clause on one bit: the probability that it is x AND NOT x."""
        return self.probability("II")

    @cached_property
    def _by_actions(self) -> NDArray[np.float64]:
        halves = self.states.reshape((2, self.experiment.n_states) * self.states.ndim)
        return np.minimum(halves.sum(axis=tuple(range(1, halves.ndim, 2))), 1)

    def __repr__(self) -> str:
        every = [f"{outcome}: {chance:.6g}" for outcome, chance in self.outcomes().items()]
        more = ", ..." * (len(every) > _OUTCOMES_IN_REPR)
        return f"<Law {', '.join(every[:_OUTCOMES_IN_REPR])}{more}>"


@dataclass(frozen=True)
class Absorption:
    """How runs end in states that no sample changes."""

    probability: float
    mean_samples: float
    """Infinite unless absorption is certain."""
    outcomes: dict[str, float]
    """The probability of being absorbed with each outcome, likeliest first."""


class Chain:
    """The exact law of an experiment: in the long run, after some samples, and at absorption.

    m clauses on k bits have (2N)^(2km) states. More than 65,536 are refused, and so is a chain that
    could have more than 40 million transitions.
    """

    experiment: Experiment

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = checked(experiment)
        self._whole = _transition_matrix(experiment)
        states = np.arange(2 * experiment.n_states)
        each = [(low <= states) & (states < high) for low, high in experiment._start_ranges()]
        start = reduce(np.kron, [possible / possible.sum() for possible in each])
        # All the work is done on the states that a run can reach.
        self._reached = reachable(self._whole, start)
        self._start = start[self._reached]
        self._matrix = self._whole[self._reached][:, self._reached]

    @property
    def transitions(self) -> Matrix:
        """A copy of the sparse transition matrix, with states in the order of `Law.states.flat`."""
        return self._whole.copy()

    def absorbing_states(self) -> NDArray[np.intp]:
        """A row for each state that no sample changes, whether or not a run can reach it."""
        return np.argwhere(_absorbing(self._whole).reshape(self.experiment._shape))

    def recurrent_states(self) -> NDArray[np.intp]:
        """A row for each state to which a run that is there is sure to return."""
        return np.argwhere(closed_classes(self._whole).reshape(self.experiment._shape) >= 0)

    def stationary(self) -> Law:
        """The law in the long run. If there are several, the one that the start leads to."""
        return self._law(self._limit)

    def after(self, n_samples: int) -> Law:
        """The law after that many samples.

        A count that is too large to step through gives the stationary law, if the chain comes
        within 1e-12 of it soon enough, and an InputError if not.
        """
        check(n_samples=n_samples)
        return self._at_times([int(n_samples)])[0]

    def absorption(self) -> Absorption:
        """Whether, where and how soon a run stops changing."""
        absorbing = _absorbing(self._matrix)
        if not absorbing.any():
            return Absorption(0.0, math.inf, {})
        absorbed = self._arrival.law * absorbing
        outcomes = self._law(absorbed).outcomes()
        if absorbing[self._classes >= 0].all():
            return Absorption(1.0, self._arrival.mean_steps, outcomes)
        return Absorption(float(absorbed.sum()), math.inf, outcomes)

    def _at_times(self, times: list[int]) -> list[Law]:
        """The laws after each of some rising numbers of samples."""
        stepper, law, laws = Stepper(self._matrix), self._start, []
        if stepper.work(times[-1]) > _MOST_WORK:
            settled = self._time_to_settle()
            if settled is None:
                raise InputError(
                    f"{times[-1]:,} samples are too many for this chain, which is slow to settle. "
                    f"Ask for at most {int(_MOST_WORK // stepper.work_of_a_step):,}, or use "
                    "fewer states."
                )
            early = [time for time in times if time < settled]
            laws = self._at_times(early) if early else []
            return laws + [self.stationary()] * (len(times) - len(early))
        for before, time in pairwise([0, *times]):
            law = stepper.advance(law, time - before)
            laws.append(self._law(law))
        return laws

    def _time_to_settle(self) -> int | None:
        """The distance to a stationary law never grows, so from then on the law stays put."""
        for time, law in self._course(_MOST_WORK_TO_SETTLE):
            if np.abs(law - self._limit).sum() < _SETTLED:
                return time
        return None

    def _course(self, most_work: float) -> Iterator[tuple[int, NDArray[np.float64]]]:
        """The law of the reached states at ever later times, for as long as the work allows."""
        stepper, law, time, work = Stepper(self._matrix), self._start, 0, 0.0
        while work <= most_work and time < 2**63:
            yield time, law
            steps = math.ceil(time * (_GROWTH - 1)) or 1
            if (work := work + stepper.work(steps)) <= most_work:
                law, time = stepper.advance(law, steps), time + steps

    @cached_property
    def _classes(self) -> NDArray[np.intp]:
        return closed_classes(self._matrix)

    @cached_property
    def _arrival(self) -> Arrival:
        return arrival(self._matrix, self._start, self._classes)

    @cached_property
    def _limit(self) -> NDArray[np.float64]:
        closed = self._classes >= 0
        has_one_end = np.ptp(self._classes[closed]) == 0
        arrived = closed / closed.sum() if has_one_end else self._arrival.law
        return settled(self._matrix, self._classes, arrived)

    def _law(self, of_reached: NDArray[np.float64]) -> Law:
        states = np.zeros(self.experiment._shape)
        states.flat[self._reached] = of_reached
        states.flags.writeable = False
        return Law(self.experiment, states)


def stationary(*, a: float, b: float, c: float, s: float, n_states: int) -> Law:
    """The long-run law of one clause on one bit that gets feedback on every sample.

    Parameters
    ----------
    a, b, c : float
        P(y=1 | x=1), P(y=1 | x=0) and P(x=1). Where a value of 0 or 1 leaves several stationary
        laws, the result is the one that is reached from the state N - 1.
    s : float
        Specificity, from 1.
    n_states : int
        N, the states of an automaton per action, from 1 to 128.

    Returns
    -------
    Law
        With `p_ee`, `p_ie` (the clause is x), `p_ei` (it is NOT x) and `p_ii`.
    """
    return Chain(Experiment(Problem.one_bit(a=a, b=b, c=c), s=s, n_states=n_states)).stationary()


def _absorbing(transitions: Matrix) -> NDArray[np.bool_]:
    return (np.diff(transitions.indptr) == 1) & (transitions.diagonal() > 0)


def _transition_matrix(experiment: Experiment) -> Matrix:
    """A state is the states of all automata, read as the digits of a number.

    Given the sample and which clauses fire, clauses and automata move independently, so the matrix
    is a sum of Kronecker products.
    """
    _check_size(experiment)
    _check_rarest_transition(experiment)
    problem = experiment.problem
    return sum(
        chance * _given_sample(experiment, literals, experiment._target(y))
        for literals, chances in zip(problem._literals(), problem._joint(), strict=True)
        for y, chance in enumerate(chances)
        if chance > 0
    )


def _given_sample(experiment: Experiment, literals: NDArray[np.bool_], target: int) -> Matrix:
    polarity = experiment._polarity.tolist()
    excludes = np.arange(2 * experiment.n_states) < experiment.n_states
    firing = reduce(np.kron, [excludes | literal for literal in literals])

    def clause(sign: int, fires: bool, chance: float) -> Matrix:
        """The moves from those states of a clause in which it gives `fires`."""
        rows = sparse.diags_array((firing == fires).astype(float), format="csr")
        moves = [move_of(sign == target, fires, literal) for literal in literals]
        fed = rows @ _product(_automaton(experiment, move) for move in moves)
        return chance * fed + (1 - chance) * rows

    def clauses(outputs: tuple[bool, ...]) -> Matrix:
        margin = target * int(np.dot(polarity, outputs))
        chance = selection_chance(experiment._hyperparameters, margin) / CERTAIN
        return _product(clause(*each, chance) for each in zip(polarity, outputs, strict=True))

    return sum(map(clauses, product((False, True), repeat=len(polarity))))


def _automaton(experiment: Experiment, move: Move) -> Matrix:
    n = 2 * experiment.n_states
    states = np.arange(n, dtype=np.int32)
    return sum(
        sparse.csr_array((np.full(n, chance), (states, np.clip(states + step, 0, n - 1))), (n, n))
        for step, chance in move.probabilities(experiment.s).items()
    )


def _product(factors: Iterable[Matrix]) -> Matrix:
    # With the format left open, SciPy would store the zeros of a small factor.
    return reduce(lambda left, right: sparse.kron(left, right, format="csr"), factors)


def _check_size(experiment: Experiment) -> None:
    n, n_automata = 2 * experiment.n_states, experiment._n_automata
    hint = "Use fewer bits, clauses or states, or simulate instead."
    if n_automata * math.log2(n) > math.log2(MAX_CHAIN_STATES):
        raise InputError(
            f"The chain has {n}^{n_automata} states, and the limit is {MAX_CHAIN_STATES:,}. {hint}"
        )
    transitions = (2 * n - 1) ** n_automata * 2**experiment.problem.n_bits
    if transitions > MAX_TRANSITIONS:
        raise InputError(
            f"The chain has up to {transitions:,} transitions, and the limit is "
            f"{MAX_TRANSITIONS:,}. {hint}"
        )


def _check_rarest_transition(experiment: Experiment) -> None:
    """One that rounds to 0 would cut the chain in two, and change the answer without a sign."""
    problem, s = experiment.problem, experiment.s
    rarest = (
        _least_above_zero(problem.p_input)
        * _least_above_zero(min(p, 1 - p) for p in problem.p_label)
        * _least_above_zero([1 / s, (s - 1) / s]) ** experiment._n_automata
        / (1 if experiment.T is None else 2 * int(experiment.T)) ** experiment.n_clauses
    )
    if rarest < _LEAST_PROBABILITY:
        raise InputError(
            f"Some transitions are less likely than {_LEAST_PROBABILITY:g}, which floating point "
            "cannot hold. Use a smaller s, and 0 in place of a vanishing probability."
        )


def _least_above_zero(probabilities: Iterable[float]) -> float:
    return min((p for p in probabilities if p > 0), default=1.0)
