"""Rows that the user gives `fit` to stop its training by. They are never trained on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, diverted, warn
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._data.batches import Batch
from tsetlinkit._data.dataset import LocalDataset, make_dataset
from tsetlinkit._data.on_disk import FileRows
from tsetlinkit._data.targets import TargetReader, warn_if_shuffled


class ValidationRows(NamedTuple):
    """As given to `fit`. They can be read only once the training rows have fixed the bits."""

    X_val: Any
    y_val: Any
    sample_weight_val: Any = None

    def bits(self, training: LocalDataset, booleanizer: Encoder) -> Batch:
        """Like `training.bits`: y is encoded by its task, and the weights lack those of classes.

        Rows without a weight are left out. Of a large scan, it is a sample.
        """
        reader = TargetReader(training.task, continues=True)
        with about_validation():
            warn_if_shuffled(*self)
            dataset = make_dataset(
                *self, reader, booleanizer=booleanizer, owner=training.owner, verbose=False
            )
            with dataset.bits(booleanizer) as rows:
                if not isinstance(rows, FileRows):
                    return rows
                stored = rows.adapted(rows.weight_groups().weights, np.asarray)
                return stored.at_most(rows.most_held_out, seed=0)


def validation_rows(X_val: Any, y_val: Any, sample_weight_val: Any) -> ValidationRows | None:
    """None if `fit` was given none."""
    rows = ValidationRows(X_val, y_val, sample_weight_val)
    given = [name for name, value in rows._asdict().items() if value is not None]
    if given and (lacking := [name for name in ("X_val", "y_val") if name not in given]):
        raise InputError(
            f"fit was given {' and '.join(given)} without {' and '.join(lacking)}. Validation "
            "rows need both X_val and y_val."
        )
    return rows if given else None


@contextmanager
def about_validation() -> Iterator[None]:
    """Errors and warnings speak of X and y, so they must say which."""
    where, warnings = "In the validation rows:", list[Warning]()
    try:
        with diverted(warnings.append):
            yield
    except ValueError as error:  # also those of scikit-learn's checks of y
        kind = type(error) if isinstance(error, InputError) else InputError
        raise kind(f"{where} {error}") from error
    for warning in warnings:
        warn(f"{where} {warning}", type(warning))


def validation_weights(rows: Batch, class_factors: Floats | float) -> Floats:
    """`class_factors` are by row."""
    weights: Floats = rows.weights / rows.weights.max() * class_factors
    if not weights.any():
        raise InputError(
            "class_weight leaves every validation row with zero weight. Add rows of other classes."
        )
    return weights
