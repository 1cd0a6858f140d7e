"""A plain machine on the reference tables, by the protocol of their baselines."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness.data import DATA, path_of
from harness.targets import Target
from sklearn.base import clone, is_regressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

from tsetlinkit import DataWarning, TsetlinClassifier, read_table

FREE_TEXT = "sms_spam"


def all_baselines() -> pd.DataFrame:
    return pd.read_csv(DATA / "tables" / "baselines.csv", index_col="table")


def baselines() -> pd.DataFrame:
    return all_baselines().query("task == 'classification'").drop(FREE_TEXT)


def machine(**parameters: Any) -> TsetlinClassifier:
    return TsetlinClassifier(random_state=0, n_jobs=-1, **parameters)


def scores(model: Any, X: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    """ROC AUC for two classes, accuracy for more, R squared for a quantity."""
    if is_regressor(model):
        return {"score": model.score(X, y)}
    chances, truth = model.predict_proba(X), np.searchsorted(model.classes_, y)
    two_classes = len(model.classes_) == 2
    return {
        "score": roc_auc_score(truth, chances[:, 1]) if two_classes else model.score(X, y),
        "log_loss": -np.log(chances[np.arange(len(y)), truth]).mean(),
    }


def cross_validate(name: str, target: str, model: Any) -> pd.Series:
    """The mean over five folds."""
    X = read_table(path_of(name))
    y = X.pop(target).to_numpy()
    folds = (KFold if is_regressor(model) else StratifiedKFold)(5, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # rare categories
        return pd.DataFrame(
            scores(clone(model).fit(X.iloc[train], y[train]), X.iloc[test], y[test])
            for train, test in folds.split(X, y)
        ).mean()


def command_runs(name: str, target: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        model, table = Path(folder, "model"), path_of(name)
        fit = ["fit", table, "--target", target, "-o", model, "--quiet"]
        return not any(
            subprocess.call([sys.executable, "-m", "tsetlinkit", *words], stdout=subprocess.DEVNULL)
            for words in (fit, ["predict", model, table])
        )


def run() -> Iterator[Target]:
    known = baselines()
    ours = {name: cross_validate(name, target, machine()) for name, target in known.target.items()}
    results = pd.DataFrame(ours).T.join(known[["peer_tm", "lightgbm"]])
    results.loc["mean"] = results.mean()
    print(results.round(4).to_string())
    mean = results.loc["mean"]
    yield Target("mean score", mean.score, at_least=mean.peer_tm)
    every = all_baselines().target
    n_run = sum(command_runs(name, target) for name, target in every.items())
    yield Target("tables that the command fits and predicts", n_run, at_least=len(every))
