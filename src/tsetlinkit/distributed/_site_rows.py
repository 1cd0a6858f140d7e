"""The labelled rows of one site: read, counted, and made ready for the search."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._booleanize.inputs import Table, as_table
from tsetlinkit._data.targets import name_of, read_weights
from tsetlinkit._model.task import read_labels, read_quantities


class Partition(NamedTuple):
    """As the user gave it. `y` and `sample_weight` may name columns of X."""

    X: Any
    y: Any
    sample_weight: Any = None


class Census(NamedTuple):
    """Of one site, for each of its classes. Quantities are one group."""

    labels: NDArray[Any]
    totals: Floats
    """Of the weights."""
    name: str | None


@dataclass(frozen=True)
class SiteRows:
    table: Table
    answers: NDArray[Any]
    weights: Floats
    name: str | None

    @classmethod
    def of(cls, partition: Partition, *, are_classes: bool) -> Self | None:
        """None if it has no row."""
        X, y, weights = partition
        names = list(dict.fromkeys(one for one in (y, weights) if isinstance(one, str)))
        if names:
            y, weights = (_column(X, one) if isinstance(one, str) else one for one in (y, weights))
            X = X.drop(columns=names)
        _check_aligned(X, y, "y")
        if weights is not None:
            _check_aligned(X, weights, "sample_weight")
        if not (n_rows := X.shape[0]):
            return None
        answers = (read_labels if are_classes else read_quantities)(y, n_rows)
        # One site may have no weight at all, as long as some other has.
        are_zero = weights is not None and pd.Series(np.ravel(weights)).isin([0]).all()
        weights = np.zeros(n_rows) if are_zero else read_weights(weights, n_rows)
        return cls(as_table(X), answers, weights, name_of(y))

    def census(self, *, are_classes: bool) -> Census:
        groups, labels = pd.factorize(self.answers if are_classes else np.zeros(len(self.weights)))
        totals = np.bincount(groups, self.weights).astype(np.float64)
        return Census(labels.astype(self.answers.dtype), totals, self.name)


def _column(X: Any, name: str) -> Any:
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"X is an array and has no column {name!r}. Pass a Dask array instead.")
    if name not in X.columns:
        raise InputError(f"X has no column {name!r}. {suggestion(name, map(str, X.columns))}")
    return X[name]


def _check_aligned(X: Any, values: Any, name: str) -> None:
    if len(values) != X.shape[0]:
        fault = f"X has {X.shape[0]} rows but {name} has {len(values)}"
    elif hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
        fault = f"X and {name} have different indexes"
    else:
        return
    raise InputError(
        f"{fault}. Partition and order them alike; or keep {name} as a column of the frame, and "
        "pass its name."
    )
