"""Which rows of a table are copies, whatever their IDs."""

import re
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.copies import Rows, are_repeats_unexplained, originals_of

_FEWEST_ROWS = 30
_DISTINCT = 0.98
_WORDS_OF_A_NAME = 4
_FEWEST_DISTINCT = 10
_STANDS_OUT = 10
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr))$|[a-z](Id|ID)$|^(?i:id)[\W_]")


def originals_in(X: pd.DataFrame, y: NDArray[Any]) -> Rows:
    """For each row, the first row of which it is a copy, or else itself."""
    columns = [_codes(cells) for _, cells in X.items()]
    originals = originals_of(_matrix(columns), y)
    rows, places = np.unique(originals, return_inverse=True)
    columns = [[codes[rows] for codes in parts] for parts in columns]
    compared = _compared(X.iloc[rows], columns, y[rows])
    if len(compared) == len(columns):
        return originals
    return rows[originals_of(_matrix([columns[at] for at in compared]), y[rows])][places]


def unexplained_repeats(X: pd.DataFrame, y: NDArray[Any]) -> tuple[int, list[str]]:
    """The number of distinct rows if the table repeats them, else 0; and the columns left aside."""
    columns = [_codes(cells) for _, cells in X.items()]
    compared = _compared(X, columns, y)
    matrix = _matrix([columns[at] for at in compared])
    if not are_repeats_unexplained(matrix):
        return 0, []
    n_distinct = len(np.unique(matrix, axis=0))
    return n_distinct * (n_distinct >= _FEWEST_DISTINCT), list(X.columns.delete(compared))


def _compared(X: pd.DataFrame, columns: list[list[Rows]], y: NDArray[Any]) -> list[int]:
    """Positions. A copy may have IDs and time stamps of its own, and one more column."""
    compared = [
        at
        for at, (_, cells) in enumerate(X.items())
        if len(columns[at]) > 1 or not (is_id(cells) or _is_stamp(cells))
    ]
    if len(compared) < 2:
        return compared or list(range(len(columns)))
    own = _parting_copies([stream.derive(at, *columns[at]) for at in compared], y)
    return [at for place, at in enumerate(compared) if place != own]


def _parting_copies(hashes: list[stream.Keys], y: NDArray[Any]) -> int | None:
    """The column that alone parts rows with one target, such as the date of an export.

    In a grid or among chance repeats, other columns part rows too.
    """
    keys = reduce(np.add, hashes)
    is_first = ~pd.Series(keys).duplicated().to_numpy()
    n_parted = np.array([is_first.sum() - len(pd.unique(keys - own)) for own in hashes])
    second, best = np.argsort(n_parted)[-2:].tolist()
    if n_parted[best] < _STANDS_OUT * max(n_parted[second], 1):
        return None
    targets = np.unique(y.reshape(len(y), -1), axis=0, return_inverse=True)[1].ravel()[is_first]
    firsts = pd.Series(targets).groupby((keys - hashes[best])[is_first]).transform("first")
    differing_by_chance = n_parted[best] * (1 - np.sum((np.bincount(targets) / len(targets)) ** 2))
    return best if _STANDS_OUT * (firsts != targets).sum() <= differing_by_chance else None


def _matrix(columns: list[list[Rows]]) -> Rows:
    return np.column_stack([codes for parts in columns for codes in parts])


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
