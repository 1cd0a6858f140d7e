"""How a model's input columns lie in an image or along a signal."""

import math
from dataclasses import dataclass
from typing import Any

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._base.parameters import whole
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._explain.model import Model


@dataclass(frozen=True)
class Grid:
    """The input columns are in C order."""

    height: int
    width: int
    n_channels: int

    @property
    def is_signal(self) -> bool:
        return self.height == 1


def model_and_grid(estimator: object, shape: Any) -> tuple[Model, Grid]:
    if not isinstance(estimator, ClauseEstimator):
        raise InputError(
            f"This plot needs one model of clauses, not a {type(estimator).__name__}. From a "
            "pipeline, pass its last step; from a composite, one of its estimators_."
        )
    model, known = estimator._explainer(), estimator.booleanizer_._image_shape
    if known is not None:
        if shape is not None:
            raise InputError("The model knows the shape of its images. Leave shape out.")
        return model, Grid(*known)
    n_inputs = len(model.inputs)
    if shape is None:
        raise InputError(
            f"The model was fitted on a table of {n_inputs} columns. If those are pixels, pass "
            "shape=(height, width[, channels]); if a signal, shape=(length,)."
        )
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not (0 < len(sizes) <= 3 and all(map(whole(1).accepts, sizes))):
        raise InputError(f"shape must be (height, width[, channels]) or (length,), not {shape!r}.")
    if math.prod(sizes) != n_inputs:
        raise InputError(
            f"shape={shape!r} has {math.prod(sizes)} values, but the model has {n_inputs} columns. "
            "Give the shape that a row had before it was flattened."
        )
    if others := {c.name: None for c in model.columns if c.kind == "category" or c.part}:
        raise InputError(f"Pixels are numbers, but {listed(others)} are not. Use rules or explain.")
    return model, Grid(*((1, *sizes, 1) if len(sizes) == 1 else (*sizes, 1)[:3]))
