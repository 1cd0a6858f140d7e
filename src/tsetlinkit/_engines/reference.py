"""The Tsetlin machine in plain NumPy, one sample after another. Read it beside the papers.

This is the statement of the algorithm. The tests hold every other engine to it, bit for bit.
"""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._base.stream import CERTAIN
from tsetlinkit._engines import draws
from tsetlinkit._engines.schedule import FOCUSED, Schedule
from tsetlinkit._model.automata import Hyperparameters, Machine
from tsetlinkit._model.clauses import STRICT, Clauses, Matching

Booleans = NDArray[np.bool_]


def selection_chance(learning: Hyperparameters, margin: int) -> int:
    """How likely each clause is to get feedback, given margin = target * vote."""
    T = learning.T
    match learning.selection:
        case "proportional":
            return (T - min(max(margin, -T), T)) * CERTAIN // (2 * T)
        case "mistakes":
            return CERTAIN if margin <= 0 else 0
        case "margin":
            return CERTAIN if margin <= T else 0
    return CERTAIN


def feedback(learning: Hyperparameters, vote: int, target: int) -> tuple[int, int]:
    """Which way the vote should move, and how likely each clause is to be selected for that."""
    if learning.selection != "regression":
        return target, selection_chance(learning, target * vote)
    T = learning.T
    error = min(max(vote, 0), T) - target
    return (+1 if error < 0 else -1), abs(error) * CERTAIN // T * abs(error) // T  # (error / T)^2


def type_one(fires: bool, literals: Booleans, coins: Booleans, boost: bool) -> NDArray[np.int_]:
    """The move of each automaton. A coin is true with probability 1/s."""
    if not fires:
        return np.where(coins, -1, 0)
    return np.where(literals, np.where(coins & (not boost), 0, +1), np.where(coins, -1, 0))


def type_two(fires: bool, literals: Booleans) -> NDArray[np.int_]:
    """The move of each automaton: towards any literal that would have silenced the clause."""
    return np.where(fires & ~literals, +1, 0)


def fuzzy_type_one(literals: Booleans, included: Booleans, may_grow: bool) -> NDArray[np.int_]:
    """The move of each automaton of a fuzzy clause that fires."""
    return np.where(literals, int(may_grow), np.where(included, 0, -1))


def patches_of(literals: Booleans, matching: Matching) -> Booleans:
    """(patches, literals) of a row's literals. Without convolution, the row is the only patch."""
    if matching.patches:
        return matching.patches.literals(literals[: len(literals) // 2])
    return literals[None]


def evaluate(included: Booleans, patches: Booleans, matching: Matching) -> NDArray[np.int_]:
    """(clauses, patches). A clause's output is the largest in its row."""
    false_literals = (included.astype(np.float32) @ ~patches.T).astype(int)
    return np.maximum(0, (matching.tolerance or 1) - false_literals)


class ReferenceEngine:
    def train(
        self, machine: Machine, learning: Hyperparameters, bits: AnyBits, schedule: Schedule
    ) -> None:
        machine.check_headroom(len(schedule.outputs))
        literals, n_literals = bits.literals(), machine.states.shape[2]
        events: Counter[int] = Counter()
        steps = zip(schedule.outputs.tolist(), schedule.targets.tolist(), strict=True)
        for step, (output, target) in enumerate(steps):
            bank = 0 if machine.shared else output
            if schedule.follows is None or not schedule.follows[step]:
                patches = patches_of(literals[schedule.rows[step]], machine.matching)
                visit = _Visit(
                    machine, learning, schedule, bank, events[bank], patches[:, :n_literals]
                )
            if output == FOCUSED:
                output = visit.rival(events[bank], int(schedule.outputs[step - 1]))
            if output is not None:
                visit.step(events[bank], output, target)
            events[bank] += 1

    def voter(self, machine: Machine) -> Clauses:
        return machine.voter()

    def clause_outputs(
        self, clauses: RaggedArray, bits: AnyBits, matching: Matching = STRICT
    ) -> NDArray[Any]:
        included = np.zeros((len(clauses), 2 * matching.clause_bits(bits.n_bits)), dtype=bool)
        included[clauses.owners(), clauses.items] = True
        outputs = np.zeros((len(bits), len(clauses)), dtype=np.int32)
        for row, literals in enumerate(bits.literals()):
            outputs[row] = evaluate(included, patches_of(literals, matching), matching).max(axis=1)
        return outputs if matching.tolerance else (outputs > 0) & included.any(axis=1)

    def class_sums(self, voter: Clauses, bits: AnyBits) -> NDArray[np.int64]:
        outputs = self.clause_outputs(voter.literals, bits, voter.matching)
        return outputs @ voter.matrix().toarray() + voter.bias


class _Visit:
    """One bank looks at one row, and then takes a step, or with shared clauses several."""

    def __init__(
        self,
        machine: Machine,
        learning: Hyperparameters,
        schedule: Schedule,
        bank: int,
        event: int,
        patches: Booleans,
    ) -> None:
        self.machine, self.learning, self.first_event = machine, learning, event
        self.states, self.patches = machine.states[bank], patches
        self.stuck = None if machine.stuck is None else machine.stuck[bank]
        self.key, self.active = schedule.keys[bank], schedule.active[bank]

        # An empty clause fires in training, or it could never learn; unless it is frozen.
        included = self.states >= machine.boundary
        self.matches = evaluate(included, patches, machine.matching)
        self.outputs = self.matches.max(axis=1) * self.active
        if learning.frozen:
            self.outputs *= included.any(axis=1)
        # Only the bank's own entry means anything, unless the bank is shared.
        self.votes = (machine.polarity * machine.weights) @ self.outputs - machine.thresholds

    def rival(self, event: int, own: int) -> int | None:
        """Focused negative sampling: the higher a wrong class's vote, the likelier it is drawn."""
        T = self.learning.T
        odds = T + self.votes.clip(-T, T)
        odds[own] = 0
        return draws.rival(self.key, event, odds.tolist())

    def step(self, event: int, output: int, target: int) -> None:
        machine, learning, weights = self.machine, self.learning, self.machine.weights[output]
        direction, chance = feedback(learning, int(self.votes[output]), target)

        # The threshold is the weight of one more clause, which always fires and votes against.
        *selected, threshold_selected = draws.selected(self.key, event, len(weights) + 1, chance)
        if learning.learn_threshold and threshold_selected:
            machine.thresholds[output] -= direction

        polarity = np.where(weights >= 0, 1, -1) if machine.shared else machine.polarity
        for clause in np.flatnonzero(selected & self.active).tolist():
            fires, states = bool(self.outputs[clause]), self.states[clause]
            included, literals = states >= machine.boundary, self._patch(clause)
            budget, floor = learning.max_literals or np.inf, learning.weight_floor
            if polarity[clause] != direction:
                moves = type_two(fires, literals | included)  # only excluded literals move
                weight_change = -int(fires and (floor is None or weights[clause] > floor))
            elif machine.matching.tolerance:
                moves = fuzzy_type_one(literals, included, included.sum() < budget)
                moves, weight_change = moves if fires else self._fuzzy_forgetting(event, clause), 0
            else:
                rewarded = fires and included.sum() <= budget
                coins = draws.coins(self.key, event, clause, len(states), learning.coin_chance)
                moves = type_one(rewarded, literals, coins, learning.boost)
                weight_change = int(rewarded)
            if machine.shared:
                weights[clause] += direction * fires
            elif learning.weighted:
                weights[clause] += weight_change
            if self.stuck is not None:
                moves[self.stuck[clause]] = 0
            if not learning.frozen:
                states[:] = np.clip(states + moves, 0, 2 * machine.n_states - 1)

    def _patch(self, clause: int) -> Booleans:
        """The literals of one of the patches on which the clause fires, if there is one."""
        matching = np.flatnonzero(self.matches[clause])
        if len(matching) > 1:
            matching = matching[draws.patch(self.key, self.first_event, clause, len(matching)) :]
        return self.patches[matching[0] if len(matching) else 0]

    def _fuzzy_forgetting(self, event: int, clause: int) -> NDArray[np.int_]:
        """Draws alternate between the plain and the negated literals."""
        n_bits, halves = self.machine.n_bits, 1 + self.machine.negations
        n_draws = halves * round(n_bits / self.learning.s)
        bits = draws.forgotten(self.key, event, clause, n_draws, n_bits)
        literals = [bit + at % halves * n_bits for at, bit in enumerate(bits)]
        return -np.bincount(np.array(literals, dtype=int), minlength=halves * n_bits)
