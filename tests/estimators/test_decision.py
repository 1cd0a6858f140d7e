"""The positive class and the cut-off."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tsetlinkit import DataWarning, InputError, RuleClassifier, load

rng = np.random.default_rng(0)
X = pd.DataFrame({"debt": rng.random(1500), "home": rng.choice(["own", "rent"], 1500)})
y = np.where(rng.logistic(size=1500) < 4 * X.debt + (X.home == "rent") - 4, "bad", "good")


@pytest.fixture(scope="module", params=[20, None], ids=["small", "unlimited"])
def fitted(request):
    return RuleClassifier(request.param, request.param and 3, random_state=0).fit(X, y)


@pytest.fixture
def model(fitted):
    return fitted.set_params(pos_label=None, threshold=None, costs=None)


@pytest.mark.parametrize(("label", "other"), [("bad", "good"), ("good", "bad")])
def test_the_positive_class_is_predicted_from_the_threshold_up(model, label, other, tmp_path):
    before = model.predict_proba(X)
    own = before[:, list(model.classes_).index(label)]
    for threshold in 0.2, own[0], np.nextafter(own[0], 1):
        expected = np.where(own >= threshold, label, other)
        model.set_params(pos_label=label, threshold=threshold).save(tmp_path / "m")
        assert_array_equal(model.predict(X), expected)
        assert_array_equal(load(tmp_path / "m").predict(X), expected)
    assert_array_equal(model.predict_proba(X), before)
    assert list(model.classes_) == ["bad", "good"]


@pytest.mark.parametrize("pos_label", [None, "bad"])
def test_costs_give_the_cheaper_decision(model, pos_label):
    bad, good = model.predict_proba(X).T
    model.set_params(costs={"bad": 10, "good": 2}, pos_label=pos_label)
    assert_array_equal(model.predict(X) == "bad", 10 * bad > 2 * good)


def test_explanations_speak_of_the_positive_class(model):
    log_odds = -model.decision_function(X)
    assert_allclose(model.set_params(pos_label="bad").explain(X).scores, log_odds)


@pytest.mark.parametrize("limit", [20, None])
def test_constraints_speak_of_the_positive_class(limit):
    model = RuleClassifier(limit, limit, pos_label="bad", monotonic_cst={"debt": 1}).fit(X, y)
    risks = model.predict_proba(pd.DataFrame({"debt": np.linspace(0, 1), "home": "own"}))[:, 0]
    assert (np.diff(risks) >= 0).all()
    assert risks[-1] > risks[0] + 0.2


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"pos_label": "Bad"}, "names 'Bad', but the classes are 'bad', 'good'"),
        ({"costs": {"fraud": 5}}, "costs names 'fraud'"),
        ({"costs": {"bad": 0}}, "The cost of 'bad'"),
        ({"threshold": 17}, "threshold"),
        ({"threshold": 0.2, "costs": {"bad": 5}}, "Leave one out"),
        ({"class_weight": "balanced", "costs": {"bad": 5}}, "Leave one out"),
    ],
)
def test_a_wrong_decision_is_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        RuleClassifier(**parameters).fit(X, y)


def test_a_threshold_is_for_two_classes():
    with pytest.raises(InputError, match="with threshold, but there are 3 classes"):
        RuleClassifier(threshold=0.2).fit(X, np.arange(1500) % 3)


def test_another_positive_class_cannot_turn_the_constraints_against_the_model():
    model = RuleClassifier(pos_label="bad", monotonic_cst={"debt": 1}).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(InputError, match="Reverse its directions"):
        model.set_params(pos_label="good").refit(X, y)
    model.set_params(monotonic_cst={"debt": -1}).refit(X[["home", "debt"]], y)
    assert_allclose(model.predict_proba(X), before, atol=0.01)


def test_the_class_that_is_dearer_to_miss_is_the_positive_one(model):
    by_name = model.set_params(pos_label="bad").explain(X).reasons(1)
    for costs in {"bad": 5}, {"bad": 5, "good": 1}, {"good": 0.2}:
        assert model.set_params(pos_label=None, costs=costs).explain(X).reasons(1).equals(by_name)


def test_class_weights_outlast_their_parameter(tmp_path):
    model = RuleClassifier(class_weight="balanced").fit(X, y).set_params(class_weight=None)
    model.save(tmp_path / "m")
    assert "equally common" in str(load(tmp_path / "m").rules())
    with pytest.raises(InputError, match="count twice"):
        model.set_params(costs={"bad": 5}).predict(X)


def test_a_refit_keeps_the_weight_of_a_rule_that_its_rows_never_meet():
    model = RuleClassifier.from_rules(["debt > 0.5", "home = rent"], X, y, pos_label="bad")
    before, owners = {str(one): one.weight for one in model.rules()}, X.home == "own"
    model.refit(X[owners].assign(id=0)[["id", "home", "debt"]].to_dict("records"), y[owners])
    assert {str(one): one.weight for one in model.rules()}["home = rent"] == before["home = rent"]
    assert list(model.feature_names_in_) == list(X)


def test_a_share_for_empty_cells_that_an_edit_has_outdated_is_named():
    rules = RuleClassifier.from_rules(["debt > 0.5"], X, y).rules().to_frame(intercept=True)
    with pytest.warns(DataWarning, match="by 5.%, but [45]% of these rows"):
        RuleClassifier.from_rules(
            rules.replace("debt > 0.5", "debt > 0.95"), X, y, keep_weights=True
        )
