"""The two hottest loops of training, each by itself: what one more literal in a clause costs.

The machine is rigged so that its clauses never change, and the work is known exactly.
"""

from collections.abc import Iterator
from timeit import repeat

import numpy as np
from harness.targets import Target

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.base import get_engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._model.automata import Hyperparameters, Machine

N_CLAUSES, N_BITS, SHORT, LONG = 2000, 784, 16, 64
ROWS_IN_BLOCK, LITERALS_IN_VECTOR = 256, 8
NEVER = 2.0**40
"""As s, it makes every coin false."""


def seconds(n_literals: int, n_rows: int, *, fires: bool) -> float:
    """Here a clause that fires gets no feedback, and any other gets Type Ib on every row."""
    machine = Machine.blank(1, np.ones(N_CLAUSES, np.int8), N_BITS, 128)
    chosen = np.random.default_rng(0).random((N_CLAUSES, N_BITS)).argsort(axis=1)[:, :n_literals]
    np.put_along_axis(machine.states[0], chosen, 255, axis=1)
    bits, rows = Bits.of(np.full((n_rows, N_BITS), fires)), np.arange(n_rows)
    schedule = Epoch(0, 0).schedule(0 * rows, rows, 0 * rows + 1, (1, N_CLAUSES))
    learning, engine = Hyperparameters(T=1, s=NEVER, selection="mistakes"), get_engine()
    return min(repeat(lambda: engine.train(machine, learning, bits, schedule), number=1, repeat=7))


def nanoseconds_per_literal(n_rows: int, *, fires: bool) -> float:
    short, long = (seconds(n, n_rows, fires=fires) for n in (SHORT, LONG))
    return 1e9 * (long - short) / ((LONG - SHORT) * N_CLAUSES * n_rows)


def run() -> Iterator[Target]:
    forgetting = nanoseconds_per_literal(1024, fires=False) * LITERALS_IN_VECTOR
    evaluating = nanoseconds_per_literal(200_000, fires=True) * ROWS_IN_BLOCK
    print(f"Type Ib on {LITERALS_IN_VECTOR} included literals: {forgetting:.2f} ns")
    print(f"one literal on {ROWS_IN_BLOCK} rows: {evaluating:.2f} ns")
    yield from ()
