"""What every estimator shares, and what only classifiers have."""

import pytest
from sklearn.base import BaseEstimator, is_classifier

import tsetlinkit
from tsetlinkit._estimators.parameters import LEGAL

ESTIMATORS = [
    getattr(tsetlinkit, name)
    for name in tsetlinkit.__all__
    if name.endswith(("Classifier", "Regressor"))
]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_has_at_most_two_base_classes_of_ours(kind):
    assert issubclass(kind, BaseEstimator)
    assert sum(base.__module__.startswith("tsetlinkit") for base in kind.__mro__[1:]) <= 2


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_only_a_classifier_has_classes_and_probabilities(kind):
    estimator = kind(random_state=0).fit([[0], [1]] * 10, [0, 1] * 10)
    for name in "classes_", "predict_proba", "decision_function":
        assert hasattr(estimator, name) == is_classifier(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_parameter_has_a_legal_range_and_so_is_saved(kind):
    assert set(kind().get_params(deep=False)) - {"estimators"} <= set(LEGAL)
