import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray, Words
from tsetlinkit._engines.schedule import Schedule
from tsetlinkit._model.automata import Hyperparameters, Machine
from tsetlinkit._model.clauses import Clauses, Matching

_Floats = NDArray[np.float64]

def kernels() -> list[str]: ...
def train(
    kernel: str,
    n_threads: int,
    machine: Machine,
    learning: Hyperparameters,
    bits: AnyBits,
    schedule: Schedule,
    team_size: int,
    /,
) -> None: ...
def included(
    kernel: str, n_threads: int, machine: Machine, lengths: NDArray[np.int64], /
) -> NDArray[np.int32]: ...
def pack(
    kernel: str,
    cells: NDArray[np.uint8],
    cell_bytes: int,
    n_bits: int,
    by_column: bool,
    one: int,
    rows: Words,
    /,
) -> bool: ...
def class_sums(
    kernel: str, n_threads: int, voter: Clauses, bits: AnyBits, sums: NDArray[np.int64], /
) -> None: ...
def clause_outputs(
    kernel: str,
    n_threads: int,
    literals: RaggedArray,
    matching: Matching,
    bits: AnyBits,
    outputs: Words,
    /,
) -> None: ...
def fuzzy_outputs(
    kernel: str,
    n_threads: int,
    literals: RaggedArray,
    matching: Matching,
    bits: AnyBits,
    outputs: NDArray[np.int32],
    /,
) -> None: ...
def clause_masks(
    kernel: str, n_threads: int, literals: RaggedArray, bits: AnyBits, masks: Words, /
) -> None: ...
def masked_sums(
    kernel: str, n_threads: int, masks: Words, values: _Floats, sums: _Floats, /
) -> None: ...
def add_scores(
    kernel: str, n_threads: int, masks: Words, weights: _Floats, scores: _Floats, /
) -> None: ...
def descend(
    kernel: str,
    n_threads: int,
    masks: Words,
    slopes: _Floats,
    curvatures: _Floats,
    weights: _Floats,
    signs: NDArray[np.int8],
    penalties: _Floats,
    n_sweeps: int,
    intercept_steps: _Floats,
    /,
) -> None: ...
def histogram(
    kernel: str,
    n_threads: int,
    masks: Words,
    cells: RaggedArray,
    channels: _Floats,
    sums: _Floats,
    /,
) -> None: ...
