"""Cross-validate one learner on the claims. Usage: as `table_worker`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder

from harness.data import DATA

Rates = Callable[[pd.DataFrame], np.ndarray]
_BANDS = {"agarald": [20, 25, 30, 35, 40, 50, 60], "fordald": [1, 4, 9, 15]}


def rules(X: pd.DataFrame, claims: pd.Series, years: pd.Series, **settings: Any) -> Rates:
    from tsetlinkit import RuleRegressor

    model = RuleRegressor(loss="poisson", random_state=0, **settings)
    return model.fit(X, claims, exposure=years).predict


def lightgbm(X: pd.DataFrame, claims: pd.Series, years: pd.Series, **settings: Any) -> Rates:
    from lightgbm import LGBMRegressor

    model = LGBMRegressor(objective="poisson", n_jobs=1, verbose=-1, **settings)
    return model.fit(X, claims / years, sample_weight=years).predict


def glm(X: pd.DataFrame, claims: pd.Series, years: pd.Series) -> Rates:
    """A tariff: a factor for each level, and for each band of the two ages."""

    def banded(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(**{name: np.searchsorted(_BANDS[name], rows[name]) for name in _BANDS})

    levels = OneHotEncoder(handle_unknown="ignore").fit(banded(X))
    model = PoissonRegressor(alpha=1e-5, solver="newton-cholesky")
    model.fit(levels.transform(banded(X)), claims / years, sample_weight=years)
    return lambda rows: model.predict(levels.transform(banded(rows)))


def work(model: str, settings: dict[str, Any], rows: int | None) -> dict[str, float]:
    table = pd.read_csv(DATA / "more" / "motorcycle_claims.csv.xz", dtype={"kon": "category"})
    table = table[table.duration > 0].sample(frac=1, random_state=0)[:rows]
    claims, years = table.antskad, table.duration
    X = table.drop(columns=["antskad", "duration", "skadkost"])
    rates, errors = np.zeros(len(X)), []
    for train, test in KFold(5).split(X):
        seen = X.iloc[train], claims.iloc[train], years.iloc[train]
        predict = globals()[model](*seen, **settings)
        rates[test] = predict(X.iloc[test])
        errors.append(abs(predict(seen[0]) @ seen[2] / seen[1].sum() - 1))
    deviance = mean_poisson_deviance(claims / years, rates, sample_weight=years)
    return {"deviance": float(deviance), "error of the total": float(max(errors))}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(work(**json.loads(sys.argv[1]))))
