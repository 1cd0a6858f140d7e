"""The search keeps finding the same rules, wherever the rows are.

A change of these pins changes every user's results, and belongs in CHANGELOG.md.
"""

import hashlib

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from tools import need_module

from tsetlinkit import RuleClassifier, RuleRegressor, distributed, scan_table

rng = np.random.RandomState(0)  # NumPy keeps this generator's stream for good
N = 400
TABLE = pd.DataFrame(
    {
        "age": rng.randint(18, 80, N),
        "mass": np.where(rng.rand(N) < 0.1, np.nan, rng.randint(400, 990, N) / 10),
        "town": rng.choice(["Oslo", "Bergen", "Molde"], N),
        "member": rng.rand(N) < 0.5,
    }
)
NOISE = rng.randint(-100, 101, N) / 64
COST = 4 * (TABLE.age > 50) + 2 * (TABLE.town == "Oslo") + 3 * TABLE.member * (TABLE.mass > 70)
COST = COST + NOISE
BAND = pd.Series(np.select([COST > 5, COST > 1.5], ["high", "mid"], "low"))
COUNTS = rng.randint(0, 4, N)
WORDS = rng.rand(N, 40) < 0.2

CLASSIFIER, REGRESSOR = RuleClassifier(6), RuleRegressor(6)
CASES = {
    "two classes": (CLASSIFIER, TABLE, COST > 3, None),
    "many classes": (CLASSIFIER, TABLE, BAND, None),
    "regression": (REGRESSOR, TABLE, COST, None),
    "counts": (CLASSIFIER, TABLE, COST > 3, COUNTS),
    "relative weights": (REGRESSOR, TABLE, COST, COUNTS / 4),
    "balanced": (RuleClassifier(6, class_weight="balanced"), TABLE, COST > 6, None),
    "monotone": (
        RuleRegressor(6, monotonic_cst={"age": 1}),
        TABLE,
        COST + 2 * (TABLE.age < 30),
        None,
    ),
    "additive": (RuleRegressor(6, interaction_cst="no_interactions"), TABLE, COST, None),
    "large leaves": (RuleRegressor(6, min_samples_leaf=120), TABLE, COST, None),
    "sparse": (REGRESSOR, sparse.csr_array(WORDS), WORDS[:, :3] @ [4, -2, 3] + NOISE, None),
}

PINS = {
    "two classes": ("a1c93b11da13", 2.99787),
    "many classes": ("91f80be1ca64", 3.1884),
    "regression": ("9a8a34cbe8f2", 2.34547),
    "counts": ("0cacf8ce0072", 3.55479),
    "relative weights": ("9a8a34cbe8f2", 2.35934),
    "balanced": ("754b13a42eab", 3.04775),
    "monotone": ("9a8a34cbe8f2", 2.01678),
    "additive": ("1ad2404c93c6", 2.21094),
    "large leaves": ("d04801591f65", 2.22355),
    "sparse": ("ec6ead6fb87a", 2.21736),
    "mean": ("f2c241469eaf", 2.33657),
    "chosen from summaries": ("dbce02b0c324", 2.3394),
    "partitioned": ("9a8a34cbe8f2", 2.34547),
}


def summary(model, X):
    """Floats may differ in their last digits between CPUs, so only the rules' text is digested."""
    conditions = sorted(" AND ".join(rule.conditions) for rule in model.rules())
    scores = getattr(model, "decision_function", model.predict)(X)
    return hashlib.sha256("\n".join(conditions).encode()).hexdigest()[:12], scores.std()


def check(model, X, case):
    digest, spread = PINS[case]
    assert summary(model, X) == (digest, pytest.approx(spread, rel=1e-4)), model.rules()


@pytest.mark.parametrize("case", CASES)
def test_from_memory(case):
    model, X, y, weights = CASES[case]
    check(clone(model).fit(X, y, weights), X, case)


@pytest.mark.parametrize("case", ["many classes", "counts", "relative weights"])
def test_from_a_scan(case, tmp_path):
    model, X, y, weights = CASES[case]
    if weights is not None:
        X, weights = X.assign(weight=weights), "weight"
    X.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    check(clone(model).fit(scan_table(tmp_path / "table.csv"), "y", weights), TABLE, case)


def test_merged_from_partitions():
    parts = [(TABLE[rows], COST[rows]) for rows in (slice(150), slice(150, None))]
    models = [clone(REGRESSOR).fit(*part) for part in parts]
    mean = distributed.merge(models)
    check(mean, TABLE, "mean")
    summaries = [distributed.summarize(mean, *part) for part in parts]
    check(distributed.merge(models, summaries, max_rules=3), TABLE, "chosen from summaries")


def test_on_a_cluster():
    frame = need_module("dask.dataframe").from_pandas(TABLE.assign(y=COST), npartitions=2)
    options = {"dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp://"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with need_module("distributed").Client(processes=False, **options) as client:
        check(distributed.fit(clone(REGRESSOR), frame, "y", client=client), TABLE, "partitioned")
