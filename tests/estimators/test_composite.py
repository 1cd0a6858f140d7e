import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler

from tsetlinkit import (
    Booleanizer,
    CoalescedTsetlinClassifier,
    CompositeClassifier,
    FuzzyTsetlinClassifier,
    ImageBooleanizer,
    InputError,
    RuleClassifier,
    TsetlinClassifier,
    load,
)


def trio(**parameters):
    coarse = Booleanizer(2)
    members = [
        ("classic", TsetlinClassifier(20, n_epochs=5)),
        ("shared", CoalescedTsetlinClassifier(20, n_epochs=5, booleanizer=coarse)),
        ("fuzzy", FuzzyTsetlinClassifier(4, n_epochs=5)),
    ]
    return CompositeClassifier(members, **{"random_state": 0} | parameters)


def test_members_that_each_see_half_are_right_together():
    X = np.random.default_rng(0).integers(2, size=(600, 6))
    y = X[:, 0] + 2 * X[:, 3]
    halves = [
        make_pipeline(FunctionTransformer(lambda X, at=at: X[:, at : at + 3]), TsetlinClassifier())
        for at in (0, 3)
    ]
    model = CompositeClassifier(halves, random_state=0).fit(X[:400], y[:400])
    assert max(member.score(X[400:], y[400:]) for member in model.estimators_) < 0.6
    assert model.score(X[400:], y[400:]) == 1


def test_the_score_is_the_sum_of_votes_over_their_range_in_training(birds):
    X, y = birds
    model = trio().fit(X[:200], y[:200])
    ranges = [np.ptp(member.class_sums(X[:200])) for member in model.estimators_]
    votes = np.array([member.class_sums(X[200:]) for member in model.estimators_])
    assert model.scales_.tolist() == ranges
    assert_allclose(model.decision_function(X[200:]), np.tensordot(1 / model.scales_, votes, 1))
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


def test_a_prediction_does_not_depend_on_other_rows(birds):
    X, model = birds[0][:10], trio().fit(*birds)
    alone = [model.predict_proba(X[at : at + 1])[0] for at in range(10)]
    assert_array_equal(alone, model.predict_proba(X))


@pytest.mark.parametrize("family", [TsetlinClassifier, FuzzyTsetlinClassifier])
@pytest.mark.parametrize("two_classes", [False, True])
def test_copies_of_one_frozen_member_are_that_member(birds, family, two_classes):
    X, y = birds[0], birds[1] == "gentoo" if two_classes else birds[1]
    member = family(10, n_epochs=3, random_state=0).fit(X, y)
    expected = member.predict_proba(X)
    model = clone(CompositeClassifier([FrozenEstimator(member)] * 2)).fit(X[:50], y[:50])
    member.partial_fit(X, y)
    assert_allclose(model.predict_proba(X), expected)


def test_fit_leaves_the_members_alone_and_keeps_a_fitted_booleanizer(birds):
    X, y = birds
    member = TsetlinClassifier(4, n_epochs=1, booleanizer=Booleanizer().fit(X[:20]))
    model = CompositeClassifier([member]).fit(X, y)
    assert (member.random_state, hasattr(member, "classes_")) == (None, False)
    names = model.estimators_[0].booleanizer_.get_feature_names_out()
    assert_array_equal(names, member.booleanizer.get_feature_names_out())


def test_a_seed_gives_one_model_of_different_members(birds, small):
    members = [small(random_state=None), small(random_state=None), small(random_state=7)]
    first, again = (CompositeClassifier(members, random_state=0).fit(*birds) for _ in range(2))
    assert_array_equal(first.predict_proba(birds[0]), again.predict_proba(birds[0]))
    assert (first.estimators_[0].states_ != first.estimators_[1].states_).any()
    assert_array_equal(first.estimators_[2].states_, small(random_state=7).fit(*birds).states_)


def test_a_weight_of_zero_removes_a_row_even_in_a_pipeline(birds, small):
    X, y = birds
    kept = np.arange(len(X)) % 3 > 0
    model = CompositeClassifier([small(), make_pipeline("passthrough", small())])
    weighted = model.fit(X, y, sample_weight=kept).decision_function(X)
    assert_array_equal(weighted, model.fit(X[kept], y[kept]).decision_function(X))


def test_parameters_of_members_can_be_searched_and_members_replaced(birds):
    grid = {"classic__n_clauses": [2, 30], "shared__booleanizer__n_thresholds": [3]}
    best = GridSearchCV(trio(), grid, cv=2).fit(*birds).best_estimator_
    assert best.named_estimators_["classic"].states_.shape[1] == 30
    assert best.named_estimators_["shared"].booleanizer_.n_thresholds == 3
    best.set_params(fuzzy=TsetlinClassifier(2), fuzzy__s=9.0)
    assert best.estimators[2][1].get_params() == TsetlinClassifier(2, s=9.0).get_params()


def test_rules_and_explanations_are_by_member_and_in_a_pipelines_words(small):
    texts, y = ["good film", "bad film", "good plot", "bad plot"] * 20, [1, 0] * 40
    words = make_pipeline(CountVectorizer(), small(negations=False))
    model = CompositeClassifier([("words", words)]).fit(texts, y)
    assert "good" in str(model.rules(texts, y)["words"])
    assert "bad" in str(model.explain(["bad film"])["words"])


def test_names_given_for_an_array_reach_every_member(small):
    X, y = [[0, 1], [1, 1], [0, 0], [1, 0]] * 20, [0, 1] * 40
    model = CompositeClassifier([small(), make_pipeline(MaxAbsScaler(), small())]).fit(X, y)
    for rules in model.rules(feature_names=["rain", "wind"]).values():
        assert "rain" in str(rules)


def test_images_in_two_encodings_travel_in_one_file(tmp_path):
    X = np.random.default_rng(0).integers(256, size=(60, 4, 5))
    y = np.where(X[:, 1, 1] > 128, "bright", "dark")
    frozen = FrozenEstimator(FuzzyTsetlinClassifier(4, n_epochs=2).fit(X, y))
    levels = ImageBooleanizer("thermometer", n_thresholds=3)
    sliding = TsetlinClassifier(4, n_epochs=2, patch_shape=(2, 2), booleanizer=levels)
    model = CompositeClassifier([("größe", frozen), sliding], random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert list(loaded.named_estimators_) == ["größe", "member1"]
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert_array_equal(copy.fit(X, y).predict_proba(X), model.predict_proba(X))


def test_a_pipeline_cannot_be_saved(birds, small, tmp_path):
    model = CompositeClassifier([("piped", make_pipeline(Booleanizer(), small()))]).fit(*birds)
    with pytest.raises(InputError, match="'piped' is a Pipeline"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        ([], "must be a list"),
        (TsetlinClassifier(), "must be a list"),
        ([RuleClassifier()], "'member0' is a RuleClassifier"),
        ([make_pipeline(TsetlinClassifier(), Booleanizer())], "is a Booleanizer"),
        ([("a", TsetlinClassifier())] * 2, "repeated: 'a'"),
        ([("a__b", TsetlinClassifier())], "'a__b' cannot name"),
        ([TsetlinClassifier(T=0)], "T must be"),
    ],
)
def test_unusable_members(birds, estimators, message):
    with pytest.raises(InputError, match=message):
        CompositeClassifier(estimators).fit(*birds)


def test_frozen_members_must_know_the_classes(birds, small):
    X, y = birds
    other = FrozenEstimator(small().fit(X, y == "gentoo"))
    with pytest.raises(InputError, match="'member1' has the classes False, True"):
        CompositeClassifier([small(), other]).fit(X, y)
    with pytest.raises(InputError, match="y holds"):
        CompositeClassifier([other]).fit(X, y)
    labels = CoalescedTsetlinClassifier(4).partial_fit(X, pd.get_dummies(y))
    with pytest.raises(InputError, match="several labels"):
        CompositeClassifier([FrozenEstimator(labels)]).fit(X, y)


def test_mistakes_with_the_data_are_named_and_leave_the_model(birds):
    X, y = birds
    model = trio()
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, y).predict_proba(X)
    with pytest.raises(InputError, match="300 rows but y has 299"):
        model.fit(X, y[1:])
    with pytest.raises(InputError, match="only one class"):
        model.fit(X, ["a"] * 300)
    with pytest.raises(InputError, match="lacks 'mass'"):
        model.predict(X.drop(columns="mass"))
    assert_array_equal(model.predict_proba(X), before)
