"""Counts, costs, quantiles and intervals, against the truth that the rows were drawn from."""

from copy import deepcopy
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import config_context
from sklearn.metrics import d2_pinball_score, d2_tweedie_score
from sklearn.model_selection import cross_val_score

from tsetlinkit import InputError, RuleRegressor, evaluate, load, scan_table

SMALL, UNLIMITED = {}, {"max_rules": None, "max_conditions": None, "random_state": 0}
both = pytest.mark.parametrize("size", [SMALL, UNLIMITED], ids=["small", "unlimited"])


def policies(n_rows, seed=0):
    """The table, and what its rows multiply a base rate by."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "young": rng.random(n_rows) < 0.3,
            "zone": rng.choice(list("abc"), n_rows),
            "noise": rng.integers(10, size=n_rows),
        }
    )
    return X, np.where(X.young, 3.0, 1) * np.where(X.zone == "a", 0.5, 1), rng


def claims(n_rows=6000, rate=0.2):
    X, factors, rng = policies(n_rows)
    years = pd.Series(rng.uniform(0.01, 2, n_rows), name="years")
    return X, pd.Series(rng.poisson(rate * factors * years), name="claims"), years, rate * factors


def error(predicted, true):
    return np.abs(np.log(predicted / true)).mean()


@pytest.fixture(scope="module")
def frequency():
    X, y, years, _ = claims()
    return RuleRegressor(loss="poisson").fit(X, y, exposure=years)


@both
def test_counts_give_the_true_rates_and_the_true_total(size):
    X, y, years, rates = claims()
    years[0], y[0] = 1 / 365, 1  # a claim on a policy of one day
    model = RuleRegressor(loss="poisson", **size).fit(X, y, exposure=years)
    assert error(model.predict(X), rates) < error(rates.mean(), rates) / 4
    assert model.predict(X, exposure=years).sum() == pytest.approx(y.sum(), rel=1e-4)


def test_the_rules_are_the_true_factors(frequency):
    factors = sorted(np.exp(abs(rule.weight)) for rule in frequency.rules())
    assert factors == pytest.approx([2, 3], rel=0.12)
    X, y, years, _ = claims()
    counted = frequency.rules(X, y, exposure=years)
    assert [one.mean for one in counted] == pytest.approx([one.mean for one in frequency.rules()])


@both
def test_the_unit_of_exposure_changes_only_the_rate(size):
    X, y, years, _ = claims(1500)
    days = np.ceil(years * 365)
    by_day, by_year = (
        RuleRegressor(loss="poisson", **size).fit(X, y, exposure=units).predict(X, exposure=units)
        for units in (days, days / 365)
    )
    assert_allclose(by_day, by_year, rtol=0.02)


@both
@pytest.mark.parametrize("loss", ["gamma", "tweedie"])
def test_costs_give_the_true_means(size, loss):
    X, factors, rng = policies(3000)
    n_claims = rng.poisson(factors) if loss == "tweedie" else np.ones(len(X))
    y = rng.gamma(2 * n_claims, 500 * (factors if loss == "gamma" else 1))
    predicted = RuleRegressor(loss=loss, **size).fit(X, y).predict(X)
    assert error(predicted, 1000 * factors) < 0.08
    assert predicted.sum() == pytest.approx(y.sum(), rel=1e-4)


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "absolute_error", "quantile"])
def test_noise_gives_no_rules(loss):
    rng, n_rules = np.random.default_rng(0), 0
    for _ in range(3):
        X, y = rng.normal(size=(2000, 8)), rng.poisson(0.3, 2000) * rng.gamma(2, size=2000)
        y = y + rng.normal(size=2000) * (loss in ("absolute_error", "quantile"))
        n_rules += len(RuleRegressor(loss=loss, **quantile_of(loss)).fit(X, y).rules())
    assert n_rules <= 1


def quantile_of(loss):
    return {"quantile": 0.9} if loss == "quantile" else {}


@pytest.mark.parametrize("loss", ["poisson", "gamma", "absolute_error", "quantile"])
def test_a_tariff_without_noise_is_found_as_it_is(loss):
    X, factors, _ = policies(600)
    y = 200 * factors if loss in ("poisson", "gamma") else 100 + 50 * X.young - 20 * (X.zone == "a")
    model = RuleRegressor(loss=loss, **quantile_of(loss)).fit(X, y)
    assert len(model.rules()) == 2
    assert_allclose(model.predict(X), y, rtol=0.005)


@both
@pytest.mark.parametrize("level", [0.1, 0.9])
def test_a_quantile_follows_the_scatter_where_the_mean_is_flat(size, level):
    X, factors, rng = policies(4000)
    model = RuleRegressor(loss="quantile", quantile=level, **size)
    predicted = model.fit(X, rng.normal(0, factors)).predict(X)
    assert np.abs(predicted / factors - stats.norm.ppf(level)).mean() < 0.15


@both
def test_the_median_ignores_wild_values(size):
    X, factors, rng = policies(2000)
    y = rng.normal(factors, 0.3)
    y[:60] = 1e9
    model = RuleRegressor(loss="absolute_error", **size).fit(X, y)
    assert np.abs(model.predict(X) - factors).mean() < 0.07


@both
@pytest.mark.parametrize("loss", ["squared_error", "gamma"])
def test_intervals_cover_low_and_high_predictions_alike(size, loss):
    def rows(n_rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.random((n_rows, 3))
        return X, np.exp(3 * X[:, 0]) * rng.gamma(8, 1 / 8, n_rows)

    model, (X, y) = RuleRegressor(loss=loss, **size).fit(*rows(3000, 0)), rows(8000, 1)
    for coverage in 0.5, 0.9:
        low, high = model.predict_interval(X, coverage).T
        inside = ((low <= y) & (y <= high))[np.argsort(model.predict(X))]
        assert_allclose(inside.reshape(4, -1).mean(axis=1), coverage, atol=0.05)


def test_an_interval_of_counts_is_for_the_rows_exposure():
    X, y, years, _ = claims(6000, rate=5)
    model = RuleRegressor(loss="poisson").fit(X[:3000], y[:3000], exposure=years[:3000])
    low, high = model.predict_interval(X[3000:], exposure=years[3000:]).T
    inside = (low <= y[3000:]) & (y[3000:] <= high)
    assert inside.groupby(years[3000:] > 0.5).mean().between(0.89, 0.98).all()  # whole bounds
    assert low.min() == 0


def test_a_coverage_that_the_rows_cannot_back_is_refused():
    X, factors, rng = policies(50)
    model = RuleRegressor().fit(X, rng.normal(factors))
    assert model.predict_interval(X, 0.95).shape == (50, 2)
    with pytest.raises(InputError, match=r"at most 0\.95, not 0\.99"):
        model.predict_interval(X, 0.99)
    with pytest.raises(InputError, match="coverage"):
        model.predict_interval(X, 90)


@both
@pytest.mark.parametrize("loss", ["poisson", "quantile"])
def test_a_file_keeps_the_loss_the_exposure_and_the_intervals(size, loss, tmp_path):
    X, y, years, _ = claims(500, rate=2)
    model = RuleRegressor(loss=loss, **quantile_of(loss), **size).fit(X, y, exposure=years)
    expected = model.predict(X), model.predict_interval(X, exposure=years)
    model.set_params(loss="squared_error", quantile=0.5).save(tmp_path / "m")  # not yet in force
    model = load(tmp_path / "m")
    assert_array_equal(model.predict(X), expected[0])
    assert_array_equal(model.predict_interval(X, exposure=years), expected[1])
    rates, task = (y / years, model.predict(X)), model._model.task
    d2 = (
        d2_tweedie_score(*rates, sample_weight=years, power=1)
        if task.link == "log"
        else d2_pinball_score(*rates, sample_weight=years, alpha=0.9)
    )
    assert model.score(X, y, exposure=years) == pytest.approx(d2)


def test_a_scan_gives_the_model_of_the_table_in_memory(frequency, tmp_path):
    X, y, years, _ = claims()
    table = X.assign(claims=y, years=years)
    pd.concat([table, table[:5].assign(claims=0, years=0)]).to_csv(tmp_path / "t.csv", index=False)
    scan = scan_table(tmp_path / "t.csv")
    model = RuleRegressor(loss="poisson").fit(scan, "claims", exposure="years")
    expected = frequency.predict(X, exposure=years)
    assert_allclose(model.predict(scan, exposure="years"), [*expected, *[0] * 5], rtol=1e-5)
    assert model.score(scan, "claims", exposure="years") == pytest.approx(
        frequency.score(X, y, exposure=years), rel=1e-4
    )


def test_validation_rows_take_their_own_exposure():
    X, y, years, rates = claims(3000, rate=2)
    model, rows = RuleRegressor(loss="poisson", **UNLIMITED), (X[:2000], y[:2000])
    given = {"exposure": years[:2000], "X_val": X[2000:], "y_val": y[2000:]}
    with pytest.raises(InputError, match="exposure_val"):
        model.fit(*rows, **given)
    model.fit(*rows, **given, exposure_val=years[2000:])
    assert error(model.predict(X), rates) < error(rates.mean(), rates) / 3


@pytest.mark.parametrize(
    ("loss", "cells", "message"),
    [
        ("poisson", (-1, 1), r"claims is negative in the rows with the index 7\b"),
        ("poisson", (1, 0), r"'years' is 0 in the rows with the index 7, but the target is not"),
        ("poisson", (0, -1), r"'years' is negative, missing or infinite in the rows .* 7\b"),
        ("poisson", (0, np.nan), "'years' is negative, missing"),
        ("gamma", (1, 1), r'claims is 0 in the rows .* use the loss "tweedie"'),
    ],
)
def test_a_bad_row_is_named_and_the_old_model_stays(frequency, loss, cells, message):
    X, y, years, _ = claims(100)
    before = frequency.predict(X)
    y[7], years[7] = cells
    with pytest.raises(InputError, match=message):
        frequency.set_params(loss=loss).fit(X, y, exposure=years)
    assert_array_equal(frequency.set_params(loss="poisson").predict(X), before)


def test_what_would_be_silently_wrong_is_refused(frequency):
    X, y, years, _ = claims(100)
    for message, call in {
        "one unit of 'years'": lambda: frequency.score(X, y),
        "Pass an exposure too": lambda: frequency.rules(X, y),
        "exposure=1": lambda: deepcopy(frequency).set_params(warm_start=True).fit(X, y),
        "holds times": lambda: frequency.predict(X, pd.to_timedelta(years, unit="D")),
        "weights that add up": lambda: RuleRegressor(
            loss="poisson", given_rules=[("always", 1), ("young", 2)], keep_weights=True
        ).fit(X, y),
        "Give one for each of the 100 rows": lambda: frequency.predict(X, exposure=years[1:]),
        "0 in every row": lambda: RuleRegressor(loss="poisson").fit(X, 0 * y),
        'without loss="quantile"': lambda: RuleRegressor(quantile=0.9).fit(X, y),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_a_validation_counts_the_rows_within_their_intervals(frequency):
    X, y, years, _ = claims(2000, rate=0.8)  # more than the model knows
    low, high = frequency.predict_interval(X, exposure=years).T
    found = evaluate(frequency, X, y, exposure=years).to_dict()["calibration"]
    assert found["interval_coverage"] == pytest.approx(((low <= y) & (y <= high)).mean())
    assert found["interval_coverage"] < 0.85


@both
def test_the_cost_of_a_claim_is_learnt_from_the_policies_that_have_one(size):
    X, factors, rng = policies(2000)
    n_claims = pd.Series(rng.poisson(0.7, 2000), name="claims")
    cost = pd.Series(rng.gamma(4 * n_claims, 100 * factors), name="cost")
    model = RuleRegressor(loss="gamma", **size).fit(X, cost, exposure=n_claims)
    assert error(model.predict(X), 400 * factors) < 0.08
    assert model.score(X, cost, exposure=n_claims) > 0.5
    scores = evaluate(model, X, cost, exposure=n_claims).to_dict()["scores"]
    assert scores["actual/expected"] == pytest.approx(1, abs=1e-4)
    n_claims[3], cost[3] = 1, 0
    for call in model.fit, model.score, partial(evaluate, model):
        with pytest.raises(InputError, match=r"cost is 0 in the rows with the index 3\b"):
            call(X, cost, exposure=n_claims)


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "squared_error"])
def test_intervals_hold_at_exposures_far_from_those_of_training(loss):
    def rows(n_rows, seed, units):
        X, factors, rng = policies(n_rows, seed)
        units = units * (
            rng.integers(1, 4, n_rows) if loss == "gamma" else rng.uniform(0.5, 2, n_rows)
        )
        events = units if loss == "gamma" else rng.poisson(units * factors)
        amounts = {"poisson": events, "squared_error": rng.normal(units * factors, np.sqrt(units))}
        return X, amounts.get(loss, rng.gamma(2 * events, 50)), units

    X, y, units = rows(6000, 0, 1)
    model = RuleRegressor(loss=loss).fit(X, y, exposure=units)
    for size in 1, 20:
        X, y, units = rows(4000, 1, size)
        low, high = model.predict_interval(X, exposure=units).T
        assert 0.86 < ((low <= y) & (y <= high)).mean() < (0.98 if size == 1 else 0.96)


def test_a_table_of_a_few_large_cells_gives_their_rates():
    X = pd.DataFrame({"zone": list("aabb"), "young": [0, 1, 0, 1]})
    y, years = [5030, 4960, 14900, 15080], np.full(4, 100_000)
    model = RuleRegressor(loss="poisson").fit(X, y, exposure=years)
    assert len(model.rules()) == 1
    assert_allclose(model.predict(X), [0.05, 0.05, 0.15, 0.15], rtol=0.005)


def test_cells_that_scatter_more_than_poissons_law_mostly_give_no_rule():
    rng, n_rules = np.random.default_rng(0), []
    X = pd.DataFrame(list(product("abcde", range(4), "xy")), columns=["zone", "band", "kind"])
    for _ in range(10):
        years = rng.uniform(200, 2000, len(X))
        y = rng.poisson(years * 0.1 * rng.gamma(4, 1 / 4, len(X)))
        n_rules.append(len(RuleRegressor(loss="poisson").fit(X, y, exposure=years).rules()))
    assert n_rules.count(0) >= 7
    assert max(n_rules) <= 3


def test_one_large_claim_leaves_the_factors_and_counts_in_the_total():
    X, factors, rng = policies(600)
    y = rng.gamma(1, 1000 * factors)
    y[0] = 500_000
    predicted = RuleRegressor(loss="gamma").fit(X, y).predict(X)
    assert error(predicted / predicted.mean(), factors / factors.mean()) < 0.15
    assert predicted.sum() == pytest.approx(y.sum(), rel=1e-4)


def test_a_quantile_of_counts_that_are_mostly_0_is_a_plain_number():
    X, factors, rng = policies(3000)
    y = rng.poisson(0.15 * factors)
    model = RuleRegressor(loss="quantile", quantile=0.25).fit(X, y)
    assert not len(model.rules())
    assert not model.predict(X).any()
    low, high = model.predict_interval(X).T
    assert ((low <= y) & (y <= high)).mean() > 0.9


def test_exposure_is_routed_through_cross_validation():
    X, y, years, _ = claims(1500, rate=2)
    with config_context(enable_metadata_routing=True):
        model = RuleRegressor(loss="poisson").set_fit_request(exposure=True)
        model.set_score_request(exposure=True)
        assert cross_val_score(model, X, y, params={"exposure": years}, cv=2).min() > 0.3


@both
@pytest.mark.parametrize("loss", ["quantile", "poisson", "gamma"])
def test_one_row_a_constant_and_one_event_are_fitted(size, loss):
    X, model = policies(300)[0], RuleRegressor(loss=loss, **quantile_of(loss), **size)
    assert model.fit(X[:1], [3.0], exposure=2).predict(X[:1]) == pytest.approx(1.5, rel=1e-4)
    low, high = model.fit(X, np.full(300, 3.0), exposure=2).predict_interval(X, exposure=2).T
    assert ((low <= 3) & (high >= 3)).all()
    if loss == "poisson":
        assert model.fit(X, X.index == 7).predict(X).sum() == pytest.approx(1, rel=1e-4)
