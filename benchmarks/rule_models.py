"""Rule models on all the reference tables."""

from collections.abc import Iterator

import pandas as pd
from harness.targets import Target
from tables import all_baselines, cross_validate

from tsetlinkit import RuleClassifier, RuleRegressor

MODELS = {"10 rules": (10, 3), "20 rules": (20, 3), "no limits": (None, None)}
GOALS = {"10 rules": 0.850, "20 rules": 0.8635, "no limits": 0.880}


def measure(limits: tuple[int | None, int | None]) -> pd.DataFrame:
    results = {}
    for name, table in all_baselines().iterrows():
        family = RuleRegressor if table.task == "regression" else RuleClassifier
        results[name] = cross_validate(name, table.target, family(*limits, random_state=0))
    return pd.DataFrame(results).T


def run() -> Iterator[Target]:
    lightgbm = all_baselines().lightgbm
    for title, limits in MODELS.items():
        results = measure(limits)
        results["lightgbm"] = lightgbm
        worst = (results.score - lightgbm).min()
        results.loc["mean"] = results.mean()
        print(f"{title}\n{results.round(4).to_string()}")
        yield Target(f"mean score, {title}", results.score["mean"], at_least=GOALS[title])
    yield Target("least lead over LightGBM on a table, no limits", worst, at_least=-0.015)
