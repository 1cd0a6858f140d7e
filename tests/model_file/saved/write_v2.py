"""Writes the files of format 2, and what each must give. Not to be run once it is released."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tsetlinkit as tk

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
        rows, path = pd.DataFrame(ROWS), Path(__file__).with_name(f"v2-{family.__name__}")
        method = "predict" if y is price else "predict_proba"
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
