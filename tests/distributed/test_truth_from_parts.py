"""What a rule model promises in memory also holds from a scan and on partitions."""

import numpy as np
import pandas as pd
import pytest
from local_sites import LocalSites
from numpy.testing import assert_allclose

from tsetlinkit import DataWarning, RuleClassifier, RuleRegressor, scan_table
from tsetlinkit._data import sampling
from tsetlinkit._data.partitioned import Partition
from tsetlinkit.distributed._fit import fit_jointly

pytestmark = pytest.mark.filterwarnings("error::tsetlinkit.DataWarning")


@pytest.fixture(params=["scan", "partitions", "sorted partitions"])
def fit(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 2000)

    def fitted(model, X, y, weights=None):
        X = pd.DataFrame(X).rename(columns=str)
        table = X.assign(y=y, w=1 if weights is None else weights)
        if request.param == "scan":
            table[[*X, "y"] if weights is None else list(table)].to_csv(
                tmp_path / "t.csv", index=False
            )
            return model.fit(scan_table(tmp_path / "t.csv"), "y", None if weights is None else "w")
        if request.param == "sorted partitions":
            table = table.sort_values([X.columns[0], "y"])
        parts = (table.iloc[at] for at in np.array_split(np.arange(len(table)), 4))
        sites = LocalSites([Partition(part[list(X)], part.y, part.w) for part in parts])
        return fit_jointly(model, sites)

    return fitted


def conditions(model):
    return sorted(" AND ".join(map(str, rule.conditions)) for rule in model.rules())


@pytest.mark.parametrize("family", [RuleClassifier, RuleRegressor])
def test_noise_gets_no_rule(fit, family):
    n_empty = 0
    for rng in map(np.random.default_rng, range(8)):
        model = fit(family(), rng.random((1000, 8)).round(3), rng.integers(0, 2, 1000))
        n_empty += not len(model.rules())
    assert n_empty >= 6  # nine in ten, in the long run


@pytest.mark.parametrize(
    ("low", "high"),
    [(8765, np.inf), (19_990, np.inf), (-np.inf, 9), (-999, -999), (12_345.5, 12_345.5)],
    ids=["middle", "upper tail", "lower tail", "code outside", "code inside"],
)
def test_a_cut_off_is_exact_wherever_it_lies(fit, low, high):
    rng = np.random.default_rng(0)
    t = rng.permutation(np.r_[:20_000, [low] * 80 * (low == high)])
    X, y = pd.DataFrame({"t": t, "z": rng.random(len(t)).round(3)}), (low <= t) & (t <= high)
    model = fit(RuleClassifier(), X, y)
    assert (len(model.rules()), model.score(X, y)) == (1, 1)
    assert "z" not in conditions(model)[0]


def test_a_rare_category_among_many(fit):
    shops = np.repeat([f"s{at}" for at in range(300)], [30] * 290 + [20] * 10)
    shops = np.random.default_rng(0).permutation(shops)
    assert conditions(fit(RuleClassifier(), {"shop": shops}, shops == "s295")) == ["shop = s295"]


def test_counts_give_the_model_of_the_repeated_rows(fit):
    X, y = pd.DataFrame({"g": list("aabb")}), np.array([1, 0, 1, 0])
    counts = np.array([900, 100, 80, 720])  # on equal halves, either may get the rule
    repeated = RuleClassifier().fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    model = fit(RuleClassifier(), X, y, counts)
    assert len(model.rules()) == 1
    assert_allclose(model.predict_proba(X), repeated.predict_proba(X), atol=1e-4)


def test_an_outlier_is_named_and_leaves_the_rules_as_they_were(fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 100, (2000, 3)), columns=list("abc"))
    y = 10.0 * (X.a >= 50) + rng.normal(size=2000)
    clean = conditions(fit(RuleRegressor(), X, y))
    with pytest.warns(DataWarning, match="outlier.*999999"):
        model = fit(RuleRegressor(), X, y.mask(y.index == 7, 999_999))
    assert (conditions(model), len(clean), model.outliers_) == (clean, 1, (999_999,))


def test_the_order_of_the_rows_does_not_matter(fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 300, (3000, 4)), columns=list("abcd"))
    y = 3 * ((X.a > 111) & (X.b < 200)) - 2 * (X.c > 250) + rng.logistic(size=3000) > 1
    one, other = (fit(RuleClassifier(), X[::step], y[::step]) for step in (1, -1))
    assert conditions(one) == conditions(other) != []
    assert_allclose(one.predict_proba(X), other.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_rare_large_effect_in_many_rows(fit, noise):
    row = np.arange(200_000)
    X = pd.DataFrame({"a": row % 2, "vip": row % 20_001 == 7})
    y = 5.0 * X.a + 100 * X.vip + noise * np.random.default_rng(0).normal(size=len(row))
    model = fit(RuleRegressor(), X, y)
    assert len(model.rules()) == 2
    assert_allclose(model.predict(X), 5.0 * X.a + 100 * X.vip, atol=0.01 + noise)
