"""The unlimited model on each kind of column, and its clauses against the machines' own scores."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tsetlinkit import DataWarning, RuleClassifier, RuleRegressor, scan_table
from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._guided.training import GuidedTrainer

NO_LIMITS = {"max_rules": None, "max_conditions": None, "random_state": 0}
GRADES = pd.CategoricalDtype(["poor", "fair", "good", "best"], ordered=True)


@pytest.fixture(scope="module")
def mixed():
    rng, n = np.random.default_rng(0), 400
    X = pd.DataFrame(
        {
            "size": rng.lognormal(size=n),
            "age": rng.integers(80, size=n).astype(float),
            "grade": pd.Categorical.from_codes(rng.integers(4, size=n), dtype=GRADES),
            "town": rng.choice(list("abcde"), n),
            "new": rng.random(n) < 0.4,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "same": 1.0,
        }
    )
    y = np.sin(2 * X["size"]) + X["size"] / 2 - X.age / 40 + np.cos(2 * X.grade.cat.codes) + X.new
    X = X.assign(age=X.age.mask(rng.random(n) < 0.1), town=X.town.mask(rng.random(n) < 0.1))
    return X, y + 2 * X.age.isna() + (X.town == "b") + rng.normal(0, 0.2, n)


def test_the_clauses_give_the_scores_of_the_machines(mixed, monkeypatch):
    (X, y), scores, train = mixed, [], GuidedTrainer.train

    def noting(self):
        machines, scale = train(self)
        every = RaggedArray.joined([range(len(X))] * len(machines))
        own = self.engine.guided_scores(machines, self.thermometers, self.rows.cells, every)
        scores.append(scale * own.reshape(len(machines), -1).mean(axis=0))
        return machines, scale

    monkeypatch.setattr(GuidedTrainer, "train", noting)
    model = RuleRegressor(**NO_LIMITS).fit(X, y)
    assert_allclose(model.predict(X), y.mean() + y.std(ddof=0) * scores[0], atol=0.005 * y.std())
    assert model.score(X, y) > 0.95


def test_monotone_columns_hold_on_every_row(mixed):
    X, y = mixed
    directions = {"size": 1, "age": -1, "grade": 1}
    model = RuleRegressor(monotonic_cst=directions, **NO_LIMITS).fit(X, y)
    values = {
        "size": np.linspace(0.1, 8, 30),
        "age": np.arange(0, 80, 3),
        "grade": [pd.Series(grade, X.index, GRADES) for grade in GRADES.categories],
    }
    for name, direction in directions.items():
        curves = np.array([model.predict(X.assign(**{name: value})) for value in values[name]])
        assert (direction * np.diff(curves, axis=0) >= 0).all()
        assert (direction * (curves[-1] - curves[0])).mean() > 0.1
    assert model.score(X, y) > 0.6


def test_a_new_empty_cell_counts_as_the_median(mixed):
    X, y = mixed
    model = RuleRegressor(**NO_LIMITS).fit(X, y)
    with pytest.warns(DataWarning, match="median"):
        empty = model.predict(X.assign(size=np.nan))
    assert_array_equal(empty, model.predict(X.assign(size=X["size"].quantile(0.5, "lower"))))


def test_what_never_varied_has_no_effect():
    X = pd.DataFrame({"x": np.arange(100.0), "same": 1.0, "flag": False})
    model = RuleRegressor(**NO_LIMITS).fit(X, X.x)
    assert_array_equal(model.predict(X.assign(flag=True, same=0.0)), model.predict(X))


def test_constant_columns_alone_give_the_mean():
    model = RuleRegressor(**NO_LIMITS).fit(np.ones((40, 2)), np.arange(40.0))
    assert model.predict(np.ones((1, 2))) == pytest.approx(19.5, abs=1)


def test_a_constant_target_is_predicted():
    X = np.arange(40.0)[:, None]
    model = RuleRegressor(**NO_LIMITS).fit(X, np.full(40, 7.5))
    assert_array_equal(model.predict(X), 7.5)
    assert "+7.5  always" in str(model.rules())


def test_a_sparse_matrix_gives_the_model_of_a_dense_one():
    X = np.random.default_rng(0).random((300, 12)) < 0.3
    y = X[:, 0] ^ X[:, 1]
    dense = RuleClassifier(**NO_LIMITS).fit(X, y)
    thin = RuleClassifier(**NO_LIMITS).fit(sparse.csr_array(X), y)
    assert_array_equal(thin.decision_function(sparse.csr_array(X)), dense.decision_function(X))
    assert dense.score(X, y) == 1


def test_a_hard_limit_on_conditions_holds_without_one_on_rules(mixed):
    rules = RuleRegressor(max_rules=None, max_conditions=2).fit(*mixed).rules()
    assert len(rules) > 5
    assert max(len(rule.conditions) for rule in rules) <= 2


def test_flags_do_not_take_the_thresholds_of_numbers():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(200), rng.random((200, 400)) < 0.02])
    model = RuleRegressor(**NO_LIMITS).fit(X, X[:, 0])
    assert len(model.booleanizer_._columns[0].thresholds) > 80


@pytest.mark.parametrize("from_a_scan", [False, True])
def test_a_gross_outlier_is_left_out(from_a_scan, tmp_path):
    X = pd.DataFrame({"x": np.arange(300.0)})
    X.assign(y=(y := X.x.mask(X.x == 8, 99999999))).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(DataWarning, match="an outlier that no rule explains: 99999999"):
        model = RuleRegressor(**NO_LIMITS).fit(
            *(scan_table(tmp_path / "t.csv"), "y") if from_a_scan else (X, y)
        )
    assert list(model.outliers_) == [99999999]
    assert model.score(X, X.x) > 0.99
    assert max(rule.mean for rule in model.rules() if rule.rows) < 300


def test_a_wrong_direction_is_named():
    X = np.random.default_rng(0).random((200, 2))
    with pytest.warns(DataWarning, match="'x0' may only lower y, but the data run the other way"):
        RuleRegressor(monotonic_cst=[-1, 1], **NO_LIMITS).fit(X, X.sum(axis=1))


def test_a_counterfactual_says_how_far_it_holds():
    X = pd.DataFrame({"age": np.arange(400) % 80.0}).mask(np.arange(400)[:, None] % 7 == 0)
    model = RuleClassifier(**NO_LIMITS).fit(X, X.age <= 12)
    for row in X[:1], X[60:61]:
        assert re.match(
            r"With 1\d < age <= 1\d, the prediction is True", str(model.counterfactual(row))
        )


def test_a_number_of_few_values_has_an_effect_for_each():
    X = pd.DataFrame({"deck": np.tile([1, 2, 3, 3, 3], 40)})
    model = RuleRegressor(**NO_LIMITS).fit(X, X.deck)
    (effect,) = model._effects(model._model, X, None)
    assert effect.in_words(0, 1) == "-1.4 for deck <= 1, -0.4 for 1 < deck <= 2, +0.6 for deck > 2"
