"""The C++ engine."""

import os
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray, empty_words, unpack
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._base.limits import check_memory
from tsetlinkit._engines import _native
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._engines.teams import threads_and_team_size
from tsetlinkit._model.automata import Hyperparameters, Machine
from tsetlinkit._model.clauses import STRICT, Clauses, Matching

KERNELS = tuple(_native.kernels())
"""Those that this CPU can run, fastest first."""

_BYTES_OF_A_SCORE = 16
"""The sum, and the float that is made of it."""
_BYTES_OF_A_TALLY = 4096
"""The least in which the engine adds up one output's votes on a block of rows."""


def chosen_kernel(name: str | None = None) -> str:
    name = name or os.environ.get("TSETLINKIT_KERNEL") or KERNELS[0]
    if name not in KERNELS:
        raise InputError(
            f"This CPU has no kernel {name!r}. "
            f"Unset TSETLINKIT_KERNEL or choose from {listed(KERNELS)}."
        )
    return name


class NativeEngine:
    def __init__(self, n_jobs: int | None = None, kernel: str | None = None) -> None:
        """`n_jobs` counts as in scikit-learn: None is 1, -1 is every core, -2 all but one."""
        n_jobs = int(n_jobs or 1)
        self.n_threads = n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)
        self.kernel = chosen_kernel(kernel)

    def train(
        self, machine: Machine, learning: Hyperparameters, bits: AnyBits, schedule: Schedule
    ) -> None:
        machine.check_headroom(len(schedule.outputs))
        n_threads, team_size = self._split(machine)
        _native.train(self.kernel, n_threads, machine, learning, bits, schedule, team_size)

    def voter(self, machine: Machine) -> Clauses:
        if not all(a.flags.carray for a in (machine.states, machine.weights, machine.thresholds)):
            return machine.voter()  # they are mapped or broadcast, or came in a message
        lengths = np.empty(machine.states.shape[:2], dtype=np.int64)
        literals = _native.included(self.kernel, self.n_threads, machine, lengths)
        return machine.voter(RaggedArray.of(lengths.ravel(), literals))

    def clause_outputs(
        self, clauses: RaggedArray, bits: AnyBits, matching: Matching = STRICT
    ) -> NDArray[Any]:
        check_memory(
            len(bits) * len(clauses) * (9 / 8 if matching.tolerance is None else 4),
            f"The outputs of {len(clauses):,} clauses on {len(bits):,} rows",
            "Take fewer rows at a time.",
        )
        if matching.tolerance is not None:
            outputs = np.empty((len(bits), len(clauses)), dtype=np.int32)
            _native.fuzzy_outputs(self.kernel, self.n_threads, clauses, matching, bits, outputs)
            return outputs
        words = empty_words(len(bits), len(clauses))
        _native.clause_outputs(self.kernel, self.n_threads, clauses, matching, bits, words)
        return unpack(words, len(clauses))

    def class_sums(self, voter: Clauses, bits: AnyBits) -> NDArray[np.int64]:
        check_memory(
            len(voter.bias) * (len(bits) * _BYTES_OF_A_SCORE + _BYTES_OF_A_TALLY),
            f"The scores of {len(voter.bias):,} classes on {len(bits):,} rows",
            "Take fewer rows at a time.",
        )
        sums = np.empty((len(bits), len(voter.bias)), dtype=np.int64)
        _native.class_sums(self.kernel, self.n_threads, voter, bits, sums)
        return sums

    def _split(self, machine: Machine) -> tuple[int, int]:
        return threads_and_team_size(machine, self.n_threads)
