"""Answers in the units that a fitted model predicts in."""

from typing import Any

from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._data.exposure import per_unit
from tsetlinkit._model.task import Regression, Task


def for_one_unit(
    task: Task, y: NDArray[Any], weights: Floats, exposure: Any
) -> tuple[NDArray[Any], Floats]:
    """An encoded y and its weights. Amounts must not pass for rates, so the exposure is needed."""
    if not isinstance(task, Regression):
        if exposure is not None:
            raise InputError("exposure is for a regressor. Leave it out.")
    elif exposure is not None:
        return per_unit(y, weights, exposure)
    elif task.exposure is not None:
        raise InputError(
            f"The model predicts for one unit of {task.exposure!r}. Pass that of each row as "
            "exposure=, or exposure=1 if y is already for one unit."
        )
    return y, weights
