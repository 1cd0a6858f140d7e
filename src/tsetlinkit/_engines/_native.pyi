import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, Words
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Lists, Voter

def kernels() -> list[str]: ...
def train(
    kernel: str,
    n_threads: int,
    machine: Machine,
    learning: Learning,
    bits: Bits,
    schedule: Schedule,
    /,
) -> None: ...
def class_sums(
    kernel: str, n_threads: int, voter: Voter, bits: Bits, sums: NDArray[np.int64], /
) -> None: ...
def clause_outputs(
    kernel: str, n_threads: int, literals: Lists, bits: Bits, outputs: Words, /
) -> None: ...
