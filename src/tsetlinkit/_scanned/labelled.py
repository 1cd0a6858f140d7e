"""A scan, with the columns that hold the answers and the weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS, Limits
from tsetlinkit._booleanize.inputs import Table, as_table
from tsetlinkit._data.targets import check_filled, read_weights
from tsetlinkit._scanned.like_training import like_training
from tsetlinkit._scanned.overview import Overview, overview_of
from tsetlinkit._tables.read import Scan


class Labelled(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: NDArray[np.float64] | None


@dataclass(frozen=True)
class LabelledScan:
    scan: Scan
    target: str
    weight: str | None = None

    def chunks(self) -> Iterator[Labelled]:
        """Without the rows of no weight."""
        return map(self.parted, self._frames())

    def overview(self, booleanizer: Encoder | None) -> Table:
        """The rows to fit this booleanizer on, or the default one."""
        return as_table(self._inputs(self._overview(n_values_for(booleanizer)).rows))

    def sample(self) -> Labelled:
        return self.parted(self._overview(n_values_for(None)).rows)

    def read_for(self, booleanizer: Encoder) -> "LabelledScan":
        """For a model that has its bits already."""
        others = [name for name in (self.target, self.weight) if name is not None]
        return LabelledScan(like_training(self.scan, booleanizer, others), self.target, self.weight)

    def parted(self, frame: pd.DataFrame) -> Labelled:
        weights = None if self.weight is None else frame[self.weight].to_numpy(np.float64)
        check_filled(frame[self.target], "The target")
        return Labelled(self._inputs(frame), frame[self.target], weights)

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.drop(columns=list({self.target, self.weight} - {None}))

    def _overview(self, n_values: int) -> Overview:
        return overview_of(self._frames(), n_values)

    def _frames(self) -> Iterator[pd.DataFrame]:
        if self.weight is None:
            yield from self.scan.chunks()
            return
        role, has_rows = f"sample_weight {self.weight!r}", False
        for frame in self.scan.chunks():
            check_filled(cells := frame[self.weight], "sample_weight")
            if cells.dtype.kind not in "biuf":
                raise InputError(f"{role} must hold numbers. Name another column.")
            if cells.any():
                has_rows = True
                yield frame[read_weights(cells, len(cells), role) > 0]
        if not has_rows:
            raise InputError(f"Every {role} is zero. At least one weight must be above zero.")


def labelled(X: Any, y: Any, sample_weight: Any) -> LabelledScan | None:
    """From the arguments of `fit` or `score`. None if X is in memory."""
    if not isinstance(X, Scan):
        return X if isinstance(X, LabelledScan) else None
    given = {"y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    for role, name in given.items():
        if not isinstance(name, str):
            raise InputError(
                f"With a scan, {role} is the name of one of its columns, not this "
                f"{type(name).__name__}. Choose from {listed(X.names, 12)}."
            )
        if name not in X.names:
            raise InputError(f"{role}={name!r} is not a column. {suggestion(name, X.names)}")
    if set(X.names) <= set(given.values()):
        raise InputError(f"There is no column to learn from beside {y!r}. Check the separator.")
    return LabelledScan(X, y, sample_weight)


def n_values_for(booleanizer: Encoder | None, defaults: Limits = DEFAULT_LIMITS) -> int:
    """How many values of a column its fit must see: one more than can get a bit."""
    limits = booleanizer._limits(defaults) if isinstance(booleanizer, Booleanizer) else defaults
    return 1 + max([int(limits.max_categories), *map(len, limits.given.orders.values())])
