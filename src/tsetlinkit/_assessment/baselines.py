"""Familiar models to compare with, and the matrix of numbers that they need."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tsetlinkit._assessment.folds import Split

LINEAR = "linear model"
TREE = "tree of depth 4"
GUESS = "constant guess"

_MOST_CATEGORIES = 100
_MOST_WORDS = 1000
_DENSE_FROM = 0.1


def baselines(*, classes: bool, class_weight: Any = None) -> dict[str, Any]:
    if not classes:
        tree = DecisionTreeRegressor(max_depth=4, random_state=0)
        return {LINEAR: Ridge(), TREE: tree, GUESS: DummyRegressor()}
    return {
        LINEAR: LogisticRegression(max_iter=300, class_weight=class_weight),
        TREE: DecisionTreeClassifier(max_depth=4, random_state=0, class_weight=class_weight),
        GUESS: DummyClassifier(),
    }


def matrices(X: pd.DataFrame, split: Split, free_text: Collection[str]) -> tuple[Any, Any]:
    """For the rows to train on and those to score. Only the first decide the encoding."""
    n_seen, rows = len(split[0]), X.iloc[np.concatenate(split)]
    blocks = []
    for name, cells in rows.items():
        if name in free_text:
            blocks.append(_words(cells, n_seen))
        elif (numbers := as_numbers(cells)) is not None:
            blocks.append(_standardised(numbers, n_seen))
        else:
            blocks.append(_one_hot(cells, n_seen))
    matrix = sparse.hstack(blocks, format="csr", dtype=np.float64)
    if matrix.nnz >= _DENSE_FROM * matrix.shape[0] * matrix.shape[1]:
        matrix = matrix.toarray()
    return matrix[:n_seen], matrix[n_seen:]


def as_numbers(cells: pd.Series) -> NDArray[np.float64] | None:
    """Numbers, Booleans, dates and times as floats with NaN for gaps; None for text."""
    if cells.dtype.kind in "Mm":
        cells = (cells - cells.min()).dt.total_seconds()
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def _standardised(numbers: NDArray[np.float64], n_seen: int) -> Any:
    missing = np.isnan(numbers)
    known = numbers[:n_seen][~missing[:n_seen]]
    if not len(known):
        return sparse.csr_matrix(missing[:, None])
    filled = np.where(missing, np.median(known), numbers) / (np.abs(known).max() or 1)
    scaled = (filled - filled[:n_seen].mean()) / (filled[:n_seen].std() or 1)
    # Trees work in single precision, which a wild value in a scored row could overflow.
    columns = [scaled.clip(-1e30, 1e30)] + [missing] * bool(missing[:n_seen].any())
    return sparse.csr_matrix(np.column_stack(columns))


def _one_hot(cells: pd.Series, n_seen: int) -> Any:
    codes, levels = pd.factorize(cells, use_na_sentinel=False)
    counts = np.bincount(codes[:n_seen], minlength=len(levels))
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CATEGORIES, (counts > 0).sum())]
    return sparse.csr_matrix(codes[:, None] == commonest)


def _words(cells: pd.Series, n_seen: int) -> Any:
    texts = cells.astype("string").fillna("").tolist()
    words = CountVectorizer(binary=True, max_features=_MOST_WORDS)
    try:
        words.fit(texts[:n_seen])
    except ValueError:  # these rows hold no word
        return _one_hot(cells, n_seen)
    return words.transform(texts)
