"""The paper's Iris experiment. It states neither T, s nor the split, so these are our choices."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from tsetlinkit._estimators.classifier import TsetlinClassifier

N_CLAUSES, T, S, N_EPOCHS = 50, 50, 3.9, 50


class Split(NamedTuple):
    X: Any
    X_test: Any
    y: Any
    y_test: Any
    seed: int


def coded_iris() -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Each measurement as a coarse number of four bits, which is close to the paper's input."""
    X, y = load_iris(return_X_y=True)
    codes = (np.round(10 * X) // 16).astype(np.uint8)
    return np.unpackbits(codes[..., None], axis=2)[..., 4:].reshape(len(X), -1), y


def splits(X: Any, y: Any, n_splits: int) -> Iterator[Split]:
    for seed in range(n_splits):
        parts = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
        yield Split._make([*parts, seed])


def machine(seed: int, **changes: Any) -> TsetlinClassifier:
    model = TsetlinClassifier(
        N_CLAUSES, T=T, s=S, boost=False, n_epochs=N_EPOCHS, random_state=seed
    )
    return model.set_params(**changes)


def spread(values: ArrayLike, digits: int = 1) -> str:
    """Mean and standard deviation."""
    array = np.asarray(values)
    return f"{array.mean():.{digits}f} ± {array.std():.{digits}f}"


def clearly_above(first: ArrayLike, second: ArrayLike) -> bool:
    """By more than two standard errors of the differences, split by split."""
    differences = np.subtract(first, second)
    return bool(differences.mean() > 2 * differences.std(ddof=1) / np.sqrt(len(differences)))
