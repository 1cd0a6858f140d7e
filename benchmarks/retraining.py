"""What a warm start keeps of the last model, beside a fit from nothing and a refit."""

import warnings
from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import pandas as pd
from harness.data import SUITE
from harness.targets import Target
from sklearn.metrics import log_loss

from tsetlinkit import DataWarning, RuleClassifier, read_table

TARGETS = {"mlc_churn": "churn", "credit_data": "Status"}
N_SPLITS = 5


def retrained(X: pd.DataFrame, y: pd.Series, seed: int) -> pd.DataFrame:
    """The old model sees 80% of the rows, and each new one 90%. The rest are held out."""
    order, tenth = np.random.default_rng(seed).permutation(len(y)), len(y) / 10
    first, later, held_out = (
        (X.iloc[rows], y.iloc[rows])
        for rows in (order[: int(8 * tenth)], *np.split(order, [int(9 * tenth)]))
    )
    old = RuleClassifier().fit(*first)
    models = {
        "cold": RuleClassifier().fit(*later),
        "warm": deepcopy(old).set_params(warm_start=True).fit(*later),
        "refit": deepcopy(old).refit(*later),
    }
    texts = set(map(str, old.rules()))
    return pd.DataFrame(
        {
            "old rules": len(texts),
            "kept": len(texts.intersection(map(str, model.rules()))),
            "decisions changed, %": 100 * np.mean(model.predict(X) != old.predict(X)),
            "log-loss": log_loss(held_out[1], model.predict_proba(held_out[0])),
        }
        for model in models.values()
    ).set_axis(list(models))


def run() -> Iterator[Target]:
    for name, target in TARGETS.items():
        X = read_table(SUITE / f"{name}.csv.gz")
        y = X.pop(target)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            means = sum(retrained(X, y, seed) for seed in range(N_SPLITS)) / N_SPLITS
        print(name, means.round(4), sep="\n")
        warm, ratios = means.loc["warm"], means.loc["warm"] / means.loc["cold"]
        yield Target(f"{name}, share of rules kept", warm["kept"] / warm["old rules"], at_least=0.8)
        for measure, most in ("decisions changed, %", 0.6), ("log-loss", 1.01):
            yield Target(f"{name}, {measure}, warm over cold", ratios[measure], at_most=most)
