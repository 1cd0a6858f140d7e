"""Writes the files of format 2, and what each must give. Not to be run once it is released."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tsetlinkit as tk
from tsetlinkit._model.clauses import Clauses

ROWS = {
    "größe": [None, 7.5, 7.5, 1.0, None],
    "town": ["Oslo", "Oslo", "Bergen", None, None],
    "open": [1, 0, None, 0, 1],
}


def main():
    rng = np.random.default_rng(0)
    size = np.where(rng.random(600) < 0.15, np.nan, rng.integers(0, 20, 600) / 2)
    X = pd.DataFrame({"größe": size, "town": rng.choice(["Oslo", "Bergen", "Bodø"], 600)})
    X["open"] = rng.integers(0, 2, 600)
    price = 10.3 + 59 * ((size > 5) & (X.town == "Oslo")) + 25 * X.open + 30 * np.isnan(size)
    price = (price + rng.normal(0, 3, 600)).rename("price")
    kind = pd.Series(np.array(["low", "mid", "high"])[np.digitize(price, [25, 55])], name="kind")
    machine = {"n_clauses": 4, "T": 10, "n_states": 20, "n_epochs": 3}
    rules = {"max_rules": 3, "n_resamples": 5}
    weights = rng.uniform(0.5, 2, 600)
    for family, parameters, y in (
        (tk.TsetlinClassifier, machine, kind),
        (tk.TsetlinRegressor, machine, price),
        (tk.RuleClassifier, rules, kind),
        (tk.RuleRegressor, rules, price),
    ):
        model = family(**parameters, random_state=0).fit(X, y, sample_weight=weights)
        write(family.__name__, model, parameters)
    model = tk.RuleRegressor(max_rules=3).fit(X, price)
    literals, votes = [[0, 0, 1, 5], [4, 6], [2, 3, 7]], np.array([[7], [-40], [11]])
    clauses = Clauses.of(literals, votes, np.array([5]), tolerances=[3, 1, 2])
    fuzzy = replace(model._model, rule_clauses=clauses, support=None, if_missing=None)
    model._adopt(replace(fuzzy, score_scale=0.5))
    write("tolerances", model, {"max_rules": 3})


def write(name, model, parameters):
    rows, path = pd.DataFrame(ROWS), Path(__file__).with_name(f"v2-{name}")
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    with warnings.catch_warnings(action="ignore", category=tk.DataWarning):
        expected = {
            "rows": ROWS,
            "results": {method: getattr(model, method)(rows).tolist()},
            "baseline": model.explain(rows).baseline.tolist(),
            "rules": str(model.rules()).splitlines(),
            "parameters": parameters,
        }
    model.save(path.with_suffix(".tsetlin"))
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
