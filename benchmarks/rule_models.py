"""Rule models on all the reference tables; the unlimited one also with random clauses."""

from collections.abc import Iterator
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness.targets import Target
from tables import all_baselines, cross_validate

from tsetlinkit import RuleClassifier, RuleRegressor
from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._rule_search.ensemble import BoostingProblem, Proposer

MODELS = {"10 rules": (10, 3), "20 rules": (20, 3), "no limits": (None, None)}
GOALS = {"10 rules": 0.850, "20 rules": 0.8635, "no limits": 0.880}
UNBOUNDED_LENGTH = 8


def random_clauses(
    self: Proposer, problem: BoostingProblem, residuals: np.ndarray, epoch: Epoch
) -> RaggedArray:
    """The control: as many clauses, each true on a row drawn by the size of its residual."""
    rng = np.random.default_rng([epoch.seed, epoch.number])
    mass = abs(residuals).sum(axis=0)
    n_clauses = self.per_output(len(residuals)) * len(residuals)
    rows = rng.choice(len(mass), n_clauses, p=mass / mass.sum())
    lengths = rng.integers(
        1, 1 + (self.hyperparameters.max_literals or UNBOUNDED_LENGTH), n_clauses
    )
    true = map(np.flatnonzero, problem.bits.take(rows).literals())
    return RaggedArray.joined(
        [sorted(set(rng.choice(t, n))) for t, n in zip(true, lengths, strict=True)]
    )


def measure(limits: tuple[int | None, int | None], *, control: bool = False) -> pd.DataFrame:
    results = {}
    with patch.object(Proposer, "clauses", random_clauses) if control else nullcontext():
        for name, table in all_baselines().iterrows():
            family = RuleRegressor if table.task == "regression" else RuleClassifier
            results[name] = cross_validate(name, table.target, family(*limits, random_state=0))
    return pd.DataFrame(results).T


def run() -> Iterator[Target]:
    lightgbm = all_baselines().lightgbm
    for title, limits in MODELS.items():
        results = measure(limits)
        if limits[0] is None:  # only there does a machine propose the clauses
            results["control"] = measure(limits, control=True).score
        results["lightgbm"] = lightgbm
        worst = (results.score - lightgbm).min()
        results.loc["mean"] = results.mean()
        print(f"{title}\n{results.round(4).to_string()}")
        yield Target(f"mean score, {title}", results.score["mean"], at_least=GOALS[title])
    yield Target("least lead over LightGBM on a table, no limits", worst, at_least=-0.015)
