"""Rows are paired by position, whatever their index says."""

from typing import Any

import pandas as pd

from tsetlinkit._base.errors import warn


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
