"""Which rows a trial trains on, and which judge it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.copies import Rows, originals_of, originals_of_bits
from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.cells import Categories
from tsetlinkit._booleanize.inputs import PackedBits, Table
from tsetlinkit._evaluation.folds import Split, make_folds, originals_in
from tsetlinkit._model.task import Task

_FOLDS = 5
_ENOUGH_HELD_OUT = 2000
_SPLITS = "pairs (training rows, held-out rows) of positions, such as GroupKFold().split(X, y, ids)"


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
