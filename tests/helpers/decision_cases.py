"""Small rule models with a cut-off or the log link. Do not change what these return."""

from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from tsetlinkit import RuleClassifier, RuleRegressor


@cache
def policies(n_rows=1500):
    """X, the true rate of claims, the years insured, and the claims."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(0, 4, n_rows) * 1.0 for name in "abcd"})
    logs = np.log(2) + (X.a > 1) * 1.0 - (X.b > 0) * 0.8 + (X.c > 2) * 0.6 + (X.d > 1) * 0.4
    years = pd.Series(rng.uniform(0.5, 2, n_rows), name="years")
    return X, np.exp(logs), years, pd.Series(rng.poisson(np.exp(logs) * years), name="claims")


@cache
def _classifier():
    X, _, _, claims = policies()
    return RuleClassifier(4, 1).fit(X, np.where(claims > 3, "high", "low"))


def classifier(**decision):
    return copy(_classifier()).set_params(**decision)


def with_exposure(model, name):
    fitted = model._model
    return copy(model)._adopt(replace(fitted, task=replace(fitted.task, exposure=name)))


@cache
def frequency_model():
    X, _, years, claims = policies()
    return RuleRegressor(4, 1, loss="poisson").fit(X, claims, exposure=years)


def decided(model, X):
    """From the probabilities, as the manual words the decision."""
    at = model.classes_.tolist().index(model.pos_label)
    is_positive = model.predict_proba(X)[:, at] >= model.threshold
    return model.classes_[np.where(is_positive, at, 1 - at)]
