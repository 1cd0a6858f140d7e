"""Partitions, merging and lazy prediction with a cut-off and under the log link."""

import numpy as np
import pytest
from decision_cases import classifier, decided, frequency_model, policies
from local_sites import LocalSites
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import TweedieRegressor
from tools import need_module

from tsetlinkit import InputError, RuleClassifier, RuleRegressor, distributed
from tsetlinkit._data.partitioned import Partition
from tsetlinkit.distributed import merge, summarize
from tsetlinkit.distributed._fit import fit_jointly

X, RATES, YEARS, CLAIMS = policies()
SITES = slice(0, 500), slice(500, None)
LABELS = np.where(CLAIMS > 3, "high", "low")


def glm(y, weights=None, power=1):
    """The predictions of scikit-learn, which is told the true rules."""
    features = X > [1, 0, 2, 1]
    return (
        TweedieRegressor(power=power, alpha=0, link="log")
        .fit(features, y, weights)
        .predict(features)
    )


@pytest.fixture(scope="module")
def site_models():
    return [
        RuleRegressor(4, 1, loss="poisson").fit(X[own], CLAIMS[own], exposure=YEARS[own])
        for own in SITES
    ]


def test_under_the_log_link_the_mean_is_geometric(site_models):
    first, second = (model.predict(X) for model in site_models)
    assert_allclose(merge(site_models).predict(X), first ** (1 / 3) * second ** (2 / 3), rtol=1e-4)


@pytest.mark.parametrize("power", [1, 1.5])
def test_summaries_balance_the_total_when_most_rules_must_go(power):
    models = [RuleRegressor(4, 1, loss="tweedie", power=power).fit(X, CLAIMS)]
    rates = merge(models, [summarize(models[0], X, CLAIMS)], max_rules=2).predict(X)
    assert rates.sum() == pytest.approx(CLAIMS.sum(), rel=0.005)


def test_summaries_give_the_rates_of_all_rows(site_models):
    mean = merge(site_models)
    summaries = [summarize(mean, X[own], CLAIMS[own], exposure=YEARS[own]) for own in SITES]
    rates = merge(site_models, summaries, max_rules=4).predict(X)
    assert_allclose(rates, glm(CLAIMS / YEARS, YEARS), rtol=0.03)
    assert rates @ YEARS == pytest.approx(CLAIMS.sum(), rel=0.003)
    with pytest.raises(InputError, match="one unit of 'years'"):
        summarize(mean, X, CLAIMS)


def test_models_that_mean_different_things_are_not_merged():
    few = X[:50], CLAIMS[:50] + 1
    poisson, gamma, plain = (
        RuleRegressor(1, loss=loss).fit(*few) for loss in ("poisson", "gamma", "squared_error")
    )
    for models, message in [
        ([poisson, gamma], "same loss"),
        ([plain, poisson], "same loss"),
        ([poisson, frequency_model()], "unit of 'years'"),
        ([classifier(), classifier(threshold=0.2)], "cut-off.*set_params"),
        ([classifier(), classifier(pos_label="high")], "positive class"),
    ]:
        with pytest.raises(InputError, match=message):
            merge(models)
    median = RuleRegressor(1, loss="absolute_error").fit(*few)
    assert_allclose(merge([median, median]).predict(X[:50]), median.predict(X[:50]), rtol=1e-4)
    with pytest.raises(InputError, match="no curvature"):
        summarize(median, *few)


def test_merging_and_partitions_keep_the_decision():
    decision = {"pos_label": "high", "threshold": 0.2, "monotonic_cst": {"a": 1}}
    models = [RuleClassifier(3, 1, **decision).fit(X[own], LABELS[own]) for own in SITES]
    summaries = [summarize(merge(models), X[own], LABELS[own]) for own in SITES]
    sites = LocalSites([Partition(X[own], LABELS[own]) for own in SITES])
    joint = fit_jointly(RuleClassifier(3, 1, **decision), sites)
    for model in merge(models), merge(models, summaries), joint:
        assert (model.pos_label, model.threshold) == ("high", 0.2)
        low, high = (model.predict_proba(X.assign(a=a))[:, 0] for a in (0, 3))
        assert (low < high).all()
        assert_array_equal(model.predict(X), decided(model, X))


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2)])
def test_a_fit_on_partitions_has_the_log_link(loss, power):
    y = 1000 * RATES * np.random.default_rng(0).gamma(5, 1 / 5, len(X))
    sites = LocalSites([Partition(X[own], y[own]) for own in SITES])
    model = fit_jointly(RuleRegressor(4, 1, loss=loss), sites)
    assert_allclose(model.predict(X), glm(y, power=power), rtol=0.03)


def test_a_fit_on_a_cluster_takes_the_exposure():
    frame = need_module("dask.dataframe").from_pandas(X.assign(n=CLAIMS, years=YEARS), 2)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with need_module("distributed").Client(processes=False, **options) as client:
        for rows, y, exposure in (frame, "n", "years"), (X, CLAIMS, YEARS):
            model = RuleRegressor(4, 1, loss="poisson")
            distributed.fit(model, rows, y, exposure=exposure, client=client)
            assert model._model.task.exposure == "years"
            assert_allclose(model.predict(X), glm(CLAIMS / YEARS, YEARS), rtol=0.03)
    with pytest.raises(InputError, match="takes no exposure"):
        distributed.fit(RuleClassifier(), frame, "n", exposure="years")


def test_a_lazy_prediction_has_the_cut_off_and_the_link():
    frame = need_module("dask.dataframe").from_pandas(X, npartitions=2)
    model = classifier(pos_label="high", threshold=0.2)
    for one, wanted in (
        (model, decided(model, X)),
        (frequency_model(), frequency_model().predict(X)),
    ):
        assert distributed.predict(one, frame).compute(scheduler="sync").tolist() == list(wanted)
