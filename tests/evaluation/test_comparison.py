import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score

from tsetlinkit import (
    DataWarning,
    InputError,
    RuleClassifier,
    RuleRegressor,
    TsetlinClassifier,
    compare,
)


def rows(n, seed):
    draws = np.random.default_rng(seed)
    X = pd.DataFrame(draws.integers(0, 100, (n, 4)), columns=list("abcd"))
    score = 1.5 * (X.a > 50) + (X.b > 30) + 0.02 * X.d - 2.5
    return X, np.where(draws.random(n) < expit(score), "yes", "no"), score + draws.normal(size=n)


X, Y, AMOUNTS = rows(1000, 0)
OLD = [("always", -2), ("a > 50", 1.4), ("b > 35", 1), ("c > 80", 0.5), ("b > 50 AND a > 90", 0.1)]
NEW = [("always", -2.5), ("a > 50.5", 1.5), ("b > 30", 1), ("for each 1 of d, from 0 to 100", 0.02)]


@pytest.fixture(scope="module")
def classifiers():
    old = RuleClassifier.from_rules(OLD, X[["c", "b", "a"]], Y, keep_weights=True, threshold=0.3)
    return old, RuleClassifier.from_rules(NEW, X, Y, keep_weights=True)


@pytest.fixture(scope="module")
def regressors():
    return [RuleRegressor.from_rules(one, X, AMOUNTS, keep_weights=True) for one in (OLD, NEW)]


def test_rules_are_matched_by_their_rows(classifiers):
    found = {
        (one["old"] and one["old"]["rule"], one["new"] and one["new"]["rule"]): one
        for one in compare(*classifiers, X).to_dict()["rules"]
    }
    assert {pair: one["status"] for pair, one in found.items()} == {
        ("a > 50", "a > 50.5"): "same",
        ("b > 35", "b > 30"): "changed",
        ("c > 80", None): "dropped",
        ("b > 50 AND a > 90", None): "dropped",
        (None, NEW[-1][0]): "added",
    }
    assert found["b > 35", "b > 30"]["overlap"] == (X.b > 35).sum() / (X.b > 30).sum()


def test_both_weights_are_for_the_new_positive_class(classifiers):
    turned = RuleClassifier.from_rules(
        classifiers[1].rules(), X, Y, keep_weights=True, pos_label="no"
    )
    found = compare(classifiers[1], turned, X, Y)
    assert all(one["old"] == one["new"] for one in found.to_dict()["rules"])
    assert found.to_dict()["rules"][0]["old"]["weight"] < 0
    assert "No decision changed" in str(found)
    assert found.gains["log-loss"][2:] == (0, 0, 0)


def test_decisions_and_scores_are_each_models_own(classifiers):
    (old, new), weights = classifiers, 1 + X.c % 3
    found, own = compare(old, new, X, Y, sample_weight=weights), X[["c", "b", "a"]]
    before, after = old.predict(own), new.predict(X)
    assert {change[:2]: change[2:] for change in found.changes} == {
        (a, b): (meant.sum(), pytest.approx(np.average(meant, weights=weights)))
        for a, b in (("yes", "no"), ("no", "yes"))
        if (meant := (before == a) & (after == b)).any()
    }
    assert found.gains["accuracy"].old == pytest.approx(old.score(own, Y, weights))
    for name, metric, sign in ("ROC AUC", roc_auc_score, 1), ("log-loss", log_loss, -1):
        a, b = (
            metric(Y, one.predict_proba(cells)[:, 1], sample_weight=weights)
            for one, cells in ((old, own), (new, X))
        )
        assert found.gains[name][:3] == pytest.approx((a, b, sign * (b - a)))


def test_the_interval_of_a_mean_is_that_of_a_paired_test(regressors):
    found = compare(*regressors, X, AMOUNTS)
    before, after = (one.predict(X) for one in regressors)
    gains = abs(before - AMOUNTS) - abs(after - AMOUNTS)
    gain = found.gains["MAE"]
    assert gain.new == pytest.approx(mean_absolute_error(AMOUNTS, after))
    assert gain.high - gain.gain == pytest.approx(1.96 * gains.sem(), rel=0.2)
    assert found.moves["largest"] == abs(after - before).max()
    assert found.moves["mean"] == pytest.approx((after - before).mean())


@pytest.mark.slow
def test_the_intervals_cover_the_true_gains(classifiers, regressors):
    for models, at in (classifiers, 1), (regressors, 2):
        truth = compare(*models, (many := rows(300_000, 1))[0], many[at]).gains
        samples = (rows(300, seed) for seed in range(2, 402))
        found = [compare(*models, sample[0], sample[at]).gains for sample in samples]
        for name, true in truth.items():
            covered = np.mean([one[name].low <= true.gain <= one[name].high for one in found])
            print(name, covered)
            assert 0.92 <= covered <= 0.98


def test_one_row_gives_strict_json_and_no_interval(classifiers, regressors):
    for models, y in (classifiers, Y), (regressors, AMOUNTS):
        found = compare(*models, X[:1], y[:1])
        gains = json.loads(json.dumps(found.to_dict(), allow_nan=False))["gains"]
        assert {gain["low"] for gain in gains.values()} == {None}
        assert "too few rows" in str(found)


def test_a_machine_is_compared_without_its_rules(classifiers):
    machine = TsetlinClassifier(10, n_epochs=2, random_state=0).fit(X, Y)
    found = compare(machine, classifiers[1], X, Y)
    assert found.rules is None
    assert found.gains["accuracy"].old == pytest.approx(machine.score(X, Y))


def test_what_cannot_be_compared_is_refused(classifiers, regressors):
    with pytest.raises(InputError, match="predicts 'no', 'yes', and the new one a quantity"):
        compare(classifiers[0], regressors[0], X)
    with pytest.raises(InputError, match="1000 rows but y has 5"):
        compare(*classifiers, X, Y[:5])
    with pytest.raises(InputError, match="is for a regressor"):
        compare(*classifiers, X, Y, exposure=1)


def test_columns_and_fields_are_named_and_rates_have_factors():
    table = X.assign(e=1 + X.c / 50, n=np.round(np.exp(AMOUNTS / 2)))
    old, new = (
        RuleRegressor(n, loss="poisson").fit(table[["a", "b"]], table.n, exposure=table.e)
        for n in (1, 2)
    )
    found = compare(old, new, table[["a", "b"]], table.n, exposure=table.e)
    for rows in table, table[table.columns[::-1]].to_dict("records"):
        for exposure in "e", None:
            assert compare(old, new, rows, "n", exposure=exposure).to_dict() == found.to_dict()
    rule = found.to_dict()["rules"][0]["new"]
    assert rule["factor"] == pytest.approx(np.exp(rule["weight"]))
    assert f"x{rule['factor']:#.4g}" in str(found)
    with pytest.raises(InputError, match="no column 'm' for y"):
        compare(old, new, table, "m")


def test_models_of_two_targets_are_compared_with_a_warning():
    table = pd.DataFrame({"x": np.arange(40), "cost": np.arange(40) * 3.0, "claims": 1.0})
    old, new = (RuleRegressor().fit(table[["x"]], table[name]) for name in ("cost", "claims"))
    with pytest.warns(DataWarning, match="target 'cost', and the new one 'claims'"):
        compare(old, new, table)
