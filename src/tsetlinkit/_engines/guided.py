"""What an engine needs to train guided machines: their state, their rows and their settings.

`guided_reference.py` states the rule. Clauses are the last axis everywhere, as the native engine
works on a vector of them at once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._base.limits import check_memory
from tsetlinkit._model.losses import Link

Float32s = NDArray[np.float32]

CLAUSES_AT_ONCE = 64
"""A machine has a multiple of this many clauses."""
LEVEL_BITS = 11
LEVEL = 1 << LEVEL_BITS
"""An automaton includes its literal from state 0 on, and once more for each further LEVEL."""
LOWEST_STATE, HIGHEST_STATE = -LEVEL, 3 * LEVEL - 1
MOST_LITERALS = 1 << 14
"""A clause that includes this many gives 0, so that its count of false ones fits in 16 bits."""
MOST_PENDING = 1 << 14
"""The most that the steps of a batch may add up to, for the same reason."""


@dataclass(frozen=True)
class Thermometers:
    """A row's bits, in runs in which a true bit implies all before it. A run may be one bit."""

    is_first: NDArray[np.bool_]
    """(bits,): whether a run begins here."""
    doublings: NDArray[np.uint8]
    """(bits,): each halves the LEVEL, so that a column of few bits weighs against one of many."""
    directions: NDArray[np.int8]
    """(bits,): +1 if the bit may only raise the score, -1 if only lower it, else 0."""

    def __len__(self) -> int:
        return len(self.is_first)


@dataclass(frozen=True)
class GuidedRows:
    cells: RaggedArray
    """Per row, the last true bit of each thermometer that has one."""
    targets: Float32s
    """(rows, outputs): what the inverse of the link should give."""
    visits: Float32s
    """(rows,): how often an epoch shows each row, a fraction by chance."""
    factors: Float32s
    """(rows,): under a log link, multiplies the gradient of each visit."""
    held_out: RaggedArray
    """Per machine, the rows that it never sees."""


@dataclass(frozen=True)
class GuidedParameters:
    link: Link
    learning_rate: float
    """Of the weights."""
    weight_decay: float
    """The fraction that the weights lose in an epoch."""
    feedback: float
    """The states that an automaton moves for a typical pull."""
    most_feedback: int
    """On one row."""
    forgetting: float
    """How far every automaton moves towards exclude in an epoch; each doubling halves it."""
    n_favoured: int
    """The thermometers that a machine uses most are forgotten no faster than that."""
    neglect: float
    """How much further the automata of the least used ones move."""
    batch_size: int
    """The automata take the feedback of this many rows at once."""
    start_literals: float
    """How many a new clause includes, for each unit of its tolerance."""
    start_columns: float
    """The fraction of the thermometers from which it takes them."""
    least_active: int
    """A clause that was above 0 on fewer rows of an epoch starts afresh."""
    power: float = 0.0
    """Under a log link, that of the Tweedie loss."""
    quantile: float = 0.0
    """Under the identity link, that of the pinball loss; 0 for the squared error."""


@dataclass(frozen=True)
class Epochs:
    """A part of a round. Over a round, all rates fall in a straight line to 0."""

    round: int
    first: int
    end: int
    n_in_round: int


@dataclass(frozen=True)
class GuidedMachines:
    """Machines of one size that learn apart. The first epoch of round 0 starts their clauses."""

    keys: stream.Keys
    """(machines,), the source of each one's draws."""
    tolerances: NDArray[np.int16]
    """(machines, clauses)"""
    signs: NDArray[np.int8]
    """(machines, clauses): the sign that a clause's weights must have, or 0 for any."""
    states: NDArray[np.int16]
    """(machines, bits, 2, clauses): the automata of each bit, and of its negation."""
    weights: Float32s
    """(machines, outputs, clauses), for clause outputs from 0 to 1."""
    bias: Float32s
    """(machines, outputs)"""
    mean_outputs: Float32s
    """(machines, clauses), a running mean."""
    running: Float32s
    """(machines, 4): running means of the outputs' squared norm, the curvature and the pull, and
    how many rows back the last one reaches."""

    @classmethod
    def blank(
        cls,
        keys: stream.Keys,
        tolerances: NDArray[np.int16],
        signs: NDArray[np.int8],
        n_bits: int,
        intercept: NDArray[np.floating],
        curvature: float,
    ) -> Self:
        n_machines, n_clauses = tolerances.shape
        check_memory(
            4 * tolerances.size * (2 * n_bits + len(intercept)),
            f"{tolerances.size:,} clauses on {n_bits:,} bits",
            "Use fewer columns, or lower n_thresholds, max_categories or max_words.",
        )
        return cls(
            keys,
            tolerances,
            signs,
            states=np.full((n_machines, n_bits, 2, n_clauses), LOWEST_STATE, np.int16),
            weights=np.zeros((n_machines, len(intercept), n_clauses), np.float32),
            bias=np.tile(intercept.astype(np.float32), (n_machines, 1)),
            mean_outputs=np.zeros(tolerances.shape, np.float32),
            running=np.tile(np.array([1, curvature, 0, 0], np.float32), (n_machines, 1)),
        )

    def __len__(self) -> int:
        return len(self.keys)


def inclusions(states: NDArray[np.int16], thermometers: Thermometers) -> NDArray[np.int16]:
    """How many times each literal is included, from one machine's states and in their shape."""
    shifts = (LEVEL_BITS - thermometers.doublings).astype(np.int16)[:, None, None]
    return np.asarray(np.maximum((states >> shifts) + np.int16(1), np.int16(0)))
