"""Exposure: how long, or on how many units, a row's amount was gathered.

A model learns the amount for one unit, and a row counts in proportion to its exposure. Under the
Poisson loss that is the same as an offset of log(exposure).
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, rows_named
from tsetlinkit._data.targets import check_filled, name_of, read_weights
from tsetlinkit._model.task import Regression, Task, read_regression_target


def read_exposure(exposure: Any, n_rows: int) -> Floats:
    name = _title(exposure)
    cells = np.asarray(exposure)
    if cells.dtype.kind in "mM" or isinstance(cells.flat[0] if cells.size else 0, timedelta):
        raise InputError(
            f"{name} holds times, which have no one unit. Give numbers, such as "
            "exposure / pd.Timedelta(days=365.25) for years."
        )
    try:
        values = np.asarray(exposure, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if values.shape not in ((n_rows,), ()):
        raise InputError(
            f"{name} has the shape {values.shape}. Give one for each of the {n_rows} rows."
        )
    values = np.broadcast_to(values, n_rows)
    if (wrong := ~(np.isfinite(values) & (values >= 0))).any():
        raise InputError(
            f"{name} is negative, missing or infinite in {rows_named(wrong, exposure)}. "
            "Correct or remove those rows."
        )
    return values


def per_unit(y: Floats, weights: Floats, exposure: Any) -> tuple[Floats, Floats]:
    """The amounts for one unit, and the weights of those. A row without exposure has no weight."""
    units = read_exposure(exposure, len(y))
    if (wrong := (units == 0) & (y != 0) & (weights > 0)).any():
        raise InputError(
            f"{_title(exposure)} is 0 in {rows_named(wrong, exposure)}, but the target is not. "
            "Give those rows their true exposure, or remove them."
        )
    return np.divide(y, units, out=np.zeros(len(y)), where=units > 0), weights * units


def rates_of(
    y: Any, weights: Any, exposure: Any, task: Task | None = None
) -> tuple[pd.Series, Floats]:
    """As `for_one_unit`, for a user's y and weights. The rates keep y's name and index."""
    amounts = read_regression_target(y)
    weights, task = read_weights(weights, len(amounts)), task or Regression()
    rates, weights = for_one_unit(task.named(name_of(y)), amounts, weights, exposure)
    if not weights.any():
        raise _all_zero(exposure)
    index = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
    return pd.Series(rates, index, name=name_of(y)), weights


def for_one_unit(
    task: Task, y: NDArray[Any], weights: Floats, exposure: Any
) -> tuple[NDArray[Any], Floats]:
    """An encoded y and its weights."""
    check_has_exposure(task, exposure)
    if exposure is None:
        return y, weights
    if not isinstance(task, Regression):
        raise InputError("exposure is for a regressor. Leave it out.")
    rates, weights = per_unit(y, weights, exposure)
    named = exposure.rename(task.name) if isinstance(exposure, pd.Series) else None
    task.loss.check(np.where(weights > 0, rates, 1), named)
    return rates, weights


def check_has_exposure(task: Task, exposure: Any) -> None:
    """Amounts must not pass for rates, so a model that was fitted with an exposure needs one."""
    if task.exposure is not None and exposure is None:
        raise InputError(
            f"The model predicts for one unit of {task.exposure!r}. Pass an exposure too, or "
            "exposure=1 if y is for one unit."
        )


def exposed_rows(
    frames: Iterable[pd.DataFrame], target: str, exposure: str
) -> Iterator[pd.DataFrame]:
    """Without the rows of no exposure, and so perhaps fewer frames."""
    has_rows = False
    for frame in frames:
        check_filled(frame[target], "The target")
        y = read_regression_target(frame[target])
        if (is_exposed := per_unit(y, np.ones(len(y)), frame[exposure])[1] > 0).any():
            has_rows = True
            yield frame[is_exposed]
    if not has_rows:
        raise _all_zero(pd.Series(name=exposure))


def _all_zero(exposure: Any) -> InputError:
    return InputError(f"{_title(exposure)} is 0 in every row that has a weight. Check it.")


def _title(exposure: Any) -> str:
    name = getattr(exposure, "name", None)
    return f"The exposure {name!r}" if isinstance(name, str) else "The exposure"
