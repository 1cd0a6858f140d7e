"""The Tsetlin machine in plain NumPy, one sample after another. Read it beside the papers.

This is the statement of the algorithm. The tests hold every other engine to it, bit for bit.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.stream import CERTAIN
from tsetlinkit._engines import draws
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Lists, Voter

Booleans = NDArray[np.bool_]


def selection_chance(learning: Learning, margin: int) -> int:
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


def feedback(learning: Learning, vote: int, target: int) -> tuple[int, int]:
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


class ReferenceEngine:
    def train(self, machine: Machine, learning: Learning, bits: Bits, schedule: Schedule) -> None:
        literals = bits.literals()
        events: Counter[int] = Counter()
        for bank, row, target in zip(schedule.banks, schedule.rows, schedule.targets, strict=True):
            _step(machine, learning, schedule, bank, events[bank], literals[row], int(target))
            events[bank] += 1

    def clause_outputs(self, clauses: Lists, bits: Bits) -> Booleans:
        literals = bits.literals()
        outputs = np.zeros((len(bits), len(clauses)), dtype=bool)
        for clause in range(len(clauses)):
            if len(included := clauses[clause]):
                outputs[:, clause] = literals[:, included].all(axis=1)
        return outputs

    def class_sums(self, voter: Voter, bits: Bits) -> NDArray[np.int64]:
        votes = np.zeros((len(voter.literals), len(voter.bias)), dtype=np.int64)
        for clause in range(len(voter.literals)):
            votes[clause, voter.outputs[clause]] = voter.weights[voter.outputs.span(clause)]
        return self.clause_outputs(voter.literals, bits) @ votes + voter.bias


def _step(
    machine: Machine,
    learning: Learning,
    schedule: Schedule,
    bank: int,
    event: int,
    literals: Booleans,
    target: int,
) -> None:
    """Show one sample to one bank."""
    states, weights = machine.states[bank], machine.weights[bank]
    key, active = schedule.keys[bank], schedule.active[bank]

    # An empty clause fires in training, or it could never learn. A frozen one has nothing to learn.
    included = states >= machine.n_states
    fires = active & ~(included & ~literals).any(axis=1)
    if learning.frozen:
        fires &= included.any(axis=1)
    vote = int(np.sum(machine.polarity * weights * fires)) - int(machine.thresholds[bank])

    # The threshold is the weight of one more clause, which always fires and votes against.
    direction, chance = feedback(learning, vote, target)
    *selected, threshold_selected = draws.selected(key, event, len(states) + 1, chance)
    if learning.learn_threshold and threshold_selected:
        machine.thresholds[bank] -= direction

    for clause in np.flatnonzero(selected & active).tolist():
        if machine.polarity[clause] == direction:
            budget = learning.max_literals
            rewarded = fires[clause] and (budget is None or included[clause].sum() <= budget)
            coins = draws.coins(key, event, clause, len(literals), learning.coin_chance)
            moves = type_one(rewarded, literals, coins, learning.boost)
            weight_change = int(rewarded)
        else:
            floor = learning.weight_floor
            moves = type_two(fires[clause], literals)
            weight_change = -int(fires[clause] and (floor is None or weights[clause] > floor))
        if learning.weighted:
            weights[clause] += weight_change
        if not learning.frozen:
            states[clause] = np.clip(states[clause] + moves, 0, 2 * machine.n_states - 1)
