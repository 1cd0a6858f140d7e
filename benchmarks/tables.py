"""Default settings on the reference tables, by the protocol of their baselines."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import DATA, Target
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from tsetlinkit import DataWarning, TsetlinClassifier, read_table

FREE_TEXT = "sms_spam"


def baselines() -> pd.DataFrame:
    table = pd.read_csv(DATA / "tables" / "baselines.csv", index_col="table")
    return table[table.task == "classification"].drop(FREE_TEXT)


def path_of(name: str) -> Path:
    return next((DATA / "tables").glob(f"{name}.csv*"))


def cross_validate(name: str, target: str, **parameters: Any) -> dict[str, float]:
    """The mean score (ROC AUC for two classes, else accuracy) and log-loss over five folds."""
    X = read_table(path_of(name))
    y = X.pop(target).to_numpy()
    folds = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = TsetlinClassifier(random_state=0, n_jobs=-1, **parameters)
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # rare categories
            probabilities = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        truth = np.searchsorted(model.classes_, y[test])
        if len(model.classes_) == 2:
            score = roc_auc_score(truth, probabilities[:, 1])
        else:
            score = np.mean(probabilities.argmax(axis=1) == truth)
        folds.append([score, -np.log(probabilities[np.arange(len(test)), truth]).mean()])
    return dict(zip(["score", "log_loss"], np.mean(folds, axis=0), strict=True))


def command_runs(name: str, target: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        model, table = Path(folder, "model"), path_of(name)
        return all(
            subprocess.call([sys.executable, "-m", "tsetlinkit", *words], stdout=subprocess.DEVNULL)
            == 0
            for words in (
                ["fit", table, "--target", target, "-o", model, "--quiet"],
                ["predict", model, table],
            )
        )


def run() -> Iterator[Target]:
    known = baselines()
    ours = {name: cross_validate(name, target) for name, target in known.target.items()}
    results = pd.DataFrame(ours).T.join(known[["peer_tm", "lightgbm"]])
    results.loc["mean"] = results.mean()
    print(results.round(4).to_string())
    mean = results.loc["mean"]
    yield Target("mean score", mean.score, at_least=mean.peer_tm)
    n_run = sum(command_runs(name, target) for name, target in known.target.items())
    yield Target("tables that the command fits and predicts", n_run, at_least=len(known))
