"""A small trained model of each family, with its data."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from tsetlinkit import (
    CoalescedTsetlinClassifier,
    FuzzyTsetlinClassifier,
    ImageBooleanizer,
    TsetlinClassifier,
    TsetlinRegressor,
)

N_ROWS = 60


def table(rng):
    X = pd.DataFrame(
        {
            "size": rng.integers(0, 5, N_ROWS),
            "town": rng.choice(["a", "b", "c"], N_ROWS),
            "mass": rng.choice([1, 2, 3, np.nan], N_ROWS),
            "open": rng.random(N_ROWS) < 0.5,
        }
    )
    return X, np.select([X["size"] > 2, X.open], ["big", "open"], "plain")


def two_classes(rng):
    X, y = table(rng)
    return X, np.where(y == "big", "yes", "no")


def labels(rng):
    X, _ = table(rng)
    return X, pd.DataFrame({"big": X["size"] > 2, "local": X.town == "a"}).astype(int)


def images(rng):
    X = rng.integers(0, 2, (N_ROWS, 4, 5))
    return X, X[:, 1, 1] + X[:, 2, 3]


def colour_images(rng):
    X = rng.integers(0, 256, (N_ROWS, 3, 4, 2))
    return X, (X[:, 0, 0, 1] > 128).astype(int)


def brightness(rng):
    X, y = images(rng)
    return X, y * 10.0


def signals(rng):
    X = rng.integers(0, 2, (N_ROWS, 7, 2))
    return X, X[:, 2, 0] * X[:, 3, 1]


def counts(rng):
    X = rng.poisson(0.3, (N_ROWS, 30))
    # With one value besides 0, each column is one bit.
    return sparse.csr_array(3 * (X > 0)), (X[:, :2].sum(axis=1) > 0).astype(int)


LEVELS = ImageBooleanizer("thermometer", n_thresholds=3)
CASES = {
    "patches": (TsetlinClassifier(6, patch_shape=(2, 3)), images),
    "patches, planes": (
        TsetlinClassifier(6, patch_shape=(2, 2), booleanizer=LEVELS),
        colour_images,
    ),
    "patches, signals": (TsetlinClassifier(6, patch_shape=3, negations=False), signals),
    "patches, quantity": (TsetlinRegressor(10, T=20, patch_shape=(2, 2)), brightness),
    "patches, coalesced": (CoalescedTsetlinClassifier(10, patch_shape=(3, 2)), images),
    "coalesced": (CoalescedTsetlinClassifier(16), table),
    "coalesced, two classes": (CoalescedTsetlinClassifier(16), two_classes),
    "labels": (CoalescedTsetlinClassifier(16), labels),
    "no negations": (TsetlinClassifier(10, negations=False), table),
    "fuzzy": (FuzzyTsetlinClassifier(4, tolerance=4), table),
    "fuzzy, two classes": (FuzzyTsetlinClassifier(4, tolerance=30), two_classes),
    "fuzzy, sparse": (FuzzyTsetlinClassifier(4, tolerance=3, negations=False), counts),
    "sparse": (TsetlinClassifier(10), counts),
}


@cache
def trained(case):
    model, data = CASES[case]
    X, y = data(np.random.default_rng(0))
    return model.set_params(n_epochs=4, random_state=0).fit(X, y), X, y
