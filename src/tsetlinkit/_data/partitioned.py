"""A dataset whose rows stay in their partitions, whatever carries the tasks to them."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.partitions import Partitions
from tsetlinkit._booleanize.inputs import Table, as_table
from tsetlinkit._data.batches import Binner, Chunk, TableRows
from tsetlinkit._data.exposure import per_unit
from tsetlinkit._data.targets import (
    TargetReader,
    TargetSummary,
    WeightSummary,
    WeightType,
    name_of,
    read_weights,
)
from tsetlinkit._model.task import Task, read_labels, read_regression_target


class Partition(NamedTuple):
    """As the user gave it. `y`, `sample_weight` and `exposure` may name columns of X."""

    X: Any
    y: Any
    sample_weight: Any = None
    exposure: Any = None


class PartitionedDataset:
    def __init__(
        self, partitions: Partitions[Partition], reader: TargetReader, max_sparse_columns: int
    ) -> None:
        read = partitions.mapped(partial(_read, reader.is_regression))
        summaries = {at: one for at, one in enumerate(read.total(_summaries)) if one}
        if not summaries:
            raise InputError("X has no rows in any partition. Give at least one sample.")
        summary = reduce(add, summaries.values())
        if not summary.totals.any():
            raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
        self.task, _, factors = summary.read(reader)
        filled = [
            at
            for at, own in summaries.items()
            if (own.totals * factors[self.task.strata(self.task.encode(own.labels))]).any()
        ]
        self._rows = read.take(filled).mapped(
            partial(_counted, self.task, factors, max_sparse_columns)
        )
        self.weight_type = self._rows.total(_weight_summary).weight_type(
            reader.weight_type or "relative"
        )

    def sample(self) -> Partitions[Table]:
        return self._rows.mapped(partial(_repeated, self.weight_type))

    def binned(self, binner: Binner[Chunk]) -> AbstractContextManager[Partitions[Iterable[Chunk]]]:
        """Only once: from here on, the workers keep just the binned rows."""
        binned = self._rows.mapped(partial(_chunks, binner))
        del self._rows
        return nullcontext(binned)


# What follows runs where the partitions are.

_Read = tuple[TableRows, TargetSummary] | None
"""With y checked but not yet encoded. None for a partition without rows."""


def _read(is_regression: bool, _: int, partition: Partition) -> _Read:
    X, *roles = partition
    y, weights, exposure = (_column(X, one) if isinstance(one, str) else one for one in roles)
    if names := list(dict.fromkeys(one for one in roles if isinstance(one, str))):
        X = X.drop(columns=names)
    _check_aligned(X, y, "y")
    if weights is not None:
        _check_aligned(X, weights, "sample_weight")
    if not (n_rows := X.shape[0]):
        return None
    checked = (read_regression_target if is_regression else read_labels)(y, n_rows)
    # One partition may have no weight at all, as long as some other has.
    are_zero = weights is not None and pd.Series(np.ravel(weights)).isin([0]).all()
    weights = np.zeros(n_rows) if are_zero else read_weights(weights, n_rows)
    if exposure is not None:
        _check_aligned(X, exposure, "exposure")
        checked, weights = per_unit(checked, weights, exposure)
    summary = TargetSummary.of(checked, weights, name_of(y), is_regression=is_regression)
    return TableRows(as_table(X), checked, weights), summary


def _summaries(read: _Read) -> list[TargetSummary | None]:
    return [read[1] if read else None]


def _counted(
    task: Task, factors: Floats, max_sparse_columns: int, _: int, read: _Read
) -> TableRows:
    assert read is not None
    table, y, weights = read[0]
    if sparse.issparse(table.matrix) and table.shape[1] > max_sparse_columns:
        raise InputError(
            f"Sparse partitions may have {max_sparse_columns:,} columns, not {table.shape[1]:,}. "
            "Keep the commonest, hash to fewer, or fit on one machine."
        )
    y = task.encode(y)
    return TableRows(table, y, weights).counted(factors[task.strata(y)])


def _weight_summary(rows: TableRows) -> WeightSummary:
    return WeightSummary.of(rows.table, rows.weights)


def _repeated(weight_type: WeightType, _: int, rows: TableRows) -> Table:
    return weight_type.repeated(rows.table, rows.weights)


def _chunks(binner: Binner[Chunk], _: int, rows: TableRows) -> Iterable[Chunk]:
    return binner.chunks(rows)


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
