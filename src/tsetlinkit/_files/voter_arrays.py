"""A voter as the arrays of a model file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._files.container import Arrays
from tsetlinkit._model.clauses import Clauses, Matching


def of(voter: Clauses) -> Arrays:
    return {
        "literal_starts": voter.literals.starts,
        "literals": voter.literals.items,
        "output_starts": voter.outputs.starts,
        "outputs": voter.outputs.items,
        "weights": voter.weights,
        "bias": voter.bias,
    }


def narrowed(arrays: Arrays) -> Arrays:
    """Each in the smallest type of integer that holds its values."""

    def narrowest(array: NDArray[Any]) -> np.dtype[Any]:
        low, high = int(array.min(initial=0)), int(array.max(initial=0))
        return np.min_scalar_type(min(low, -high - 1) if low < 0 else high)

    return {name: array.astype(narrowest(array)) for name, array in arrays.items()}


def restored(arrays: Arrays, matching: Matching) -> Clauses:
    def widened(name: str, dtype: type[np.integer[Any]]) -> NDArray[Any]:
        array = arrays[name]
        if array.dtype.kind not in "iu" or array.ndim != 1 or (array.astype(dtype) != array).any():
            raise ValueError(f"{name} must be a list of integers that fit in {np.dtype(dtype)}")
        return array.astype(dtype)

    literals = RaggedArray(widened("literal_starts", np.int64), widened("literals", np.int32))
    outputs = RaggedArray(widened("output_starts", np.int64), widened("outputs", np.int32))
    weights, bias = widened("weights", np.int32), widened("bias", np.int32)
    return Clauses(literals, outputs, weights, bias, matching)
