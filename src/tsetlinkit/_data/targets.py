"""The task that y sets, and the weights of rows and classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._model.target import Target


def check_filled(cells: pd.Series, role: str) -> None:
    """The cells are indexed by data row, from 0."""
    if cells.hasnans:
        rows = (cells.index[cells.isna()] + 1).tolist()
        raise InputError(
            f"{role} {cells.name!r} is missing in data rows {listed(rows)}. "
            "Fill it in or remove those rows."
        )


def read_weights(weights: Any, n: int, name: str = "sample_weight") -> NDArray[np.float64]:
    if weights is None:
        return np.ones(n)
    try:
        values = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if values.shape not in ((n,), ()):
        raise InputError(f"{name} has the shape {values.shape}. Give one for each of the {n} rows.")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{name} holds a negative, missing or infinite value. Use 0 or more.")
    if not values.any():
        raise InputError(f"Every {name} is zero. At least one weight must be above zero.")
    return np.broadcast_to(values, n)


def class_factors(
    class_weight: Mapping[Any, float] | str | None,
    classes: NDArray[Any],
    totals: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The weight of each class. `totals` sums the sample weights that each has had so far."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str):
        return np.divide(totals.mean(), totals, out=np.zeros_like(totals), where=totals > 0)
    known = classes.tolist()
    unknown = [label for label in class_weight if label not in known]
    # A spare key is no slip when every class has its own: a fold may lack a rare class.
    if unknown and any(label not in class_weight for label in known):
        raise InputError(f"class_weight names {listed(unknown)}. The classes are {listed(known)}.")
    factors = [class_weight.get(label, 1) for label in known]
    return read_weights(factors, len(known), "class_weight")


def name_of(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def warn_if_shuffled(X: Any, y: Any, sample_weight: Any = None) -> None:
    """No error, as a permutation test shuffles y on purpose."""
    given = {"X": X, "y": y, "sample_weight": sample_weight}
    indexed = [
        (name, one.index)
        for name, one in given.items()
        if isinstance(one, pd.DataFrame | pd.Series)
    ]
    if shuffled := [name for name, index in indexed[1:] if _is_reordered(index, indexed[0][1])]:
        first = indexed[0][0]
        warn(
            f"{first} has the index of {' and '.join(shuffled)} in another order, but rows are "
            f"paired by position. To pair them by index, pass {shuffled[0]}.loc[{first}.index]."
        )


def _is_reordered(index: pd.Index, other: pd.Index) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


ROUNDING = 1e-9


def as_votes(target: Target, values: NDArray[np.float64]) -> NDArray[np.intp]:
    """What a regression machine should sum to."""
    with np.errstate(over="ignore"):  # far outside a tiny range, and clipped like any other
        votes = (values - target.offset) / (target.scale or np.inf) + ROUNDING
    return votes.clip(0, target.vote_limit).astype(np.intp)
