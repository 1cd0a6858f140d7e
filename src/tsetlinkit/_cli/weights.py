"""The column of `--weight`."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._data.targets import check_filled


def weights_of(cells: pd.Series) -> NDArray[np.float64]:
    """From numbers that are indexed by data row."""
    check_filled(cells, "--weight")
    weights = cells.to_numpy(np.float64)
    if (wrong := (weights < 0) | np.isinf(weights)).any():
        raise InputError(
            f"--weight {cells.name!r} is negative or infinite in data rows "
            f"{listed((cells.index[wrong] + 1).tolist())}. Use numbers from 0 up."
        )
    return weights


def counted_rows(frames: Iterable[pd.DataFrame], name: str | None) -> Iterator[pd.DataFrame]:
    """Without the rows of no weight, and so perhaps fewer frames."""
    has_rows = False
    for frame in frames:
        own = frame if name is None else frame[weights_of(frame[name]) > 0]
        if len(own):
            has_rows = True
            yield own
    if not has_rows:
        raise all_zero(name)


def all_zero(name: str | None) -> InputError:
    return InputError(f"--weight {name!r} is 0 in every row. Name another column.")
