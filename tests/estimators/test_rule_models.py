import pickle
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from printed_rules import holds
from scipy import sparse
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.metrics import log_loss

from tsetlinkit import (
    DataWarning,
    InputError,
    RuleClassifier,
    RuleRegressor,
    TsetlinRegressor,
    load,
)
from tsetlinkit._engines.native import KERNELS


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "area": 10 * rng.integers(3, 20, 1500),
            "age": np.where(rng.random(1500) < 0.1, np.nan, rng.uniform(0, 90, 1500).round(1)),
            "town": rng.choice(list("abcdefgh"), 1500),
            "lift": rng.random(1500) < 0.5,
        }
    )
    price = 2e5 + 9e4 * X.town.isin(["b", "e", "g"]) + 5e4 * (X.area.between(81, 140) & X.lift)
    return X, (price + 4e4 * X.age.isna() + rng.normal(0, 5e3, 1500)).rename("price")


def printed_scores(rules, X):
    """From the text, and on empty cells the rules' shares."""
    scores, shares = 0, {str(rule): rule.if_missing for rule in rules}
    for line in str(rules).splitlines()[1:]:
        if found := re.fullmatch(r"((?: +[-+][\d.]+)+) +(.*?)(   +\d+ rows?.*)?", line):
            fires = np.ones(len(X))
            for condition in [] if found[2] == "always" else found[2].split(" AND "):
                (name,) = set(condition.split()) & set(X)
                share = shares[found[2]].get(name)
                met = holds(condition, X)
                fires *= met if share is None else np.where(X[name].isna(), share, met)
            scores = scores + np.outer(fires, np.array(found[1].split(), dtype=float))
    return scores


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("task", ["quantity", "two classes", "three classes"])
@pytest.mark.parametrize("limits", [(20, 3), pytest.param((None, 2), marks=pytest.mark.slow)])
def test_the_printed_rules_are_the_whole_model(houses, task, limits):
    X, y = houses[0][:400], houses[1][:400]
    labels = {
        "quantity": y,
        "two classes": y > 2.5e5,
        "three classes": np.digitize(y, [2.3e5, 3e5]),
    }
    family = RuleRegressor if task == "quantity" else RuleClassifier
    model = family(*limits, random_state=0).fit(X, labels[task])
    new = houses[0][400:700].replace({"town": {"a": "unseen"}}).astype({"lift": object})
    new = new.mask(np.random.default_rng(1).random(new.shape) < 0.1)
    scores = printed_scores(model.rules(), new)
    expected = model.predict(new) if task == "quantity" else model.decision_function(new)
    errors = abs(scores.reshape(expected.shape) - expected)
    assert errors[new.notna().all(axis=1)].max() < 1e-6
    assert errors.max() <= len(model.rules()) * model._model.score_scale / 2 + 1e-6


def test_it_finds_the_planted_rules_in_the_targets_units(houses):
    rules = RuleRegressor(3, random_state=0).fit(*houses).rules()
    found = {str(rule): rule.weight for rule in rules}
    assert abs(found.get("town in {b, e, g}") or -found["town not in {b, e, g}"]) == pytest.approx(
        9e4, rel=0.03
    )
    assert found["80 < area <= 140 AND lift"] == pytest.approx(5e4, rel=0.05)
    assert abs(found.get("age is missing") or found["age is not missing"]) == pytest.approx(
        4e4, rel=0.05
    )
    for rule in rules:
        fires = np.all([holds(one, houses[0]) for one in rule.conditions], axis=0)
        assert (rule.rows, rule.mean) == (fires.sum(), pytest.approx(houses[1][fires].mean()))


def test_the_line_of_a_rule():
    X = pd.DataFrame(list(product([1, 2, 3], ["female", "male"])) * 50, columns=["pclass", "sex"])
    y = ((X.pclass <= 2) & (X.sex == "female")).astype(int).rename("survived")
    lines = str(RuleClassifier(1, random_state=0).fit(X, y).rules()).splitlines()
    assert re.fullmatch(
        r" +\+\d+\.\d\d  pclass <= 2 AND sex = female   100 rows, 100% survived", lines[2]
    )


@pytest.mark.parametrize(("max_rules", "max_conditions"), [(1, 1), (4, 2), (7, None), (None, 1)])
def test_the_limits_are_hard(max_rules, max_conditions):
    X, y = make_friedman1(400, random_state=0)
    rules = RuleRegressor(max_rules, max_conditions, random_state=0).fit(X, y).rules()
    assert len(rules) == max_rules if max_rules else len(rules) > 5
    assert max(len(rule.conditions) for rule in rules) <= (max_conditions or 10)


def test_there_are_fewer_rules_when_more_do_not_help():
    X = np.random.default_rng(0).random((500, 6))
    model = RuleClassifier(random_state=0).fit(X.round(1), X[:, 0].round(1) > 0.5)
    assert [str(rule) for rule in model.rules()] in (["x0 > 0.5"], ["x0 <= 0.5"])


def test_more_freedom_is_more_accurate():
    X, y = make_friedman1(2000, noise=0.5, random_state=0)
    models = [RuleRegressor(*limits, random_state=0) for limits in [(5, 3), (20, 3), (None, None)]]
    scores = [model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for model in models]
    assert scores == sorted(scores)
    assert scores[-1] > 0.92


@pytest.mark.parametrize("max_rules", [20, None])
def test_probabilities_are_near_the_true_ones(max_rules):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4))
    chances = 1 / (1 + np.exp(-2 * X[:, 0] * (X[:, 1] > 0)))
    y = rng.random(6000) < chances
    model = RuleClassifier(max_rules, random_state=0).fit(X[:3000], y[:3000])
    best = log_loss(y[3000:], chances[3000:])
    assert log_loss(y[3000:], model.predict_proba(X[3000:])) < best + 0.025


@pytest.mark.parametrize("max_rules", [20, None])
@pytest.mark.parametrize("family", [RuleRegressor, RuleClassifier])
def test_a_constrained_column_acts_one_way(family, max_rules):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (600, 3)), columns=list("abc"))
    y = np.sin(3 * X.a) + X.a * (1 + X.c) - X.b + np.cos(3 * X.b)

    def steps(constraints):
        model = family(max_rules, monotonic_cst=constraints, random_state=0)
        model.fit(X, y if family is RuleRegressor else y > 0)
        score = getattr(model, "decision_function", model.predict)
        sweeps = ([score(X.assign(**{name: v})) for v in np.linspace(-2, 2, 60)] for name in "ab")
        return [np.diff(sweep, axis=0) for sweep in sweeps]

    (free_a, free_b), (a, b) = steps(None), steps({"a": 1, "b": -1})
    assert free_a.min() < 0 == a.min() < a.max()
    assert free_b.max() > 0 == b.max() > b.min()


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"wng": 1}, "Did you mean 'wing'"),
        ({"island": 1}, "numeric column"),
        ({"wing": 2}, "-1, 0 or 1"),
        ({"wing": 1}, "3 classes"),
        ([1], "1 entries for 4 columns"),
    ],
)
def test_impossible_constraints(birds, constraints, message):
    with pytest.raises(InputError, match=message):
        RuleClassifier(monotonic_cst=constraints).fit(*birds)


def test_weights_count():
    X, y = np.tile([[0], [1]], (200, 1)), np.repeat([0, 1], 200)
    assert RuleClassifier(class_weight={1: 3}).fit(X, y).predict_proba(X)[:, 1] == pytest.approx(
        0.75, abs=0.005
    )
    assert RuleRegressor().fit(X, y, sample_weight=1 + 2 * y).predict(X) == pytest.approx(
        0.75, abs=0.005
    )


def test_a_rare_class_is_found_in_a_large_table():
    X = np.random.default_rng(0).integers(10, size=(100_000, 4))
    y = (X[:, :3] == 9).all(axis=1)
    rules = RuleClassifier(3, random_state=0).fit(X, y).rules()
    assert (str(rules[0]), rules[0].rows, rules[0].share) == (
        "x0 > 8 AND x1 > 8 AND x2 > 8",
        y.sum(),
        1,
    )


def test_free_text_and_dates_reach_the_rules():
    rng = np.random.default_rng(0)
    words = [
        "free",
        "call",
        "see",
        "you",
        "at",
        "home",
        "late",
        "lunch",
        "today",
        "now",
        "win",
        "the",
        "bus",
    ]
    X = pd.DataFrame({"text": [" ".join(rng.choice(words, 5)) for _ in range(600)]})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=600), "D")
    y = X.text.str.contains("free") & (X.day.dt.day_of_week == 6)
    rule = RuleClassifier(1, random_state=0).fit(X, y).rules()[0]
    assert str(rule) == 'text contains "free" AND weekday(day) = Sun'


@pytest.mark.parametrize("max_rules", [5, None])
def test_one_seed_gives_one_model(birds, monkeypatch, max_rules):
    X, y = birds[0][:100], birds[1][:100]
    expected = RuleClassifier(max_rules, random_state=3).fit(X, y).decision_function(X)
    monkeypatch.setenv("TSETLINKIT_KERNEL", KERNELS[-1])
    actual = RuleClassifier(max_rules, random_state=3, n_jobs=3).fit(X, y).decision_function(X)
    assert_array_equal(actual, expected)


REGRESSORS = [RuleRegressor(random_state=0), TsetlinRegressor(40, n_epochs=5, random_state=0)]


@pytest.mark.parametrize("model", [*REGRESSORS, RuleRegressor(None, None, random_state=0)])
@pytest.mark.parametrize("constant", [0, -1234.56])
def test_a_constant_target(houses, model, constant):
    predictions = model.fit(houses[0], np.full(1500, constant)).predict(houses[0])
    assert predictions == pytest.approx(constant, rel=1e-12)
    assert "always" in str(model.rules())


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e9, 0), (1e-4, 1e9)])
def test_the_units_of_the_target_do_not_matter(houses, model, scale, offset):
    X, y = houses
    assert model.fit(X, offset + scale * y).score(X, offset + scale * y) == pytest.approx(
        model.fit(X, y).score(X, y), abs=0.02
    )


@pytest.mark.parametrize("model", REGRESSORS)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan], "missing"),
        ([1, np.inf], "infinity"),
        (["a", "b"], "classifier"),
        ([1], "2 rows"),
    ],
)
def test_an_unusable_target(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit([[0], [1]], y)


@pytest.mark.parametrize("model", [*REGRESSORS, RuleClassifier(monotonic_cst={"area": 1})])
def test_a_saved_model_is_whole(houses, tmp_path, model):
    X, y = houses[0], houses[1] > 2.5e5
    model.fit(X, y).save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.get_params() == model.get_params()
        assert_array_equal(copy.predict(X), model.predict(X))
        assert str(copy.rules()) == str(model.rules())
        assert_array_equal(copy.explain(X[:5]).contributions, model.explain(X[:5]).contributions)


def test_the_regression_machine_learns_and_stays_in_range():
    X, y = load_diabetes(return_X_y=True)
    model = TsetlinRegressor(random_state=0, early_stopping=True).fit(X[:342], y[:342])
    assert model.score(X[342:], y[342:]) > 0.35
    votes = model.transform(X) @ model.weights_[0]
    low, high = y[:342].min(), y[:342].max()
    assert_allclose(model.predict(X), low + votes.clip(0, 2000) * (high - low) / 2000)


def test_the_regression_machine_resumes(houses, tmp_path):
    X, y = houses
    whole = TsetlinRegressor(40, n_epochs=3, random_state=0).fit(X, y)
    TsetlinRegressor(40, n_epochs=2, random_state=0).fit(X, y).save(tmp_path / "model")
    resumed = load(tmp_path / "model").partial_fit(X, y)
    assert_array_equal(resumed.states_, whole.states_)
    assert resumed.history_[-1]["train_r2"] == pytest.approx(resumed.score(X, y), abs=0.01)
    with pytest.warns(DataWarning, match="leaves the range"):
        resumed.partial_fit(X, 2 * y)
    with pytest.raises(InputError, match="T=200"):
        resumed.set_params(T=7).partial_fit(X, y)


AWKWARD = {
    "two rows": ([[0], [1]], [0, 1]),
    "nothing varies": (np.ones((12, 2)), [0, 1] * 6),
    "a class of one": (np.arange(30)[:, None], [0] * 15 + [1] * 14 + [2]),
    "sparse": (sparse.csr_array(np.eye(4).repeat(5, axis=0)), [0] * 10 + [1] * 10),
    "a column of gaps": (pd.DataFrame({"a": np.nan, "b": [1, 2] * 10}), [0, 1] * 10),
    "exactly 64 bits": (np.eye(64), [0, 1] * 32),
    "an ID": (pd.DataFrame({"id": [f"n{n}" for n in range(70)], "b": [1, 2] * 35}), [0, 1] * 35),
}


@pytest.mark.parametrize("max_rules", [20, None])
@pytest.mark.parametrize("family", [RuleClassifier, RuleRegressor])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables(case, family, max_rules, tmp_path):
    X, y = AWKWARD[case]
    family(max_rules, random_state=0).fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    constant = max(np.bincount(y)) / len(y) if family is RuleClassifier else 0
    assert model.score(X, y) >= constant - 0.01
    explanation = model.explain(X)
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    assert_allclose(total, explanation.scores, atol=1e-9)
    assert "always" in model.rules()._repr_html_()
    found = model.counterfactual(X[:1], to=None if family is RuleClassifier else 0.6)
    assert found is None or found.prediction != model.predict(X[:1])[0]


@pytest.mark.parametrize("limit", [20, None])
@pytest.mark.parametrize("unit", [1e-200, 1e-300])
def test_a_target_too_small_to_square_is_refused_as_such(limit, unit):
    X = np.arange(40)[:, None] % 2
    with pytest.raises(InputError, match="y varies by only 4e-"):
        RuleRegressor(limit, limit and 3, random_state=0).fit(X, (3 + 4 * X[:, 0]) * unit)
