"""Each estimator, small, and the few things in which tests must treat them differently."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import is_regressor

from tsetlinkit import (
    CoalescedTsetlinClassifier,
    CompositeClassifier,
    FuzzyTsetlinClassifier,
    RuleClassifier,
    RuleRegressor,
    TsetlinClassifier,
    TsetlinRegressor,
)


@dataclass(frozen=True)
class Kind:
    estimator: type
    settings: dict[str, Any] = field(default_factory=dict)

    def __call__(self, **given):
        return self.estimator(**{"random_state": 0} | self.settings | given)

    def fit(self, X, y, **given):
        """A regressor learns the positions of labels that are text."""
        model = self(**given)
        is_text = np.asarray(y).dtype.kind in "OU"
        return model.fit(X, pd.factorize(y)[0] if is_text and is_regressor(model) else y)


def _composite(random_state, n_jobs=None, **given):
    members = [KINDS[name](random_state=None, **given) for name in ("classic", "fuzzy")]
    return CompositeClassifier(members, random_state=random_state, n_jobs=n_jobs)


_SMALL = {"n_clauses": 20, "n_epochs": 10}
KINDS = {
    "classic": Kind(TsetlinClassifier, _SMALL),
    "coalesced": Kind(CoalescedTsetlinClassifier, _SMALL),
    "fuzzy": Kind(FuzzyTsetlinClassifier, _SMALL),
    "convolution": Kind(TsetlinClassifier, _SMALL | {"patch_shape": 1}),  # rows are signals
    "regressor": Kind(TsetlinRegressor, _SMALL),
    "composite": Kind(_composite),
    "rule classifier": Kind(RuleClassifier, {"max_rules": 3}),
    "rule regressor": Kind(RuleRegressor, {"max_rules": 3}),
}
REGRESSORS = ["regressor", "rule regressor"]
CLASSIFIERS = [name for name in KINDS if name not in REGRESSORS]
MACHINES = ["classic", "coalesced", "fuzzy", "convolution", "regressor"]
ON_TABLES = [name for name in KINDS if name != "convolution"]


def for_each(names):
    """Gives a test the argument `small`."""
    return pytest.mark.parametrize("small", [KINDS[name] for name in names], ids=list(names))


def scores(model, X):
    return model.predict(X) if is_regressor(model) else model.decision_function(X)


def answers(model, X):
    """Of a model that was trained on whole numbers."""
    return np.round(model.predict(X)).astype(int).tolist()


def members(model):
    return getattr(model, "estimators_", [model])


def assert_same_model(model, expected):
    for own, other in zip(members(model), members(expected), strict=True):
        one, two = own._model.clauses, other._model.clauses
        assert_array_equal(one.literals.items, two.literals.items)
        assert_array_equal(one.literals.starts, two.literals.starts)
        assert_array_equal(one.weights, two.weights)
        assert_array_equal(one.bias, two.bias)
        if hasattr(other, "states_"):
            assert_array_equal(own.states_, other.states_)
