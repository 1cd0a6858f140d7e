"""A frame as a model reads it, so that the baselines and the doubts see the same values."""

import warnings

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import DataWarning
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.cells import Categories, Datetimes, from_pandas, like_training
from tsetlinkit._model.columns import Column, by_input


def as_read(X: pd.DataFrame, booleanizer: Encoder) -> pd.DataFrame:
    """With numbers, dates, times and gaps in place of the text that stands for them."""
    inputs, typed = by_input(booleanizer._columns), X.copy(deep=False)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the fit has warned
        for name, cells in X.items():
            if cells.dtype.kind == "O" and name in inputs:
                typed[name] = _typed(inputs[name][0], cells)
    return typed


def _typed(column: Column, given: pd.Series) -> pd.Series:
    cells = like_training(column, from_pandas(given, column.name))
    if isinstance(cells, Categories):
        return given.mask(cells.missing())
    typed = pd.Series(cells.values, given.index)
    if isinstance(cells, Datetimes) or not cells.is_duration:
        return typed
    return pd.to_timedelta(typed.astype(np.float64), unit="s")
