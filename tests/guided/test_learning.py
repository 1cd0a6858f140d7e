"""What the unlimited model learns, when it stops, and what decides the result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from tsetlinkit import InputError, RuleClassifier, RuleRegressor, scan_table
from tsetlinkit._engines.native import KERNELS, NativeEngine
from tsetlinkit._guided import settings

NO_LIMITS = {"max_rules": None, "max_conditions": None, "random_state": 0}


def table(n_rows, n_columns=4, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.uniform(-1, 1, (n_rows, n_columns))


def surface(X):
    return np.sin(3 * X[:, 0] + 2 * X[:, 1]) + X[:, 2] * X[:, 1]


@pytest.fixture
def rounds(monkeypatch):
    """Those that a fit has begun."""
    seen, train = set(), NativeEngine.train_guided

    def noting(self, *arguments):
        seen.add(arguments[-1].round)
        train(self, *arguments)

    monkeypatch.setattr(NativeEngine, "train_guided", noting)
    return seen


def test_the_automata_learn_a_surface_that_frozen_ones_cannot(monkeypatch):
    (_, X), (_, new) = table(800), table(2000, seed=1)
    assert RuleRegressor(**NO_LIMITS).fit(X, surface(X)).score(new, surface(new)) > 0.98
    monkeypatch.setattr(settings, "DEFAULT", replace(settings.DEFAULT, feedback=0, forgetting=0))
    assert RuleRegressor(**NO_LIMITS).fit(X, surface(X)).score(new, surface(new)) < 0.9


def test_noise_gives_the_base_rate():
    rng, X = table(600, 10)
    y = rng.random(600) < 0.3
    chances = RuleClassifier(**NO_LIMITS).fit(X, y).predict_proba(table(1000, 10, 1)[1])[:, 1]
    assert chances.mean() == pytest.approx(y.mean(), abs=0.02)
    assert chances.std() < 0.03


def test_idle_columns_are_neglected():
    (rng, X), (_, new) = table(600, 80), table(500, 80, 1)
    y = surface(X) + rng.normal(0, 0.3, 600)
    assert RuleRegressor(**NO_LIMITS).fit(X, y).score(new, surface(new)) > 0.72


def test_probabilities_are_near_the_true_ones():
    (rng, X), (_, new) = table(3000), table(3000, seed=1)
    model = RuleClassifier(**NO_LIMITS).fit(X, rng.random(3000) < expit(2 * surface(X) - 1))
    true, chances = expit(2 * surface(new) - 1), model.predict_proba(new)[:, 1]
    assert abs(chances - true).mean() < 0.06
    assert np.polyfit(chances, true, 1) == pytest.approx([1, 0], abs=0.07)


def test_a_rare_class_is_learnt_and_stays_rare():
    (rng, X), (_, new) = table(6000), table(20_000, seed=1)
    y = rng.random(6000) < expit(4 * X[:, 0] - 7)
    chances = RuleClassifier(**NO_LIMITS).fit(X, y).predict_proba(new)[:, 1]
    assert roc_auc_score(new[:, 0] > 0.7, chances) > 0.95
    assert chances.mean() == pytest.approx(y.mean(), rel=0.25)


def test_many_classes_are_learnt():
    def cell(X):
        return 4 * np.floor(2 * X[:, 0]).astype(int) + np.floor(2 * X[:, 1]).astype(int)

    (_, X), (_, new) = table(600, 3), table(1000, 3, 1)
    assert RuleClassifier(**NO_LIMITS).fit(X, cell(X)).score(new, cell(new)) > 0.9


def test_noise_stops_training_sooner_than_a_clean_target(rounds):
    rng, X = table(500)
    RuleRegressor(**NO_LIMITS).fit(X, X[:, 0] + rng.normal(size=500))
    assert rounds == {0, 1}
    RuleRegressor(**NO_LIMITS).fit(X, surface(X))
    assert rounds == {0, 1, 2, 3}


def test_the_users_validation_rows_decide(rounds):
    (_, X), (_, other) = table(500), table(500, seed=1)
    model = RuleRegressor(**NO_LIMITS).fit(X, surface(X), X_val=other, y_val=0.5 * surface(other))
    assert np.polyfit(surface(other), model.predict(other), 1)[0] == pytest.approx(0.5, abs=0.05)
    rounds.clear()
    noise = np.random.default_rng(0).normal(size=500)
    RuleRegressor(**NO_LIMITS).fit(X, noise, X_val=X, y_val=noise)  # folds would stop it early
    assert rounds == {0, 1, 2, 3}


def test_validation_rows_without_a_weight_are_refused():
    model, X = RuleClassifier(class_weight={2: 0}, **NO_LIMITS), np.arange(30)[:, None]
    with pytest.raises(InputError, match="every validation row with zero weight"):
        model.fit(X, X[:, 0] % 3, X_val=X[:2], y_val=[2, 2])


@pytest.mark.parametrize("factor", [1, 10_000])
@pytest.mark.parametrize("from_a_scan", [False, True])
def test_a_table_of_counts(factor, from_a_scan, tmp_path):
    counts = factor * np.array([180, 20, 40, 160, 100, 100, 140, 60, 20, 180])
    rows = pd.DataFrame({"x": np.repeat(list("abcde"), 2), "y": [0, 1] * 5, "n": counts})
    rows.to_csv(tmp_path / "counts.csv", index=False)
    given = (scan_table(tmp_path / "counts.csv"), "y", "n")
    model = RuleClassifier(**NO_LIMITS).fit(
        *given if from_a_scan else (rows[["x"]], rows.y, counts)
    )
    assert_allclose(
        model.predict_proba(rows[["x"]][::2])[:, 1], [0.1, 0.8, 0.5, 0.3, 0.9], atol=0.04
    )
    assert all(rule.sample_weight >= 200 * factor for rule in model.rules() if rule.rows)


def test_whole_weights_on_distinct_rows_do_not_make_noise_look_real():
    rng, X = table(300, 6)
    model = RuleRegressor(**NO_LIMITS).fit(X, rng.normal(size=300), rng.integers(1, 9, 300))
    assert model.predict(table(500, 6, 1)[1]).std() < 0.15


def test_row_and_class_weights_count():
    X, y = np.tile([[0.0], [1.0]], (400, 1)), np.arange(800) // 2 % 2
    weights = np.where((X[:, 0] == 1) & (y == 1), 4, 1)
    weighted = RuleClassifier(**NO_LIMITS).fit(X, y, sample_weight=weights)
    assert_allclose(weighted.predict_proba(X[:2])[:, 1], [0.5, 0.8], atol=0.04)
    by_class = RuleClassifier(class_weight={0: 3, 1: 1}, **NO_LIMITS).fit(X, y)
    assert_allclose(by_class.predict_proba(X[:2])[:, 1], 0.25, atol=0.04)


def test_a_seed_gives_one_model_on_any_threads_and_kernel(monkeypatch):
    _, X = table(150)
    y = np.digitize(surface(X), [-0.4, 0.4])
    expected = RuleClassifier(**NO_LIMITS).fit(X, y).decision_function(X)
    for kernel in KERNELS:
        monkeypatch.setenv("TSETLINKIT_KERNEL", kernel)
        assert_array_equal(
            RuleClassifier(n_jobs=3, **NO_LIMITS).fit(X, y).decision_function(X), expected
        )
    other = RuleClassifier(**NO_LIMITS | {"random_state": 1}).fit(X, y)
    assert (other.decision_function(X) != expected).any()


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_the_unit_of_y_does_not_matter(factor):
    _, X = table(200)
    plain = RuleRegressor(**NO_LIMITS).fit(X, X[:, 0]).predict(X)
    scaled = RuleRegressor(**NO_LIMITS).fit(X, factor * (X[:, 0] + 1000)).predict(X)
    assert_allclose(scaled / factor - 1000, plain, atol=0.05)


@pytest.mark.parametrize("n_rows", [2, 4, 12])
def test_a_few_rows_are_enough_to_run(n_rows):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) >= n_rows / 2
    assert_array_equal(RuleClassifier(**NO_LIMITS).fit(X, y).predict(X[[0, -1]]), [False, True])


def test_progress_is_shown_on_request(capsys):
    _, X = table(50)
    RuleRegressor(verbose=True, **NO_LIMITS).fit(X, X[:, 0])
    assert "Training" in capsys.readouterr().err
