"""Which rows each fold trains on and which it holds out, and the copies that must stay together.

Rows are given by position. The search for copies here allows for the IDs and dates of a table.
"""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from tsetlinkit._base import stream
from tsetlinkit._base.copies import Rows, are_repeats_unexplained, copies_among, originals_of
from tsetlinkit._base.text import counted
from tsetlinkit._model.task import Task

MOST_ROWS = 20_000
MANY_COPIES = 0.02
"""The fraction of the rows from which copies matter."""
_FEWEST_SCORED = 2

Split = tuple[Rows, Rows]

_FEWEST_ROWS = 30
_DISTINCT = 0.98
_WORDS_OF_A_NAME = 4
_FEWEST_DISTINCT = 10
_STANDS_OUT = 10
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr))$|[a-z](Id|ID)$|^(?i:id)[\W_]")


@dataclass(frozen=True)
class Folds:
    splits: list[Split]
    """Positions in the whole table. Empty if it is too small to split."""
    description: str
    n_rows: int
    """Those that were split: all, or a sample."""
    n_copies: int = 0
    """Of those. They are trained on but never scored."""
    are_groups: bool = False

    @property
    def held_out(self) -> Rows:
        """Fold by fold."""
        return np.concatenate([np.empty(0, np.intp), *(test for _, test in self.splits)])


def make_folds(
    task: Task,
    y: NDArray[Any],
    n_folds: int,
    seed: int,
    *,
    group: pd.Series | None = None,
    time: pd.Series | None = None,
    n_rows: int = 0,
    originals: Callable[[Rows], Rows] | None = None,
) -> Folds:
    """At most `n_folds`. y is encoded. Shuffled folds divide each class evenly.

    `n_rows` counts the whole table, if `y` is of a sample. `originals` finds the copies among
    some rows, as `originals_of` does. No copy of a scored row is then trained on.
    """
    y = task.strata(y) if task.is_multilabel else y
    rows, n_rows = sample(len(y), MOST_ROWS, seed), n_rows or len(y)
    if time is not None:  # so that the original is the earliest
        ranks = pd.factorize(time.iloc[rows], sort=True)[0]
        rows, ranks = rows[np.argsort(ranks, kind="stable")], np.sort(ranks)
    firsts = np.arange(len(rows)) if originals is None else originals(rows)
    is_copy, distinct = copies_among(firsts, y[rows]), np.unique(firsts)
    n_folds = min(n_folds, len(distinct) // _FEWEST_SCORED)
    if n_folds < 2:
        splits, how = [], ""
    elif time is not None:
        splits = _in_time_order(ranks, ranks[distinct], n_folds)
        how = f" in order of {time.name}, each trained on its past"
    elif group is not None:
        splits = _by_group(pd.factorize(group.iloc[rows])[0], n_folds)
        how = f" that keep each {group.name} together"
    elif len(rows) - len(distinct) < MANY_COPIES * len(rows):  # a stray one need not move all rows
        splits, how = _shuffled(task, y[rows], n_folds, seed), ""
    else:
        splits = [
            (np.flatnonzero(np.isin(firsts, distinct[train])), distinct[test])
            for train, test in _shuffled(task, y[rows[distinct]], n_folds, seed)
        ]
        how = ""
    in_table = []
    for train, test in splits:
        is_held = np.isin(firsts, test)
        sides = np.sort(rows[train[~is_held[train]]]), np.sort(rows[is_held & ~is_copy])
        in_table += [sides] * all(map(len, sides))
    if len(rows) < n_rows:
        how += f", on a random {len(rows):,} of the {n_rows:,} rows to save time"
    if n_copies := int(is_copy.sum()):
        how += f", without scoring {counted(n_copies, 'duplicate row', ',')}"
    how = counted(len(in_table), "fold") + how
    return Folds(in_table, how, len(rows), n_copies, group is not None)


def sample(n_rows: int, at_most: int, seed: int) -> Rows:
    """Positions, in order."""
    if n_rows <= at_most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, at_most, replace=False))


def drawn(weights: NDArray[np.float64], at_most: int, seed: int) -> Rows:
    """As `sample`, but a row comes in proportion to its weight, a heavy one several times."""
    if (weights == weights[0]).all():
        return sample(len(weights), at_most, seed)
    return spread_over(weights, min(len(weights), at_most), seed)


def spread_over(weights: NDArray[np.float64], n_rows: int, seed: int) -> Rows:
    """So many positions, each in proportion to its weight."""
    # Evenly spaced, which adds less chance than free draws; shuffled, as a table may have a period.
    order = np.random.default_rng(seed).permutation(len(weights))
    mass = np.cumsum(weights[order])
    return np.sort(order[np.searchsorted(mass, (np.arange(n_rows) + 0.5) / n_rows * mass[-1])])


def _shuffled(task: Task, y: NDArray[Any], n_folds: int, seed: int) -> list[Split]:
    stratify = not (task.is_regression or task.is_multilabel) and np.bincount(y).max() >= n_folds
    folds = (StratifiedKFold if stratify else KFold)(
        n_folds, shuffle=True, random_state=seed % 2**32
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return list(folds.split(y, y))


def _by_group(codes: Rows, n_folds: int) -> list[Split]:
    n_folds = min(n_folds, int(codes.max()) + 1)
    return list(GroupKFold(n_folds).split(codes, groups=codes)) if n_folds > 1 else []


def _in_time_order(ranks: Rows, of_originals: Rows, n_folds: int) -> list[Split]:
    """Cuts fall between moments, so rows of one moment never lie on both sides."""
    fractions = np.arange(1, n_folds + 1) / (n_folds + 1)
    cuts = np.maximum(np.quantile(of_originals, fractions, method="higher"), 1)
    starts = np.unique([*cuts, ranks.max() + 1])
    return [
        (np.flatnonzero(ranks < start), np.flatnonzero((start <= ranks) & (ranks < end)))
        for start, end in pairwise(starts)
    ]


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
    return [np.append(half, [-1])[codes] for half in (starts, ends)]


def _is_stamp(cells: pd.Series) -> bool:
    return cells.dtype.kind == "M" and _hardly_repeats(cells.dropna())


def _hardly_repeats(filled: pd.Series) -> bool:
    return len(filled) >= _FEWEST_ROWS and filled.nunique() >= _DISTINCT * len(filled)
