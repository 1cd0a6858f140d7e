"""Which rows a trial holds out, and the metric by which it is scored on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.copies import Rows, originals_of, originals_of_bits
from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.cells import Categories
from tsetlinkit._booleanize.inputs import PackedBits, Table
from tsetlinkit._data.targets import class_factors, read_weights
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._evaluation.folds import Split, make_folds, originals_in
from tsetlinkit._machines.epochs import ClassSums
from tsetlinkit._machines.train import contests
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.losses import MultinomialLogLoss
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Task

Losses = NDArray[np.float64]

_FOLDS = 5
_ENOUGH_HELD_OUT = 2000
_SPLITS = "pairs (training rows, held-out rows) of positions, such as GroupKFold().split(X, y, ids)"


@dataclass(frozen=True)
class TuningMetric:
    """A loss: unlike accuracy, it moves with every vote, so it tells settings apart on few rows."""

    task: Task
    y: NDArray[Any]
    """Of all rows, encoded."""
    weights: NDArray[np.float64]
    """With those of the classes."""
    sample_weight: NDArray[np.float64]

    @classmethod
    def read(cls, estimator: MachineEstimator, y: Any, n_rows: int, sample_weight: Any) -> Self:
        weights = given = read_weights(sample_weight, n_rows)
        task, y = estimator._target_reader(y).read(y, n_rows)
        if not (task.is_regression or task.is_multilabel):
            totals = np.bincount(y, given).astype(np.float64)
            weights = given * class_factors(estimator.class_weight, task.classes, totals)[y]
        return cls(task, y, weights, given)

    @property
    def name(self) -> str:
        return "squared error" if self.task.is_regression else "log-loss"

    def for_training(self, rows: Rows) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """y and `classes`, as for `partial_fit`: these rows may lack a rare class."""
        if self.task.is_regression or self.task.is_multilabel:
            return self.y[rows], None
        return self.task.decode(self.y[rows]), self.task.classes

    def losses(self, rows: Rows, votes: Sequence[tuple[Model, ClassSums]]) -> Losses:
        """Of each row, weighted so that their mean is the loss. The votes come fold by fold."""
        y, weights = self.y[rows], self.weights[rows]
        weights = weights / weights.mean()
        if self.task.is_regression:
            predictions = np.concatenate([model.predict(sums) for model, sums in votes])
            return weights * (predictions - y) ** 2
        # The classifiers of all folds turn votes into scores alike.
        model, sums = votes[0][0], np.concatenate([sums for _, sums in votes])
        losses = _log_losses(*contests(model, sums, y, weights))
        return weights * losses.reshape(len(y), -1).mean(axis=1)


def _log_losses(sums: NDArray[Any], y: Rows, weights: NDArray[np.float64]) -> Losses:
    """At the best scale, as `fit` would find it. So a T gains nothing by the size of its votes."""
    scale = Calibration(1.0).updated(sums, y, weights).scale()
    return MultinomialLogLoss().value(y.astype(np.float64), (scale * sums).T)[0]


def default_splits(
    task: Task,
    y: NDArray[Any],
    seed: int,
    originals: Callable[[Rows], Rows],
    group: pd.Series | None = None,
    time: pd.Series | None = None,
) -> list[Split]:
    """As many of five folds as hold out enough rows. In order of time, the latest."""
    folds = make_folds(task, y, _FOLDS, seed, group=group, time=time, originals=originals)
    splits = folds.splits[::-1]
    if not splits:
        raise InputError(
            f"Of these {len(y)} rows, none can be held out to compare settings on. "
            "Give more rows, or fit without tuning."
        )
    held_out = np.cumsum([len(rows) for _, rows in splits])
    return splits[: np.searchsorted(held_out, _ENOUGH_HELD_OUT) + 1]


def originals_in_table(table: Table, y: NDArray[Any], rows: Rows) -> Rows:
    """For each of these rows, the position among them of its first copy."""
    table, y = table.take(rows), y[rows]
    if isinstance(table.matrix, PackedBits):
        return originals_of_bits(table.matrix._bits, y)
    if table.has_images or sparse.issparse(table.matrix):
        return originals_of(table.matrix.reshape(table.shape), y)
    columns = {
        table.name(at): (
            pd.Categorical.from_codes(cells.codes, list(cells.levels))
            if isinstance(cells, Categories)
            else cells.values
        )
        for at, cells in enumerate(map(table.column, range(table.shape[1])))
    }
    return originals_in(pd.DataFrame(columns), y)


def given_splits(cv: Any, n_rows: int) -> list[Split]:
    if not isinstance(cv, Iterable) or isinstance(cv, str):
        raise InputError(f"cv must be {_SPLITS}, not {cv!r}.")
    splits = [_checked(pair, n_rows) for pair in cv]
    if not splits:
        raise InputError("cv holds no splits. If it is a generator that was used up, make it anew.")
    return splits


def _checked(pair: Any, n_rows: int) -> Split:
    try:
        train, held_out = map(np.asarray, pair)
    except (TypeError, ValueError) as error:
        raise InputError(f"cv must be {_SPLITS}. Put a single pair in a list.") from error
    if not all(_are_positions(rows, n_rows) for rows in (train, held_out)):
        raise InputError(
            f"Each side of a split in cv must list one or more positions from 0 to {n_rows - 1}. "
            "Turn a mask into positions with np.flatnonzero."
        )
    if len(both := np.intersect1d(train, held_out)):
        raise InputError(
            f"A split in cv trains on row {both[0]} and also holds it out. Keep the sides apart."
        )
    return train.astype(np.intp), held_out.astype(np.intp)


def _are_positions(rows: Rows, n_rows: int) -> bool:
    is_list = rows.ndim == 1 and rows.size > 0 and rows.dtype.kind in "iu"
    return is_list and bool(rows.min() >= 0 and rows.max() < n_rows)
