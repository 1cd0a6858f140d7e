"""What the search over sites finds. The sites are in this process."""

import numpy as np
import pandas as pd
import pytest
from local_sites import LocalSites
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss

from tsetlinkit import Booleanizer, DataWarning, InputError, RuleClassifier, RuleRegressor, load
from tsetlinkit._data.partitioned import Partition
from tsetlinkit.distributed._fit import fit_jointly


def table(n_rows, seed=0):
    """Sorted by age, on which the score depends."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": np.arange(n_rows) * 4 // n_rows,
            "dose": rng.integers(0, 10, n_rows),
            "city": rng.choice(list("abcdef"), n_rows),
        }
    )
    score = 3.0 * ((X.age > 1) & (X.dose > 4)) - 2.0 * X.city.isin(["a", "d"]) + (X.age > 0) - 1
    return X, score.to_numpy() + rng.logistic(size=n_rows)


def joint(model, X, y, weights=None, cuts=4):
    parts = np.array_split(np.arange(len(y)), cuts)
    take = X.iloc if hasattr(X, "iloc") else X
    sites = LocalSites(
        [Partition(take[at], y[at], None if weights is None else weights[at]) for at in parts]
    )
    fit_jointly(model.set_params(random_state=0), sites)
    return model, sites.sent


def test_rules_on_a_column_that_is_constant_at_each_site(tmp_path):
    X, score = table(4000)
    model, _ = joint(RuleRegressor(3, 2), X, score)
    model.save(tmp_path / "model")
    rules = load(tmp_path / "model").rules()
    assert "age > 1 AND dose > 4" in str(rules)
    assert model.score(X, score) > clone(model).fit(X, score).score(X, score) - 0.003
    assert str(rules) == str(model.rules(X, score))  # the counts are those of all rows


@pytest.mark.parametrize("bins", [[0], [-1, 1]])
@pytest.mark.parametrize("by_class", [False, True])
def test_classes_with_empty_sites_and_sites_of_one_class(bins, by_class):
    (X, score), (X_new, score_new) = table(2000), table(4000, seed=1)
    y, y_new = (np.array(list("abc"))[np.digitize(own, bins)] for own in (score, score_new))
    order = np.argsort(y, kind="stable") if by_class else np.arange(len(y))
    model, _ = joint(RuleClassifier(4), X.iloc[order], y[order], cuts=[0, 1, 500, 500, 1500])
    local = clone(model).fit(X, y)
    assert len(model.rules()) <= 4
    losses = [log_loss(y_new, one.predict_proba(X_new)) for one in (model, local)]
    assert losses[0] < losses[1] + 0.01


def test_weights_count_as_in_one_table():
    X, score = table(2000)
    y, weights = score > 2, np.repeat([0.0, 1e3, 2e3, 5e3], 500)
    model, _ = joint(RuleClassifier(3, class_weight="balanced"), X, y, weights)
    local = clone(model).fit(X, y, weights)
    assert model.booleanizer_._columns == local.booleanizer_._columns
    balanced = weights / np.bincount(y, weights)[y.astype(int)]
    losses = [log_loss(y, one.predict_proba(X), sample_weight=balanced) for one in (model, local)]
    assert losses[0] < losses[1] + 0.02
    chances = model.predict_proba(X)[:, 1]
    assert np.average(chances, weights=balanced) == pytest.approx(0.5, abs=0.005)


def test_a_constraint_holds_against_the_data_and_without_limits():
    X, score = table(1200)
    with pytest.warns(DataWarning, match="'dose' may only lower y"):
        model, _ = joint(RuleRegressor(None, None, monotonic_cst={"dose": -1, "age": 1}), X, score)
    assert (model.predict(X.assign(dose=X.dose + 3)) <= model.predict(X)).all()
    older = model.predict(X.assign(age=X.age + 1)) - model.predict(X)
    assert older.min() >= 0 < older.max()


def test_max_conditions_is_a_hard_limit():
    X, score = table(1200)
    model, _ = joint(RuleRegressor(6, 1), X, score)
    assert {len(rule.conditions) for rule in model.rules()} == {1}


def test_a_constant_target_and_a_fitted_booleanizer():
    X, _ = table(100)
    given = Booleanizer(2).fit(X)
    model, _ = joint(RuleRegressor(booleanizer=given), X, np.full(100, 0.1))
    assert model.predict(X) == pytest.approx(0.1)
    assert model.booleanizer_._columns[1].thresholds == given._columns[1].thresholds


def test_sparse_sites():
    X = sparse.random_array((600, 30), density=0.3, format="csr", rng=0)
    y = (X[:, [2, 7]].toarray() != 0).all(axis=1)
    assert joint(RuleClassifier(2), X, y)[0].score(X, y) == 1
    with pytest.raises(InputError, match="2,000 columns, not 3,000"):
        joint(RuleClassifier(), sparse.hstack([X] * 100, format="csr"), y)


def test_what_leaves_a_site_does_not_grow_with_the_rows():
    small, large = (joint(RuleRegressor(3), *table(n), cuts=2)[1] for n in (1000, 50_000))
    assert max(map(len, large)) < min(2 * max(map(len, small)), 25_000)  # not a byte a row


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (np.zeros(40), None, "only one class"),
        (np.arange(40) % 2, np.zeros(40), "Every sample_weight is zero"),
        (np.array([0, 1] * 10 + ["a", "b"] * 10, dtype=object), None, "all text or all numbers"),
    ],
)
def test_faults_that_only_all_sites_together_show(y, weights, message):
    with pytest.raises(InputError, match=message):
        joint(RuleClassifier(), table(40)[0], y, weights)
