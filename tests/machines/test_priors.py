import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsetlinkit import Booleanizer, InputError, TsetlinClassifier, load

PEOPLE = pd.DataFrame(
    {
        "age": [17, 18, 19, 60, 30],
        "age group": ["a AND b", "x, y", "x, y", 'say "hi"', None],
        "height": [1.5, 1.75, 1.8, np.nan, 2.0],
        "smoker": [0, 1, 0, 1, 1],
    }
)


def test_include_and_weights_rebuild_the_predictions(birds, small):
    source = small().fit(*birds)
    built = TsetlinClassifier.from_arrays(
        source.include_, source.weights_, classes=source.classes_, booleanizer=source.booleanizer_
    )
    assert_array_equal(built.class_sums(birds[0]), source.class_sums(birds[0]))
    assert_array_equal(built.predict(birds[0]), source.predict(birds[0]))
    assert_array_equal(
        built.predict_proba(birds[0]).argmax(axis=1), source.class_sums(birds[0]).argmax(axis=1)
    )


def test_states_go_in_whole_and_training_leaves_the_callers_array():
    states = np.random.default_rng(0).integers(6, size=(2, 3, 4), dtype=np.uint8)
    given = states.copy()
    model = TsetlinClassifier.from_arrays(
        states=given, thresholds=[1, -2], n_states=3, random_state=0
    )
    assert_array_equal(model.states_, states)
    assert model.thresholds_.tolist() == [1, -2]
    assert (model.fit(np.eye(2), [0, 1]).states_ != states).any()
    assert_array_equal(given, states)
    with pytest.raises(ValueError, match="read-only"):
        model.weights_[0] = 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"include": None}, "either include or states"),
        ({"include": np.ones((2, 4))}, "classes, clauses, 2 \\* bits"),
        ({"include": np.ones((2, 3, 5))}, "classes, clauses, 2 \\* bits"),
        ({"include": np.full((2, 3, 4), 130)}, "include must hold whole numbers from 0 to 1"),
        ({"include": None, "states": np.full((2, 3, 4), 9), "n_states": 4}, "at most 7"),
        ({"weights": np.full((2, 3), 0.5)}, "weights must hold whole numbers"),
        ({"weights": np.ones((3, 2))}, "weights must have the shape"),
        ({"polarity": [1, 0, 1]}, "polarity must be"),
        ({"classes": ["b", "a"]}, "sorted"),
        ({"classes": ["a", "b", "c"]}, "2 classes but 3 labels"),
        ({"include": None, "states": np.zeros((2, 3, 4))}, "Pass n_states"),
        ({"n_clauses": 4}, "3 clauses"),
        ({"booleanizer": Booleanizer()}, "must be fitted"),
        ({"booleanizer": Booleanizer().fit(np.eye(3))}, "gives 3 bits"),
    ],
)
def test_arrays_that_do_not_fit(change, message):
    with pytest.raises(InputError, match=message):
        TsetlinClassifier.from_arrays(**{"include": np.zeros((2, 3, 4))} | change)


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("age > 18", [2, 3, 4]),
        ("age>=18", [1, 2, 3, 4]),
        ("age < 18", [0]),
        ("age = 18", [1]),
        ("18 <= age < 30", [1, 2]),
        ("18.5 < age", [2, 3, 4]),
        ("height >= 1.75", [1, 2, 4]),
        ("height <= 1.75", [0, 1]),
        ("height is missing", [3]),
        ("age is not missing and NOT smoker", [0, 2]),
        ("smoker = 1 AND age group != x, y", [3]),
        ("smoker <= 0", [0, 2]),
        ("age group = a AND b AND age < 99", [0]),
        ('age group = "say ""hi"""', [3]),
        ('age group not in {"x, y", a AND b}', [3]),
    ],
)
def test_a_written_rule_means_what_it_says(rule, rows):
    model = TsetlinClassifier.from_rules(
        {"no": [], "yes": [(rule, 7)]}, PEOPLE, booleanizer=Booleanizer(1, max_categories=1)
    )
    assert model.class_sums(PEOPLE).tolist() == [[0, 7 * (row in rows)] for row in range(5)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("agee > 3", "Did you mean 'age'"),
        ("age > 3 OR smoker", "write two rules"),
        ("age > tall", "comparison with a number"),
        ("age > 1,5", "at ',5'"),
        ("age != 3", "holds numbers"),
        ("age", "holds numbers"),
        ("age > 1e999", "holds numbers"),
        ("age > 30 AND age <= 20", "No row can meet"),
        ("age > 3 AND", "AND"),
        ("age group = X, Y", "Did you mean 'x, y'"),
        ("age group > 3", "holds categories"),
        ("age group not in {a", "A value should follow"),
        ("smoker = often", "is 0 or 1"),
        ("", "A column should follow"),
        (("smoker", 0.5), "whole weight"),
    ],
)
def test_a_rule_that_cannot_be_read(rule, message):
    with pytest.raises(InputError, match=message):
        TsetlinClassifier.from_rules({0: [], 1: [rule]}, PEOPLE)


def test_too_many_rules():
    with pytest.raises(InputError, match="Raise it to 4"):
        TsetlinClassifier.from_rules(
            {0: [("smoker", -1), ("age > 20", -1)], 1: []}, PEOPLE, n_clauses=3
        )


def test_a_models_own_rules_rebuild_it(birds, small, tmp_path):
    source = small(learn_threshold=True).fit(*birds)
    TsetlinClassifier.from_rules(source.rules(), *birds, booleanizer=Booleanizer(2)).save(
        tmp_path / "m"
    )
    assert_array_equal(load(tmp_path / "m").class_sums(birds[0]), source.class_sums(birds[0]))


def test_prior_knowledge_survives_training_and_helps(birds):
    X, y = birds
    known = "wing > 200 AND island = Biscoe"
    settings = {"n_clauses": 10, "n_epochs": 5, "random_state": 0}
    informed = TsetlinClassifier.from_rules({"gentoo": [(known, 20)]}, X, y, **settings)
    informed.fit(X[:30], y[:30])
    assert str(informed.rules()[[rule.label for rule in informed.rules()].index("gentoo")]) == known
    assert informed.score(X, y) > TsetlinClassifier(**settings).fit(X[:30], y[:30]).score(X, y)


@pytest.mark.parametrize(
    ("values", "rule", "holds"),
    [
        (np.float32([0.5, 1.5]), "x0 < 1e39", [1, 1]),
        (np.float32([0.5, 1.5]), "x0 >= -1e39", [1, 1]),
        (np.float64([0.5, 1.5]), "x0 >= -1.7976931348623157e308", [1, 1]),
        (np.float64([2, 1e17]), "x0 >= 1e17", [0, 1]),
    ],
)
def test_a_bound_at_the_end_of_a_columns_precision(values, rule, holds, tmp_path):
    model = TsetlinClassifier.from_rules({0: [], 1: rule}, values[:, None])
    assert model.predict(values[:, None]).tolist() == holds
    model.save(tmp_path / "model")


@pytest.mark.parametrize("name", ["NOT open", "age > 19", "open AND age"])
def test_a_name_that_is_also_a_rule_on_other_columns_needs_its_quotes(name):
    X = pd.DataFrame({"open": [0, 1, 1], "age": [18, 20, 0], name: [1, 0, 1]})
    X["age"] = X.age > 19 if name == "open AND age" else X.age
    of_others = [1, 0, 0] if name == "NOT open" else [0, 1, 0]
    for rule, holds in (name, of_others), (f'"{name}"', [1, 0, 1]), (f'NOT "{name}"', [0, 1, 0]):
        model = TsetlinClassifier.from_rules({0: [], 1: rule}, X)
        assert model.predict(X).tolist() == holds
        assert rule in [str(printed) for printed in model.rules()]
        assert str(model.formulas(X)[1]) == rule
    X = X.assign(**{name: 1})
    assert TsetlinClassifier.from_rules({0: [], 1: name}, X[[name]]).predict(X[[name]]).all()


def test_spaces_around_a_name_need_not_be_written():
    X = pd.DataFrame({" age": [18, 20], "open ": [1, 1], "": [0, 1]})
    model = TsetlinClassifier.from_rules({0: [], 1: "open AND age > 19"}, X)
    assert TsetlinClassifier.from_rules(model.rules(), X, [0, 1]).predict(X).tolist() == [0, 1]
    both = X.assign(**{"age ": [20, 18]})
    assert TsetlinClassifier.from_rules({0: [], 1: '"age " > 19'}, both).predict(both)[0] == 1
    with pytest.raises(InputError, match="could be ' age', 'age '"):
        TsetlinClassifier.from_rules({0: [], 1: " age > 19"}, both)
    with pytest.raises(InputError, match="A column should follow"):
        TsetlinClassifier.from_rules({0: [], 1: " <= 0"}, X)


def test_a_column_named_not():
    X = pd.DataFrame({"NOT": [0, 1, 1], "open": [1, 0, 1]})
    for rule, holds in ("NOT NOT", [1, 0, 0]), ("NOT AND NOT open", [0, 1, 0]):
        assert TsetlinClassifier.from_rules({0: [], 1: rule}, X).predict(X).tolist() == holds
