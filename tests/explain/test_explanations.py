from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tsetlinkit import (
    DataWarning,
    InputError,
    RuleClassifier,
    RuleRegressor,
    TsetlinClassifier,
    TsetlinRegressor,
)

MODELS = {
    "rules, two classes": (RuleClassifier(), lambda y: y == "gentoo"),
    "rules, three classes": (RuleClassifier(), lambda y: y),
    "rules, quantity": (RuleRegressor(), lambda y: y.str.len() * 100.0),
    "machine, two classes": (TsetlinClassifier(20, learn_threshold=True), lambda y: y == "gentoo"),
    "machine, three classes": (TsetlinClassifier(20), lambda y: y),
    "machine, quantity": (TsetlinRegressor(20), lambda y: (y == "gentoo") * 100.0),
}


@pytest.fixture(params=MODELS)
def model(request, birds):
    model, target = MODELS[request.param]
    return model.set_params(random_state=0).fit(birds[0], target(birds[1]))


def score(model, X):
    if isinstance(model, TsetlinRegressor):
        return model.class_sums(X)[:, 0]  # y runs from 0 to 100, and T is 100
    return getattr(model, "decision_function", model.predict)(X)


def brute_force(model, row, references):
    """Over every order of the columns, with each unknown column drawn from the references."""
    names = list(row)

    def worth(known):
        cells = [row[name] if name in known else references[name] for name in names]
        return score(model, pd.DataFrame(product(*cells), columns=names)).mean(axis=0)

    worths = {frozenset(known): worth(known) for n in range(5) for known in combinations(names, n)}
    gains = [
        [
            worths[frozenset(order[: order.index(name) + 1])]
            - worths[frozenset(order[: order.index(name)])]
            for name in names
        ]
        for order in permutations(names)
    ]
    return worths[frozenset()], np.mean(gains, axis=0)


@pytest.mark.parametrize("n_references", [1, 5])
def test_shapley_values_match_brute_force(model, birds, n_references):
    X = birds[0]
    with_gap = X[X.mass.isna()]
    references = pd.concat([with_gap[:1], X[10:14]])[-n_references:]
    for row in X[:1], X[(birds[1] == "gentoo")][:1], with_gap[1:2]:
        baseline, expected = brute_force(model, row, references)
        explanation = model.explain(row, reference=references)
        assert_allclose(explanation.baseline, baseline, atol=1e-9)
        assert_allclose(explanation.contributions[0], expected, atol=1e-9)


def test_contributions_add_up_to_the_score_and_so_do_the_rules_that_fired(model, birds):
    explanation = model.explain(birds[0])
    assert_allclose(explanation.scores, score(model, birds[0]))
    assert_allclose(
        explanation.baseline + explanation.contributions.sum(axis=1), explanation.scores, atol=1e-9
    )
    assert explanation.to_frame().shape == (300, 4)
    for row in range(5):
        on_row = model.rules(birds[0][row : row + 1])
        assert {(r.label, str(r)) for r in explanation.fired(row)} == {
            (r.label, str(r)) for r in on_row if r.rows
        }
    assert str(explanation[3]).startswith("Prediction ")


def test_importance_ranks_the_columns_that_matter(birds):
    X, y = birds
    importance = RuleClassifier(random_state=0).fit(X, y == "gentoo").importance(X)
    assert set(importance.index[:2]) == {"wing", "island"}
    assert importance["mass"] < importance["wing"] / 10


def test_a_model_without_training_rows_needs_a_reference():
    model = TsetlinClassifier.from_arrays([[[1, 0]], [[0, 1]]])
    with pytest.raises(InputError, match="reference="):
        model.explain([[1]])
    assert model.explain([[1]], reference=[[0]]).contributions.tolist() == [[-2]]


def test_a_counterfactual_flips_the_prediction_and_no_smaller_change_does(model, birds):
    X = birds[0]
    values = {name: X[name].dropna().unique() for name in X}
    for at in range(8):
        row = X[at : at + 1]
        before = model.predict(row)[0]
        to = None if hasattr(model, "classes_") else model.predict(X).mean()

        def flipped(predictions, before=before, to=to):
            return predictions != before if to is None else (predictions - to) * (before - to) <= 0

        found = model.counterfactual(row, to=to)
        after = model.predict(row.assign(**found.changes))[0]
        assert flipped(after)
        assert (after, found.minimal) == (found.prediction, True)
        for names in combinations(X, len(found.changes) - 1):
            rows = product(*(values[name] if name in names else row[name] for name in X))
            assert not flipped(model.predict(pd.DataFrame(rows, columns=X.columns))).any()


def test_a_counterfactual_takes_the_nearest_value_and_keeps_to_its_columns():
    X = pd.DataFrame({"age": [20, 40, 70], "debt": [0.5, 0.25, 1.5]})
    rules = {
        "no": [("age <= 30", 1)],
        "yes": [("age > 30", 1), ("age > 60", 5), ("debt <= 0.25", 2)],
    }
    model = TsetlinClassifier.from_rules(rules, X)
    found = model.counterfactual(X[:1], columns=["age"])
    assert found.changes == {"age": 31}
    assert str(found) == "With age > 30, the prediction is yes (currently age = 20)"
    assert model.counterfactual(X[:1], to="yes", columns="debt").changes == {"debt": 0.25}
    assert model.counterfactual(X[2:], columns=["debt"]) is None
    for options, message in [
        ({"to": "maybe"}, "not a class"),
        ({"to": np.array(["no", "yes"])}, "not a class"),
        ({"columns": ["agee"]}, "'age'"),
        ({"columns": 1}, "no column 1"),
        ({"columns": [["age"]]}, "no column"),
    ]:
        with pytest.raises(InputError, match=message):
            model.counterfactual(X[:1], **options)


@pytest.mark.parametrize("row", [2, -3, 0.5, "0"])
def test_fired_refuses_a_row_that_is_not_there(row):
    model = TsetlinClassifier.from_arrays(np.ones((2, 2, 2)))
    with pytest.raises(InputError, match="row must be a whole number from -2 to 1"):
        model.explain([[0], [1]], reference=[[0]]).fired(row)


def test_a_slice_of_scored_rules_does_not_pass_for_the_whole_model(birds):
    rules = RuleClassifier(random_state=0).fit(*birds).rules()
    assert "only some" in str(rules[:1])
    assert "only some" in str(rules[:1].top(5))
    assert "only some" not in str(rules[:])


def test_a_search_that_is_too_large_follows_its_best_leads_and_says_so():
    include = np.zeros((2, 200, 400))
    include[1, :, :200] = np.eye(200)
    model = TsetlinClassifier.from_arrays(include, polarity=[1] * 200, thresholds=[-5, 0])
    found = model.counterfactual(np.zeros((1, 200)))
    assert (len(found.changes), found.minimal) == (6, False)


def test_the_frame_of_contributions_keeps_the_index(birds):
    X, y = birds
    explanation = RuleClassifier(3, random_state=0).fit(X, y).explain(X.iloc[[9, 4, 7]])
    assert explanation.to_frame().index.tolist() == [9, 4, 7]
    assert explanation[1:].to_frame().index.tolist() == [4, 7]


def test_importance_within_one_row_warns(birds):
    X, y = birds
    with pytest.warns(DataWarning, match="one row it is all zeros"):
        RuleClassifier(3, random_state=0).fit(X, y).importance(X[:1])


@pytest.mark.parametrize("as_text", [False, True])
def test_a_counterfactual_shows_a_time_as_a_time(as_text):
    texts = pd.Series([f"{hour}:35:00" for hour in range(24)] * 5)
    X = pd.DataFrame({"start": texts if as_text else pd.to_timedelta(texts)})
    model = RuleClassifier().fit(X, np.arange(120) % 24 > 11)
    assert "(currently start = 20:35)" in str(model.counterfactual(X[20:21]))
