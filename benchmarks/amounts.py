"""Claim frequency beside a GLM and LightGBM, and the coverage of prediction intervals."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness.data import suite, suite_baselines
from harness.jobs import Learner
from harness.measuring import on_claims, options
from harness.targets import Target
from sklearn.model_selection import KFold

from tsetlinkit import DataWarning, RuleRegressor

OURS = {"20 rules": {}, "unlimited": {"max_rules": None, "max_conditions": None}}
SHALLOW = {"max_depth": 3, "learning_rate": 0.05, "n_estimators": 200, "min_child_samples": 100}
PEERS = {
    "GLM": Learner("glm"),
    "LightGBM": Learner("lightgbm", "lightgbm"),
    "LightGBM, shallow": Learner("lightgbm", "lightgbm", SHALLOW),
}


def claims() -> Iterator[Target]:
    learners = PEERS | {title: Learner("rules", settings=OURS[title]) for title in OURS}
    results = pd.DataFrame({title: on_claims(title, one) for title, one in learners.items()}).T
    print(results.round(5).to_string())
    best = results.deviance[list(PEERS)].min()
    for title in OURS:
        deviance, error = results.loc[title]
        yield Target(f"{title}, deviance over the best peer's", deviance / best, at_most=1.01)
        yield Target(f"{title}, error of the training total", error, at_most=0.005)


def intervals() -> Iterator[Target]:
    """Of nominal 90% intervals, on all rows by three folds, in each quarter of the predictions."""
    tables = suite_baselines(options.suite).query("metric == 'r2'").index
    for title, settings in OURS.items():
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            found = pd.DataFrame({name: _coverages(name, settings) for name in tables}).T
        print(f"{title}\n{found.round(3).to_string(header=False)}")
        yield Target(f"{title}, least coverage", found.min(axis=None), at_least=0.85)
        yield Target(f"{title}, greatest coverage", found.max(axis=None), at_most=0.95)


def _coverages(name: str, settings: dict[str, None]) -> list[float]:
    (X, y), (X_test, y_test) = suite(name, "raw", options.suite)
    rows = slice(300 if options.trial else None)
    X, y = pd.concat([X, X_test])[rows], np.concatenate([y, y_test])[rows]
    predictions, is_inside = np.zeros((2, len(y)))
    for train, test in KFold(3).split(X):
        model = RuleRegressor(random_state=0, n_jobs=-1, **settings).fit(X.iloc[train], y[train])
        low, high = model.predict_interval(X.iloc[test]).T
        predictions[test] = model.predict(X.iloc[test])
        is_inside[test] = (low <= y[test]) & (y[test] <= high)
    return [part.mean() for part in np.array_split(is_inside[np.argsort(predictions)], 4)]
