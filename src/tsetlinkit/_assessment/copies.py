"""Which rows of a table are copies, whatever their IDs."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.copies import Rows, originals_of

_FEWEST_ROWS = 30
_DISTINCT = 0.98
_WORDS_OF_A_NAME = 4
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr))$|[a-z](Id|ID)$|^(?i:id)[\W_]")


def originals_in(X: pd.DataFrame, y: NDArray[Any]) -> Rows:
    """For each row, the first row of which it is a copy, or else itself."""
    columns = [(cells, _codes(cells)) for _, cells in X.items()]
    every = [codes for _, parts in columns for codes in parts]
    originals = originals_of(np.column_stack(every), y)
    # A copy may have an ID or a time stamp of its own.
    compared = [
        codes
        for cells, parts in columns
        for codes in parts
        if len(parts) > 1 or not (is_id(cells) or _is_stamp(cells))
    ]
    if not 0 < len(compared) < len(every) or (originals != np.arange(len(X))).any():
        return originals
    return originals_of(np.column_stack(compared), y)


def is_id(cells: pd.Series) -> bool:
    filled = cells.dropna()
    if cells.dtype.kind in "bMm" or not _hardly_repeats(filled):
        return False
    if cells.dtype.kind not in "iuf":
        return True
    numbers = filled.to_numpy(dtype=np.float64)
    # Prices are whole and distinct too, but they do not fill their range.
    is_dense = np.ptp(numbers) < 2 * len(filled)
    return not (numbers % 1).any() and bool(is_dense or _ID_NAME.search(str(cells.name)))


def _codes(cells: pd.Series) -> list[Rows]:
    """Sentences come in two halves, which are no more likely to meet again than two columns."""
    codes, values = pd.factorize(cells)
    texts = values.tolist() if cells.dtype.kind == "O" else []
    words = [str(text).split() for text in texts]
    if sum(map(len, words)) <= _WORDS_OF_A_NAME * len(words):
        return [codes]
    starts = pd.factorize(np.array([" ".join(own[: len(own) // 2]) for own in words], object))[0]
    ends = pd.factorize(np.array([" ".join(own[len(own) // 2 :]) for own in words], object))[0]
    return [np.append(half, -1)[codes] for half in (starts, ends)]


def _is_stamp(cells: pd.Series) -> bool:
    return cells.dtype.kind == "M" and _hardly_repeats(cells.dropna())


def _hardly_repeats(filled: pd.Series) -> bool:
    return len(filled) >= _FEWEST_ROWS and filled.nunique() >= _DISTINCT * len(filled)
