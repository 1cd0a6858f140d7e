"""The task that y sets, and the weights of rows and classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._base.parameters import check_unchanged
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import (
    Multilabel,
    Regression,
    Task,
    class_indices,
    classes_of,
    classification,
    is_matrix,
    label_names,
    read_indicators,
    read_labels,
    read_quantities,
)
from tsetlinkit._rules.scored import Weighting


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


def counted_rows(table: Table, weights: NDArray[np.float64]) -> Table:
    return table if weights.all() else table.take(np.flatnonzero(weights))


@dataclass(frozen=True)
class TargetReader:
    """How an estimator reads y."""

    is_regression: bool
    allows_labels: bool = False
    """Whether y may be an indicator matrix."""
    classes: Any = None
    """As given to `partial_fit`."""
    known: Task | None = None
    """That of the model, if training continues."""

    def read(self, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        """The task, and y as it encodes it."""
        known, name = self.known, name_of(y)
        if self.is_regression:
            return (known or Regression()).named(name), read_quantities(y, n_rows)
        if self.is_multilabel(y):
            names = known.classes if known else None
            if self.classes is not None:
                names = label_names(self.classes, None, names)
            names, present = read_indicators(y, n_rows, names)
            return (known or Multilabel(names)).named(name), present
        labels = read_labels(y, n_rows)
        given = None if self.classes is None else classes_of(read_labels(self.classes))
        task = known or classification(classes_of(labels) if given is None else given)
        if given is not None:
            check_unchanged("classes", task.classes.tolist(), given.tolist())
        return task.named(name), class_indices(labels, task.classes)

    def is_multilabel(self, y: Any) -> bool:
        return self.known.is_multilabel if self.known else self.allows_labels and is_matrix(y)


def weighting_of(model: Model, class_weight: Any) -> Weighting | None:
    """What class weights did to the probabilities. None if they are those of the training rows."""
    if class_weight is None or model.task.is_regression:
        return None
    totals, is_balanced = None, isinstance(class_weight, str)
    if model.training:
        totals = model.training.class_totals
    elif model.support:
        totals = np.asarray(model.support.totals)[:, -1]
    shift = None
    if totals is not None or not is_balanced:
        factors = class_factors(class_weight, model.task.classes, np.asarray(totals))
        if np.allclose(factors, factors[0], atol=0):
            return None
        if len(factors) == 2 and factors.all():
            shift = float(np.log(factors[0] / factors[1]))
    how = "if the classes were equally common" if is_balanced else "under the class weights"
    return Weighting(how, shift)
