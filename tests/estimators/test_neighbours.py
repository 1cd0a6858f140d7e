"""The estimators inside scikit-learn's tools and SHAP."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from every_estimator import KINDS, ON_TABLES, assert_same_model, for_each
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import cross_val_score, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tools import need_module

from tsetlinkit import Booleanizer, CompositeClassifier, DataWarning, RuleClassifier, load

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(0, 4, (300, 6)), columns=list("abcdef"))
Y = ((X.b > 1) & (X.e > 0)) * 1
WEIGHTS = RNG.integers(1, 4, 300)


@for_each(ON_TABLES)
def test_selection_finds_the_columns_that_matter(small, tmp_path):
    selector = SelectFromModel(small(), threshold=-np.inf, max_features=2).fit(X, Y)
    assert selector.get_feature_names_out().tolist() == ["b", "e"]
    assert RFE(small(), n_features_to_select=2, step=2).fit(X, Y).support_.tolist() == [
        0,
        1,
        0,
        0,
        1,
        0,
    ]
    selector.estimator_.save(tmp_path / "model")
    importances = load(tmp_path / "model").feature_importances_
    assert_array_equal(importances, selector.estimator_.feature_importances_)
    assert_allclose(importances.sum(), 1)


def test_importances_are_near_those_on_the_rows(birds):
    rows, y = birds
    rows = rows.assign(mass=rows.mass.mask((y == "adelie") & (rows.wing % 2 == 0)))
    for model in RuleClassifier().fit(rows, y), KINDS["classic"].fit(rows, y):
        on_rows = model.importance(rows)[rows.columns]
        assert_allclose(model.feature_importances_, on_rows / on_rows.sum(), atol=0.05)


def test_importances_of_sparse_rows_no_rule_and_no_fit():
    wide = sparse.hstack([sparse.csr_array((300, 3000)), X.to_numpy()])
    assert np.flatnonzero(RuleClassifier().fit(wide, Y).feature_importances_).tolist() == [
        3001,
        3004,
    ]
    assert RuleClassifier().fit(X[["a"]], Y).feature_importances_.tolist() == [0]
    assert not hasattr(RuleClassifier(), "feature_importances_")
    assert not hasattr(KINDS["convolution"].fit(X, Y), "feature_importances_")


@pytest.fixture
def shap():
    with warnings.catch_warnings(action="ignore"):  # of its own use of matplotlib
        return need_module("shap")


@for_each(["rule classifier", "classic", "composite"])
def test_shap_explains_a_frame_with_text(small, birds, shap):
    rows, y = birds
    model = small.fit(rows := rows.dropna(), y[rows.index])
    explainer = shap.KernelExplainer(model.predict_proba, rows[:5])
    values = explainer.shap_values(rows[5:8], silent=True)
    assert_allclose(
        values.sum(axis=1) + explainer.expected_value, model.predict_proba(rows[5:8]), atol=1e-9
    )
    assert model.feature_names_in_.tolist() == list(rows)


def test_shap_agrees_with_our_values(shap):
    model = RuleClassifier().fit(X, Y)
    explainer = shap.KernelExplainer(model.decision_function, X[:1])
    ours = model.explain(X[1:9], reference=X[:1]).contributions
    assert_allclose(explainer.shap_values(X[1:9], silent=True), ours, atol=1e-9)


def test_routed_weights_reach_the_members_of_a_composite():
    def composite(scaler, machine):
        return CompositeClassifier(
            [make_pipeline(scaler, machine), KINDS["fuzzy"]()], random_state=0
        )

    expected = composite(StandardScaler(), KINDS["classic"]()).fit(X, Y, WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = composite(scaler, KINDS["classic"]().set_fit_request(sample_weight=True))
        model.fit(X, Y, sample_weight=WEIGHTS)
        assert_same_model(model.estimators_[0][-1], expected.estimators_[0][-1])
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        assert cross_val_score(model, X, Y, cv=2, params={"sample_weight": WEIGHTS}).min() > 0.9


def test_transformers_give_frames(birds):
    rows, y = birds
    rows = rows.set_axis(rows.index + 7)
    columns = make_column_transformer((Booleanizer(2), ["wing", "island"]), remainder="passthrough")
    bits = columns.set_output(transform="pandas").fit_transform(rows)
    assert (bits["booleanizer__island = Dream"] == (rows.island == "Dream")).all()
    machine = KINDS["classic"]().set_output(transform="pandas")
    clauses = make_pipeline(columns, machine).fit(rows, y.to_numpy()).transform(rows)
    assert (clauses.columns[0], clauses.index[0]) == ("adelie_clause0", 7)


@for_each(["rule classifier", "rule regressor", "classic", "composite"])
def test_an_index_in_another_order_warns(small):
    model, weights = small.fit(X, Y), pd.Series(WEIGHTS)
    calls = [model.score, model.rules, small().fit, getattr(model, "partial_fit", model.score)]
    for call in calls:
        with pytest.warns(DataWarning, match=r"paired by position.*y\.loc\[X\.index\]") as caught:
            call(X[::-1], Y)
        assert [one.filename for one in caught] == [__file__]
    with pytest.warns(DataWarning, match="index of sample_weight in another order"):
        model.score(X, Y, sample_weight=weights[::-1])
    small().fit(X[::-1], Y[::-1]).score(X[100:], Y[100:].reset_index(drop=True))


def test_a_permutation_test_may_shuffle_y():
    assert permutation_test_score(RuleClassifier(2), X, Y, cv=2, n_permutations=2)[0] == 1
