"""The C++ engine."""

import os

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, empty_words, unpack
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._engines import _native
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Lists, Voter

KERNELS = tuple(_native.kernels())
"""Those that this CPU can run, fastest first."""


class NativeEngine:
    def __init__(self, n_jobs: int | None = None, kernel: str | None = None) -> None:
        """`n_jobs` counts as in scikit-learn: None is 1, -1 is every core, -2 all but one."""
        n_jobs = int(n_jobs or 1)
        self.n_threads = n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)
        self.kernel = kernel or os.environ.get("TSETLINKIT_KERNEL") or KERNELS[0]
        if self.kernel not in KERNELS:
            raise InputError(
                f"This CPU has no kernel {self.kernel!r}. "
                f"Unset TSETLINKIT_KERNEL or choose from {listed(KERNELS)}."
            )

    def train(self, machine: Machine, learning: Learning, bits: Bits, schedule: Schedule) -> None:
        _native.train(self.kernel, self.n_threads, machine, learning, bits, schedule)

    def clause_outputs(self, clauses: Lists, bits: Bits) -> NDArray[np.bool_]:
        words = empty_words(len(bits), len(clauses))
        _native.clause_outputs(self.kernel, self.n_threads, clauses, bits, words)
        return unpack(words, len(clauses))

    def class_sums(self, voter: Voter, bits: Bits) -> NDArray[np.int64]:
        sums = np.empty((len(bits), len(voter.bias)), dtype=np.int64)
        _native.class_sums(self.kernel, self.n_threads, voter, bits, sums)
        return sums
