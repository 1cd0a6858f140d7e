"""Adult in eight partitions: the accuracy beside a local fit, and what travels in the passes."""

import io
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from harness.data import table
from harness.sites import MeteredSites
from harness.targets import Target
from sklearn.metrics import roc_auc_score

from tsetlinkit import DataWarning, RuleClassifier
from tsetlinkit._data.partitioned import Partition
from tsetlinkit.distributed import merge, summarize
from tsetlinkit.distributed._fit import fit_jointly

N_PARTITIONS = 8
MOST_BEHIND = 0.005


def joint(parts: list[Partition]) -> RuleClassifier:
    """The model is that of a cluster, but in one process the work can be metered."""
    model, sites = RuleClassifier(random_state=0), MeteredSites(parts)
    start = time.process_time()
    fit_jointly(model, sites)
    log = pd.DataFrame(map(vars, sites.log))
    coordinator_s = time.process_time() - start - log.site_s.sum()
    costs = log.groupby("task", sort=False).agg(
        passes=("task", "size"),
        bytes_down=("bytes_down", "sum"),
        bytes_up=("bytes_up", "sum"),
        largest_up=("bytes_up", "max"),
        site_s=("site_s", "sum"),
    )
    costs.loc["in all"] = costs.agg(dict.fromkeys(costs, "sum") | {"largest_up": "max"})
    print(f"{len(model.rules())} rules, coordinator {coordinator_s:.2f} s")
    print("Bytes for one partition; CPU seconds for all together")
    print(costs.round(2).astype(dict.fromkeys(costs.columns[:-1], int)).to_string())
    return model


def merged(parts: list[Partition]) -> dict[str, Any]:
    models = [RuleClassifier(random_state=0).fit(*part) for part in parts]
    mean = merge(models)
    summaries = [summarize(mean, *part) for part in parts]
    np.savez(file := io.BytesIO(), **summaries[0])
    print(f"The mean has {len(mean.rules())} rules, and a summary {file.tell():,} bytes")
    return {"mean of models": mean, "merged to 20": merge(models, summaries, max_rules=20)}


def run() -> Iterator[Target]:
    (X, y), (X_test, y_test) = table("adult", "income", "raw", held_out=0.2)

    def auc(model: Any) -> float:
        return roc_auc_score(y_test, model.decision_function(X_test))

    orders = {
        "shuffled": np.random.default_rng(0).permutation(len(y)),
        "sorted by age": np.argsort(X.age.to_numpy(), kind="stable"),
    }
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # rare categories
        local = auc(RuleClassifier(random_state=0).fit(X, y))
        print(f"{len(y):,} rows; AUC of the local fit {local:.4f}")
        for title, order in orders.items():
            print(f"\n{title}")
            parts = [Partition(X.iloc[at], y[at]) for at in np.array_split(order, N_PARTITIONS)]
            models = {"partitioned": joint(parts)} | merged(parts)
            scores = {name: auc(model) for name, model in models.items()}
            print("AUC:", ", ".join(f"{name} {score:.4f}" for name, score in scores.items()))
            behind = local - scores["partitioned"]
            yield Target(f"AUC behind the local fit, {title}", behind, at_most=MOST_BEHIND)
