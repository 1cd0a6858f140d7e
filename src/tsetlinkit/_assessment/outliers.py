"""A few values of a quantity that lie far from all the others. Series are indexed by data row."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import listed
from tsetlinkit._model.columns import number_text

_MOST = 5
_ROWS_FOR_EACH = 20
_FARTHER = 10


def extremes(y: pd.Series) -> pd.Series:
    """Every row that `gross_outliers` may need. Those of parts hold those of the whole."""
    ends = pd.concat([y.nsmallest(_MOST + 1), y.nlargest(_MOST + 1)])
    return ends[~ends.index.duplicated()]


def gross_outliers(y: pd.Series) -> pd.Series:
    """The few that lie many times as far from the median as any other."""
    most = min(_MOST, len(y) // _ROWS_FOR_EACH)
    farthest = (y - y.median()).abs().nlargest(most + 1)
    far, next_far = farthest.to_numpy()[:-1], farthest.to_numpy()[1:]
    leaps = np.flatnonzero((far > _FARTHER * next_far) & (next_far > 0))
    return y[y.index.isin(farthest.index[: max(leaps, default=-1) + 1])]


def about_outliers(
    y: pd.Series, values: Collection[float], *, left_out: bool, dominate: bool
) -> str:
    """`y` may lack the rows of some of the values."""
    places = []
    for value in dict.fromkeys(values):
        rows = sorted(y.index[y == value] + 1)
        where = f" in data row{'s' * (len(rows) > 1)} {listed(rows)}" if rows else ""
        places.append(number_text(value) + where)
    it, them, s = ("It", "it", "s") if len(values) == 1 else ("They", "them", "")
    effects = ["did not shape the rules" if left_out else "can spoil the model for all other rows"]
    effects += [f"dominate{s} the cross-validated score"] * dominate
    return (
        f"The target {y.name!r} has {'an outlier' if s else 'outliers'}: {'; '.join(places)}. "
        f"{it} {(', but ' if left_out else ', and ').join(effects)}. Correct or remove {them}."
    )
